"""Taking samples: fresh processes, contenders in turn, medians."""

from __future__ import annotations

import json
import shlex
import statistics
import subprocess
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .errors import BenchError

RUNS = 5

Sample = dict[str, float]


def sample_process(command: Sequence[str]) -> Sample:
    """Run a program that prints its figures as one JSON object."""
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise BenchError(
            f"{shlex.join(command)} ended with status {done.returncode}\n{done.stderr}"
        )
    sample: Sample = json.loads(done.stdout)
    return sample


def alternate(
    runs: Mapping[str, int], measure: Callable[[str], Sample]
) -> dict[str, list[Sample]]:
    """Measure the contenders in turn, so that a slow spell falls on all of them."""
    samples: dict[str, list[Sample]] = {contender: [] for contender in runs}
    for turn in range(max(runs.values())):
        for contender, wanted in runs.items():
            if turn < wanted:
                samples[contender].append(measure(contender))
    return samples


def require_agreement(
    what: str, samples: Mapping[str, Sequence[Sample]], keys: Sequence[str]
) -> None:
    """Refuse to compare contenders that did not do the same work."""
    for key in keys:
        seen = {name: {run[key] for run in runs} for name, runs in samples.items()}
        if len({value for values in seen.values() for value in values}) > 1:
            raise BenchError(f"{what}: the contenders disagree on {key}: {seen}")


def medians(samples: Sequence[Sample]) -> Sample:
    return {key: typical([run[key] for run in samples]) for key in samples[0]}


def typical(values: Sequence[Any]) -> float:
    """The median. For series of the same steps: the largest of the steps' medians."""
    if isinstance(values[0], list):
        return max(typical(step) for step in zip(*values))
    return float(statistics.median(values))
