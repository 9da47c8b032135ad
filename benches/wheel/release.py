"""The last release, built from this repository's history to run as a contender."""

from __future__ import annotations

import subprocess
from pathlib import Path

from ..errors import BenchError
from ..paths import EXECUTABLES, ROOT

COMMIT = "29e9ded"


def released_tree() -> Path:
    """Its source, with its library built."""
    tree = EXECUTABLES / COMMIT
    tree.mkdir(parents=True, exist_ok=True)
    archive = tree.with_suffix(".tar")
    commands = (
        ["git", "-C", str(ROOT), "archive", f"--output={archive}", COMMIT],
        ["tar", "-xf", str(archive)],
        ["cargo", "build", "--release", "--quiet", "--target-dir=target"],
    )
    for command in commands:
        if subprocess.run(command, cwd=tree, check=False).returncode != 0:
            raise BenchError(f"release {COMMIT} needs a clone with its whole history")
    return tree
