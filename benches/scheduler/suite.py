"""The scheduler suite from start to end: measure, print, and write the docs."""

from __future__ import annotations

from ..errors import BenchError
from ..publishing import publish
from ..selection import Selection, choose
from .contenders import CONTENDERS, Contender, installed
from .rows import ROWS, Row
from .running import measure
from .tables import figure_blocks
from .targets import target_blocks


def entrants(selection: Selection, rows: list[Row]) -> list[Contender]:
    entered = {each.name for row in rows for each in row.contenders}
    names = choose("contender", list(CONTENDERS), selection.contenders)
    present = installed([CONTENDERS[name] for name in names if name in entered])
    if not present:
        raise BenchError("no chosen contender is both installed and in a chosen row")
    return present


def report(selection: Selection) -> list[str]:
    if selection.sizes:
        raise BenchError("the scheduler's rows have fixed sizes: leave out --sizes")
    rows = [ROWS[name] for name in choose("row", list(ROWS), selection.rows)]
    results = measure(entrants(selection, rows), rows, selection.runs)
    return figure_blocks(results) + target_blocks(results)


def run(selection: Selection) -> None:
    publish("scheduler", selection, report)
