"""Running tools as a user would, and looking at what they made."""

import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = Path(__file__).resolve().parent / "programs"
# Shared by every route and kept between runs, so that dependencies compile once.
CARGO_CACHE = ROOT / "target" / "install-tests"
VERSION = re.findall(r'(?m)^version = "(.*)"', (ROOT / "Cargo.toml").read_text())[0]
FIRED = f"fired {VERSION}\n"
NO_CARGO = "needs Rust, but cargo is not on PATH"

# These could lead a route back to the checkout, or an install out of its scratch folder.
_HIDDEN = re.compile(
    r"PYTHONPATH|LD_LIBRARY_PATH|LIBTIMEWHEEL_DIR|CARGO|PREFIX|LIBDIR|DESTDIR|MAKE.*"
    r"|GIT_(DIR|WORK_TREE|INDEX_FILE)"
)


def _attempt(command, cwd, variables):
    env = {
        key: value for key, value in os.environ.items() if not _HIDDEN.fullmatch(key)
    }
    env.update({key: str(value) for key, value in variables.items()})
    return subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=env,
        capture_output=True,
        text=True,
        timeout=600,
    )


def run(*command, cwd=None, **variables):
    """The output of a command that must succeed."""
    done = _attempt(command, cwd, variables)
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def refusal(*command, cwd=None, **variables):
    """All that a command which must fail printed, on one line."""
    done = _attempt(command, cwd, variables)
    assert done.returncode != 0, f"{command} succeeded"
    return " ".join((done.stdout + done.stderr).split())


def files_in(folder):
    return {
        str(path.relative_to(folder))
        for path in folder.rglob("*")
        if path.is_symlink() or path.is_file()
    }


def needed_timewheel(program):
    """The names by which a program asks the loader for the library."""
    return re.findall(r"NEEDED.*\[(.*timewheel.*)\]", run("readelf", "-d", program))


def share_cargo_cache(out):
    """Makes packaging/build.sh use the shared cache when it builds into `out`."""
    CARGO_CACHE.mkdir(parents=True, exist_ok=True)
    out.mkdir(parents=True, exist_ok=True)
    (out / "cargo").symlink_to(CARGO_CACHE)


def skip_optimising_under(folder):
    """For routes that test only packaging: it saves half a minute a build. Dependencies stay cached."""
    (folder / ".cargo").mkdir()
    (folder / ".cargo" / "config.toml").write_text(
        "[profile.release.package]\n"
        "libtimewheel.opt-level = 0\n"
        "libtimewheel-queue.opt-level = 0\n"
    )
    return folder
