"""`make install`, `make uninstall`, and linking through pkg-config."""

import shlex

import pytest
from support import FIRED, PROGRAMS, VERSION, files_in, needed_timewheel, refusal, run


@pytest.fixture(scope="module")
def lib(make, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("make") / "with space"
    make("install", f"PREFIX={prefix}")
    return prefix / "lib"


def pkg_config(lib, *options):
    printed = run(
        "pkg-config", *options, "timewheel", PKG_CONFIG_LIBDIR=lib / "pkgconfig"
    )
    return shlex.split(printed)


def test_pkg_config_shared(lib, tmp_path):
    program = tmp_path / "timer"
    run(
        "cc",
        PROGRAMS / "timer.c",
        "-o",
        program,
        *pkg_config(lib, "--cflags", "--libs"),
    )
    assert run(program, LD_LIBRARY_PATH=lib) == FIRED
    assert needed_timewheel(program) == ["libtimewheel.so.0"]
    assert pkg_config(lib, "--modversion") == [VERSION]


def test_pkg_config_static(lib, tmp_path):
    program = tmp_path / "timer"
    flags = pkg_config(lib, "--static", "--cflags", "--libs")
    assert "-lpthread" in flags
    run("cc", "-static", PROGRAMS / "timer.c", "-o", program, *flags)
    assert run(program) == FIRED


def test_the_archive_defines_only_the_api(lib):
    def symbols(*arguments):
        lines = run("nm", "--defined-only", "--print-file-name", *arguments)
        return {line.split()[-1] for line in lines.splitlines()}

    exported = symbols("--dynamic", lib / "libtimewheel.so")
    assert symbols("--extern-only", lib / "libtimewheel.a") == exported
    assert {name[:3] for name in exported} == {"tw_"}


@pytest.mark.parametrize("lto", ["off", "fat"])
def test_the_archive_links_beside_another_rust_library(lib, tmp_path, lto):
    ours, theirs = lib / "libtimewheel.a", tmp_path / "libneighbour.a"
    rustc = ["rustc", "--edition=2024", "--crate-type=staticlib", f"-Clto={lto}"]
    run(*rustc, PROGRAMS / "neighbour.rs", "-o", theirs)
    program = tmp_path / "timer"
    sources = [PROGRAMS / "timer.c", PROGRAMS / "neighbour.c"]
    flags = pkg_config(lib, "--static", "--cflags", "--libs")
    flags.remove("-ltimewheel")
    for archives in [(ours, theirs), (theirs, ours)]:
        run("cc", *sources, *archives, *flags, "-o", program)
        assert run(program) == FIRED


def test_destdir_stages_every_file_and_uninstall_removes_them(
    make, repository, tmp_path
):
    stage, prefix = tmp_path / "stage", tmp_path / "usr"
    places = [f"DESTDIR={stage}", f"PREFIX={prefix}", f"LIBDIR={prefix}/lib64"]
    staged = stage / prefix.relative_to("/")
    make("install", *places)
    make("install", *places)  # As an upgrade does.

    assert not prefix.exists()
    assert files_in(staged / "include") == files_in(repository / "include")
    assert files_in(staged / "lib64") == {
        "libtimewheel.a",
        "libtimewheel.so",
        "libtimewheel.so.0",
        f"libtimewheel.so.{VERSION}",
        "pkgconfig/timewheel.pc",
        "cmake/timewheel/timewheel-config.cmake",
        "cmake/timewheel/timewheel-config-version.cmake",
    }
    assert pkg_config(staged / "lib64", "--variable=libdir") == [f"{prefix}/lib64"]

    (staged / "lib64" / "libother.so").touch()
    make("uninstall", *places)
    assert files_in(staged) == {"lib64/libother.so"}
    assert not list(staged.rglob("*timewheel*"))


@pytest.mark.usefixtures("make")
def test_a_relative_libdir_is_refused(repository, tmp_path):
    places = [f"DESTDIR={tmp_path}/", "LIBDIR=lib64"]
    assert "must be absolute" in refusal("make", "install", *places, cwd=repository)
    assert not files_in(tmp_path)
