"""pip installs from git, from the sdist and from the wheel."""

import platform
import sys
import venv
import zipfile

import pytest
from support import (
    CARGO_CACHE,
    FIRED,
    NO_CARGO,
    PROGRAMS,
    VERSION,
    refusal,
    run,
    skip_optimising_under,
)

BUILD = [sys.executable, "-m", "build", "--no-isolation"]


@pytest.fixture(scope="module")
def building(tmp_path_factory):
    """The environment of a build, which runs in a temporary folder."""
    folder = skip_optimising_under(tmp_path_factory.mktemp("building"))
    return {"CARGO_TARGET_DIR": CARGO_CACHE, "TMPDIR": folder}


@pytest.fixture(scope="module")
def dist(repository, tmp_path_factory, building):
    """The sdist, and a wheel built from it."""
    folder = tmp_path_factory.mktemp("dist")
    run(*BUILD, "--outdir", folder, repository, **building)
    return folder


@pytest.fixture
def sdist(dist):
    return dist / f"libtimewheel-{VERSION}.tar.gz"


@pytest.fixture
def wheel(dist):
    return dist / f"libtimewheel-{VERSION}-py3-none-linux_{platform.machine()}.whl"


@pytest.fixture
def python(tmp_path):
    """The interpreter of an empty environment."""
    venv.create(tmp_path / "venv", symlinks=True)
    return tmp_path / "venv" / "bin" / "python"


@pytest.fixture
def pip_install(python):
    # Its own pip would take seconds to set up, and a cached wheel would stand in for a build.
    return [
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "--no-cache-dir",
    ]


def test_from_git(repository, pip_install, python, building):
    run(*pip_install, f"git+{repository.as_uri()}", **building)
    assert run(python, PROGRAMS / "timer.py") == FIRED


def test_from_the_sdist(sdist, pip_install, python, building):
    run(*pip_install, sdist, **building)
    assert run(python, PROGRAMS / "timer.py") == FIRED


def test_from_the_wheel_with_no_rust(wheel, pip_install, python, no_rust):
    run(*pip_install, "--no-index", wheel, PATH=no_rust)
    assert run(python, PROGRAMS / "timer.py", PATH=no_rust) == FIRED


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
