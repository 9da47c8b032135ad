"""Running the wheel workloads, one fresh process per measurement."""

from __future__ import annotations

import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..sampling import (
    RUNS,
    Sample,
    alternate,
    medians,
    require_agreement,
    sample_process,
)
from .contenders import Contender
from .results import LARGEST_SIZE, Results

SAME_FOR_ALL = ("operations", "fired", "checksum")


def takes_part(contender: Contender, size: int, runs: int | None) -> bool:
    return runs is not None or not contender.skips_largest or size < LARGEST_SIZE


def measure_row(
    executables: Mapping[str, Path], runs: Mapping[str, int], row: str, size: int
) -> dict[str, list[Sample]]:
    what = f"{row} with {size:,} timers"
    began = time.monotonic()
    samples = alternate(
        runs, lambda name: sample_process([str(executables[name]), row, str(size)])
    )
    require_agreement(what, samples, SAME_FOR_ALL)
    fired = next(iter(samples.values()))[0]["fired"]
    elapsed = time.monotonic() - began
    print(f"{what}: each run fired {fired:,} ({elapsed:.0f} s)", file=sys.stderr)
    return samples


def measure(
    contenders: Sequence[Contender],
    sizes: Sequence[int],
    rows: Sequence[str],
    runs: int | None,
) -> Results:
    executables = {each.name: each.build() for each in contenders}
    results = Results(sizes, contenders)
    for size in sizes:
        wanted = {
            each.name: runs or RUNS
            for each in contenders
            if takes_part(each, size, runs)
        }
        for row in rows:
            if row == "buffs" and size >= LARGEST_SIZE and runs is None:
                continue
            for name, samples in measure_row(executables, wanted, row, size).items():
                results.medians[size, row, name] = medians(samples)
                results.runs[size, name] = len(samples)
    return results
