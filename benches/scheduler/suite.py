"""The scheduler suite from start to end: measure, print, and write the docs."""

from __future__ import annotations

from ..errors import BenchError
from ..markdown import replace_section, text_around_section
from ..paths import PERFORMANCE_PAGE
from ..selection import Selection, choose
from .contenders import CONTENDERS, Contender, installed
from .rows import ROWS, Row
from .running import measure
from .tables import figure_blocks
from .targets import target_blocks

SECTION = "scheduler"


def entrants(selection: Selection, rows: list[Row]) -> list[Contender]:
    entered = {each.name for row in rows for each in row.contenders}
    names = choose("contender", list(CONTENDERS), selection.contenders)
    present = installed([CONTENDERS[name] for name in names if name in entered])
    if not present:
        raise BenchError("no chosen contender is both installed and in a chosen row")
    return present


def run(selection: Selection) -> None:
    if selection.sizes:
        raise BenchError("the scheduler's rows have fixed sizes: leave out --sizes")
    if selection.is_full:
        # Find a missing mark now, not after minutes of measuring.
        text_around_section(PERFORMANCE_PAGE, SECTION)

    rows = [ROWS[name] for name in choose("row", list(ROWS), selection.rows)]
    results = measure(entrants(selection, rows), rows, selection.runs)
    report = "\n\n".join(figure_blocks(results) + target_blocks(results))
    print(report)
    if selection.is_full:
        replace_section(PERFORMANCE_PAGE, SECTION, report)
