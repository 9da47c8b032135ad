"""Running tools as a user would, and looking at what they made."""

import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = Path(__file__).resolve().parent / "programs"
VERSION = re.findall(r'(?m)^version = "(.*)"', (ROOT / "Cargo.toml").read_text())[0]
FIRED = f"fired {VERSION}\n"
NO_CARGO = "needs Rust, but cargo is not on PATH"

# These could lead a route back to the checkout, or an install out of its scratch folder.
_HIDDEN = re.compile(
    r"PYTHONPATH|LD_LIBRARY_PATH|LIBTIMEWHEEL_DIR|CARGO|PREFIX|LIBDIR|BINDIR|DESTDIR|MAKE.*"
    r"|CARGO_(BUILD_)?TARGET_DIR|CARGO_BUILD_BUILD_DIR|GIT_(DIR|WORK_TREE|INDEX_FILE)"
)
# Every route compiles everything from nothing, as a user's first build does. These keep that short.
_UNOPTIMISED = {
    "CARGO_INCREMENTAL": "0",
    "CARGO_PROFILE_DEV_DEBUG": "0",
    "CARGO_PROFILE_RELEASE_OPT_LEVEL": "0",
}


def _attempt(command, cwd, variables):
    env = {
        key: value for key, value in os.environ.items() if not _HIDDEN.fullmatch(key)
    }
    env.update(_UNOPTIMISED)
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


def assert_the_command_works(program, folder, **variables):
    assert run(program, "--version", **variables) == f"timewheel {VERSION}\n"
    store = ["--address", folder / "command.db"]
    run(program, "put", "order-17", "2 lamps", *store, **variables)
    assert (
        run(program, "show", "order-17", "--payload", *store, **variables) == "2 lamps"
    )


def files_in(folder):
    return {
        str(path.relative_to(folder))
        for path in folder.rglob("*")
        if path.is_symlink() or path.is_file()
    }


def needed_timewheel(program):
    """The names by which a program asks the loader for the library."""
    return re.findall(r"NEEDED.*\[(.*timewheel.*)\]", run("readelf", "-d", program))
