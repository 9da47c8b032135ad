"""The saving figures as Markdown, and how they stand against the target."""

from __future__ import annotations

from ..compiler import compiler_version
from ..machine import describe_machine
from ..markdown import figure, table
from ..sampling import Sample
from ..verdicts import at_most, captioned

# Medians, by the number of timers.
Results = dict[int, Sample]

SCHEDULING = {"new_ns": "into a new wheel", "used_ns": "into used storage"}
MEASURES = {
    **{key: f"schedule {where}, ns" for key, where in SCHEDULING.items()},
    "save_ns": "save, ns",
    "load_ns": "load, ns",
    "bytes": "saved bytes",
}
MOST_SCHEDULINGS = 5


def size_columns(results: Results) -> list[str]:
    return [f"{size:,} timers" for size in results]


def figure_blocks(results: Results, runs: int) -> list[str]:
    lines = [
        [label, str(runs), *(figure(sample[key]) for sample in results.values())]
        for key, label in MEASURES.items()
    ]
    return [
        f"Measured on {describe_machine()}, with {compiler_version()}.",
        table(["Per timer", "runs", *size_columns(results)], lines),
    ]


def target_blocks(results: Results) -> list[str]:
    lines = []
    for key, where in SCHEDULING.items():
        ratios = (sample["save_ns"] / sample[key] for sample in results.values())
        cells = (at_most(ratio, MOST_SCHEDULINGS, "x") for ratio in ratios)
        lines.append([f"save within {MOST_SCHEDULINGS}x scheduling {where}", *cells])
    header = ["Target", *size_columns(results)]
    return captioned("### Against the saving target", header, lines, labels=1)
