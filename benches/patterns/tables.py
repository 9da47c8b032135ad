"""The patterns' figures as Markdown, and how they stand against the targets."""

from __future__ import annotations

from collections.abc import Sequence

from ..compiler import compiler_version
from ..machine import describe_machine
from ..markdown import figure, table
from ..scheduler.rows import Measure
from ..verdicts import at_least, at_most, captioned, quotient
from .rows import (
    ACTIVITY,
    CALL_CPU,
    CLOCK,
    DELAYED,
    LABELS,
    RATE,
    RELEASE,
    ROWS,
    TIMEWHEEL,
    Row,
)
from .running import Results

MOST_CLOCK_READS = 1.5
LEAST_GAIN = 2


def value(results: Results, row: Row, measure: Measure, contender: str) -> float | None:
    sample = results.get(row.name, {}).get(contender)
    return None if sample is None else measure.scale * sample[measure.key]


def figure_blocks(results: Results, contenders: Sequence[str], runs: int) -> list[str]:
    lines = []
    for row in (ROWS[name] for name in results):
        for measure in row.measures:
            values = (value(results, row, measure, each) for each in contenders)
            cells = ("" if each is None else figure(each) for each in values)
            lines.append([row.label, measure.label, str(runs), *cells])
    header = ["Row", "Measure", "runs", *(LABELS[each] for each in contenders)]
    setting = f"Measured on {describe_machine()}, with {compiler_version()}."
    return [setting, table(header, lines, labels=2)]


def target_blocks(results: Results) -> list[str]:
    mark, clock = (value(results, ACTIVITY, CALL_CPU, by) for by in (TIMEWHEEL, CLOCK))
    rate, old = (value(results, DELAYED, RATE, by) for by in (TIMEWHEEL, RELEASE))
    lines = [
        [
            ACTIVITY.label,
            f"at most {MOST_CLOCK_READS}x {LABELS[CLOCK]}",
            at_most(quotient(mark, clock), MOST_CLOCK_READS, "x"),
        ],
        [
            DELAYED.label,
            f"at least {LEAST_GAIN}x the rate of {LABELS[RELEASE]}",
            at_least(quotient(rate, old), LEAST_GAIN),
        ],
    ]
    header = ["Row", "Target", "Measured"]
    return captioned("### Against the patterns' targets", header, lines, labels=2)
