"""Running the patterns' rows, one fresh process per measurement."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from ..compiler import build
from ..errors import BenchError
from ..paths import ROOT
from ..sampling import Sample, alternate, medians, sample_process
from ..wheel.release import released_tree
from .rows import EXPIRED, RELEASE, Row

# Completions that fall behind turn into expiries, which makes it another workload.
LEAST_EXPIRED, MOST_EXPIRED = 0.45, 0.55

# Medians, by row's name and then by contender.
Results = dict[str, dict[str, Sample]]


def sample_once(program: Path, row: Row, contender: str) -> Sample:
    sample = sample_process([str(program), row.workloads[contender], str(row.count)])
    share = sample.get(EXPIRED.key)
    if share is not None and not LEAST_EXPIRED <= share <= MOST_EXPIRED:
        raise BenchError(
            f"{row.label}: {share:.1%} expired, not about half; is the machine busy?"
        )
    return sample


@cache
def program_of(contender: str) -> Path:
    tree = released_tree() if contender == RELEASE else ROOT
    source = Path(__file__).with_name("main.c")
    return build(source, f"patterns-{contender}", "timewheel", tree)


def measure_row(row: Row, contenders: Sequence[str], runs: int) -> dict[str, Sample]:
    wanted = {name: runs for name in contenders if name in row.workloads}
    samples = alternate(wanted, lambda name: sample_once(program_of(name), row, name))
    return {name: medians(taken) for name, taken in samples.items()}


def measure(rows: Sequence[Row], contenders: Sequence[str], runs: int) -> Results:
    return {row.name: measure_row(row, contenders, runs) for row in rows}
