"""The saving suite from start to end: measure, print, and write the docs."""

from __future__ import annotations

from pathlib import Path

from ..compiler import build
from ..errors import BenchError
from ..publishing import publish
from ..sampling import RUNS, medians, sample_process
from ..selection import Selection
from .tables import figure_blocks, target_blocks

SIZES = (1_000_000,)


def report(selection: Selection) -> list[str]:
    if selection.rows or selection.contenders:
        raise BenchError("the saving suite takes only --sizes and --runs")
    program = str(build(Path(__file__).with_name("main.c"), "saving", "timewheel"))
    runs = selection.runs or RUNS
    results = {
        size: medians(
            [sample_process([program, "save", str(size)]) for _ in range(runs)]
        )
        for size in selection.sizes or SIZES
    }
    return figure_blocks(results, runs) + target_blocks(results)


def run(selection: Selection) -> None:
    publish("saving", selection, report)
