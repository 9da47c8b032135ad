"""The wheel suite from start to end: measure, print, and write the docs."""

from __future__ import annotations

from ..errors import BenchError
from ..markdown import replace_section, text_around_section
from ..paths import DOCS, PERFORMANCE_PAGE
from ..selection import Selection, choose
from .contenders import CONTENDERS, installed
from .picture import TITLE, headline_chart
from .results import ROWS, SIZES
from .running import measure
from .tables import figure_blocks
from .targets import target_blocks

SECTION = "wheel"
CHART = DOCS / "wheel-benchmark.svg"


def run(selection: Selection) -> None:
    rows = choose("row", ROWS, selection.rows)
    names = choose("contender", list(CONTENDERS), selection.contenders)
    contenders = installed([CONTENDERS[name] for name in names])
    if not contenders:
        raise BenchError("none of the chosen contenders is installed")
    if selection.is_full:
        # Find a missing mark now, not after minutes of measuring.
        text_around_section(PERFORMANCE_PAGE, SECTION)

    results = measure(contenders, selection.sizes or SIZES, rows, selection.runs)
    report = "\n\n".join(figure_blocks(results) + target_blocks(results))
    print(report)

    if selection.is_full:
        CHART.write_text(headline_chart(results), encoding="utf-8")
        body = f"![{TITLE}]({CHART.name})\n\n{report}"
        replace_section(PERFORMANCE_PAGE, SECTION, body)
