"""The measured figures as Markdown, and how they stand against the targets."""

from __future__ import annotations

import platform
from collections.abc import Mapping, Sequence
from importlib.metadata import version

from ..machine import describe_machine
from ..markdown import figure, table
from ..verdicts import at_least, captioned, quotient
from .contenders import LABELS, PEERS, TIMEWHEEL, UVLOOP
from .rows import ROWS, Row
from .running import Results

LEGEND = (
    "Nanoseconds of process CPU per push, timer or block, as the median of the runs."
)


def setting(contenders: Sequence[str]) -> str:
    software = f"{platform.python_implementation()} {platform.python_version()}"
    uvloop = f", uvloop {version(UVLOOP)}" if UVLOOP in contenders else ", no uvloop"
    return f"Measured on {describe_machine()}, with {software}{uvloop}."


def figure_blocks(results: Results, contenders: Sequence[str], runs: int) -> list[str]:
    header = ["Row", "runs", *(LABELS[each] for each in contenders)]
    lines = [
        [ROWS[row].label, str(runs), *(figure(costs[each]) for each in contenders)]
        for row, costs in results.items()
    ]
    return [setting(contenders), LEGEND, table(header, lines)]


def target_line(row: Row, costs: Mapping[str, float]) -> list[str]:
    peers = [each for each in PEERS if each in costs]
    better = min(peers, key=costs.__getitem__, default="")
    ratio = quotient(costs.get(better), costs.get(TIMEWHEEL))
    target = f"{row.least_ratio}x less CPU"
    return [row.label, better, target, at_least(ratio, row.least_ratio)]


def target_blocks(results: Results) -> list[str]:
    lines = [target_line(ROWS[row], costs) for row, costs in results.items()]
    header = ["Row", "Better peer", "Target", "Measured"]
    return captioned("### Against the Python targets", header, lines, labels=3)
