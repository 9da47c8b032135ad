"""The resident memory of a small wheel."""

from __future__ import annotations

from pathlib import Path

from .. import compiler
from ..markdown import table
from ..sampling import sample_process
from .contenders import RELEASE, TIMEWHEEL, Contender

SOURCE = Path(__file__).with_suffix(".c")
TIMERS = 1_000


def row(contender: Contender) -> list[str]:
    name = f"{contender.name}_small"
    executable = compiler.build(SOURCE, name, contender.library, contender.tree())
    empty, filled = (
        sample_process([str(executable), str(timers)])["bytes_per_wheel"]
        for timers in (0, TIMERS)
    )
    return [contender.label, f"{empty:,.0f}", f"{filled / TIMERS:,.0f}"]


def small_wheel_blocks() -> list[str]:
    header = ["Resident bytes", "an empty wheel", f"each of {TIMERS:,} timers"]
    return ["### Small wheels", table(header, [row(TIMEWHEEL), row(RELEASE)])]
