"""Running the rows, one fresh process per measurement."""

from __future__ import annotations

import sys
import time
from collections.abc import Sequence

from ..sampling import alternate, medians, sample_process
from .contenders import command
from .rows import ROWS

# Median CPU nanoseconds per operation, by row and then by contender.
Results = dict[str, dict[str, float]]


def measure_row(row: str, contenders: Sequence[str], runs: int) -> dict[str, float]:
    began = time.monotonic()
    samples = alternate(
        dict.fromkeys(contenders, runs), lambda name: sample_process(command(name, row))
    )
    print(f"{ROWS[row].label} ({time.monotonic() - began:.0f} s)", file=sys.stderr)
    return {name: medians(taken)["cpu_ns"] for name, taken in samples.items()}
