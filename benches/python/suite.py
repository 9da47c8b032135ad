"""The Python suite from start to end: measure, print, and write the docs."""

from __future__ import annotations

from ..compiler import require_our_library
from ..errors import BenchError
from ..publishing import publish
from ..sampling import RUNS
from ..selection import Selection, choose
from .contenders import LABELS, TIMEWHEEL, installed
from .rows import ROWS
from .running import measure_row
from .tables import figure_blocks, target_blocks


def report(selection: Selection) -> list[str]:
    if selection.sizes:
        raise BenchError("the Python rows have a fixed size: leave out --sizes")
    rows = choose("row", list(ROWS), selection.rows)
    contenders = installed(choose("contender", list(LABELS), selection.contenders))
    if not contenders:
        raise BenchError("none of the chosen contenders is installed")
    if TIMEWHEEL in contenders:
        require_our_library()

    runs = selection.runs or RUNS
    results = {row: measure_row(row, contenders, runs) for row in rows}
    return figure_blocks(results, contenders, runs) + target_blocks(results)


def run(selection: Selection) -> None:
    publish("python", selection, report)
