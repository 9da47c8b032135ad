"""Who takes part, and the command that starts each one."""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import Sequence
from importlib.util import find_spec

from ..paths import RELEASE, ROOT
from ..selection import report_missing

TIMEWHEEL, ASYNCIO, UVLOOP = "timewheel", "asyncio", "uvloop"
PEERS = (ASYNCIO, UVLOOP)
LABELS = {TIMEWHEEL: "libtimewheel", ASYNCIO: "asyncio", UVLOOP: "uvloop"}


def installed(contenders: Sequence[str]) -> list[str]:
    """Leave out a missing uvloop, saying how to get it."""
    if UVLOOP not in contenders or find_spec(UVLOOP):
        return list(contenders)
    report_missing(UVLOOP, shlex.join([sys.executable, "-m", "pip", "install", UVLOOP]))
    return [each for each in contenders if each != UVLOOP]


def command(contender: str, row: str) -> list[str]:
    # This checkout is measured, even where another version is installed.
    folders = os.pathsep.join(map(str, [ROOT, ROOT / "bindings" / "python"]))
    settings = [f"PYTHONPATH={folders}", f"LIBTIMEWHEEL_DIR={RELEASE}"]
    worker = [sys.executable, "-m", "benches.python.worker"]
    return ["env", *settings, *worker, contender, row]
