"""The wheel suite from start to end: measure, print, and write the docs."""

from __future__ import annotations

from ..errors import BenchError
from ..paths import DOCS
from ..publishing import publish
from ..selection import Selection, choose
from .contenders import CONTENDERS, installed
from .picture import TITLE, headline_chart
from .results import ROWS, SIZES
from .running import measure
from .small_wheels import small_wheel_blocks
from .tables import figure_blocks
from .targets import target_blocks

SECTION = "wheel"
CHART = DOCS / "wheel-benchmark.svg"


def run(selection: Selection) -> None:
    publish(SECTION, selection, report)


def report(selection: Selection) -> list[str]:
    rows = choose("row", ROWS, selection.rows)
    names = choose("contender", list(CONTENDERS), selection.contenders)
    contenders = installed([CONTENDERS[name] for name in names])
    if not contenders:
        raise BenchError("none of the chosen contenders is installed")
    results = measure(contenders, selection.sizes or SIZES, rows, selection.runs)
    blocks = figure_blocks(results) + small_wheel_blocks() + target_blocks(results)
    if not selection.is_full:
        return blocks
    CHART.write_text(headline_chart(results), encoding="utf-8")
    return [f"![{TITLE}]({CHART.name})", *blocks]
