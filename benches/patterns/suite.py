"""The patterns suite from start to end: measure, print, and write the docs."""

from __future__ import annotations

from ..errors import BenchError
from ..publishing import publish
from ..sampling import RUNS
from ..selection import Selection, choose
from .rows import LABELS, ROWS
from .running import measure
from .tables import figure_blocks, target_blocks


def report(selection: Selection) -> list[str]:
    if selection.sizes:
        raise BenchError("the patterns' rows have fixed sizes: leave out --sizes")
    contenders = choose("contender", list(LABELS), selection.contenders)
    chosen = (ROWS[name] for name in choose("row", list(ROWS), selection.rows))
    rows = [row for row in chosen if row.workloads.keys() & contenders]
    if not rows:
        raise BenchError("no chosen contender is in a chosen row")

    runs = selection.runs or RUNS
    results = measure(rows, contenders, runs)
    return figure_blocks(results, contenders, runs) + target_blocks(results)


def run(selection: Selection) -> None:
    publish("patterns", selection, report)
