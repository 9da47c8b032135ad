"""Running the scheduler's rows, and checking that the contenders did the same work."""

from __future__ import annotations

import sys
import time
from collections.abc import Mapping, Sequence

from ..errors import BenchError
from ..sampling import Sample, alternate, require_agreement
from .contenders import Contender
from .results import Results
from .rows import Row

# A stall may let a few rpc timers fire. Many would make it another workload.
MOST_TIMED_OUT = 0.01


def sample_once(row: Row, name: str, command: Sequence[str]) -> Sample:
    sample = row.sample([*command, *map(str, row.arguments)])
    if (timed_out := sample.get("timed_out", 0)) > MOST_TIMED_OUT * sample["timers"]:
        raise BenchError(
            f"{row.label}: {name} was so slow that {timed_out:,} timers fired; "
            "is the machine busy?"
        )
    return sample


def measure_row(
    row: Row, commands: Mapping[str, Sequence[str]], runs: int
) -> dict[str, list[Sample]]:
    began = time.monotonic()
    wanted = {each.name: runs for each in row.contenders if each.name in commands}
    samples = alternate(wanted, lambda name: sample_once(row, name, commands[name]))
    require_agreement(row.label, samples, row.same_for_all)
    timers = next(iter(samples.values()))[0]["timers"]
    print(
        f"{row.label}: each run accounted for {timers:,} timers "
        f"({time.monotonic() - began:.0f} s)",
        file=sys.stderr,
    )
    return samples


def measure(
    contenders: Sequence[Contender], rows: Sequence[Row], runs: int | None
) -> Results:
    commands = {each.name: each.build() for each in contenders}
    samples = {
        row: measure_row(row, commands, runs or row.runs)
        for row in rows
        if any(each in contenders for each in row.contenders)
    }
    return Results(contenders, samples)
