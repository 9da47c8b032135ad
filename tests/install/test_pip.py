"""pip installs from git, from the sdist and from the wheel."""

import platform
import sys
import venv
import zipfile

import pytest
from support import (
    FIRED,
    NO_CARGO,
    PROGRAMS,
    VERSION,
    assert_the_command_works,
    refusal,
    run,
)

PIP = [sys.executable, "-m", "pip"]


@pytest.fixture(scope="module")
def sdist(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    build = [sys.executable, "-m", "build", "--no-isolation", "--sdist"]
    run(*build, "--outdir", folder, repository)
    return folder / f"libtimewheel-{VERSION}.tar.gz"


@pytest.fixture(scope="module")
def wheel(sdist):
    """What pip builds from the sdist, as it does to install that."""
    run(*PIP, "wheel", "--no-cache-dir", sdist, cwd=sdist.parent)
    tag = f"py3-none-linux_{platform.machine()}"
    return sdist.with_name(f"libtimewheel-{VERSION}-{tag}.whl")


@pytest.fixture
def python(tmp_path):
    """The interpreter of an empty environment."""
    venv.create(tmp_path / "venv", symlinks=True)
    return tmp_path / "venv" / "bin" / "python"


@pytest.fixture
def pip_install(python):
    # Its own pip would take seconds to set up, and a cached wheel would stand in for a build.
    return [*PIP, "--python", python, "install", "--no-cache-dir"]


def test_from_git(repository, pip_install, python, tmp_path):
    run(*pip_install, f"git+{repository.as_uri()}")
    assert run(python, PROGRAMS / "timer.py") == FIRED
    assert_the_command_works(python.with_name("timewheel"), tmp_path)


def test_from_the_wheel_with_no_rust(wheel, pip_install, python, no_rust, tmp_path):
    run(*pip_install, "--no-index", wheel, PATH=no_rust)
    assert run(python, PROGRAMS / "timer.py", PATH=no_rust) == FIRED
    assert_the_command_works("timewheel", tmp_path, PATH=python.parent)


def test_the_wheel_is_typed_and_licensed(wheel):
    with zipfile.ZipFile(wheel) as archive:
        assert set(archive.namelist()) >= {
            "libtimewheel/py.typed",
            f"libtimewheel-{VERSION}.dist-info/licenses/LICENSE-APACHE",
            f"libtimewheel-{VERSION}.dist-info/licenses/LICENSE-MIT",
        }


def test_without_cargo_a_source_install_says_so(sdist, pip_install, no_rust):
    printed = refusal(*pip_install, sdist, PATH=no_rust)
    assert NO_CARGO in printed
    assert "Traceback" not in printed
