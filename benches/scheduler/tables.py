"""The measured figures as Markdown: one table, with a column for each contender."""

from __future__ import annotations

from ..compiler import compiler_version
from ..machine import describe_machine
from ..markdown import figure, table
from . import jvm
from .results import Results
from .rows import Measure

LEGEND = (
    "Less is better. Early timers, context switches and wake-ups are those of the "
    "worst run; every other figure is the median of its runs."
)


def setting(results: Results) -> str:
    software = [compiler_version()]
    if any(each.java_class for each in results.contenders):
        software.append(jvm.version())
    for each in results.contenders:
        software += [f"{jar.stem} {jvm.jar_version(jar)}" for _, jar in each.jars]
    return f"Measured on {describe_machine()}, with {', '.join(software)}."


def cell(value: float | None, measure: Measure) -> str:
    if value is None:
        return ""
    if measure.is_count:
        return f"{value:,.0f}"
    return "<0.01" if 0 < value < 0.01 else figure(value)


def figure_blocks(results: Results) -> list[str]:
    lines = []
    for row, samples in results.samples.items():
        runs = str(len(next(iter(samples.values()))))
        for of in row.measures:
            cells = [cell(results.value(row, of, by), of) for by in results.contenders]
            if any(cells):
                lines.append([row.label, of.label, runs, *cells])
    header = ["Row", "Measure", "runs", *(each.label for each in results.contenders)]
    return [setting(results), LEGEND, table(header, lines, labels=2)]
