"""The samples of a run, and the figure that stands for each set of them."""

from __future__ import annotations

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from ..sampling import Sample
from .contenders import Contender
from .rows import Measure, Row


@dataclass(frozen=True)
class Results:
    contenders: Sequence[Contender]
    # By row, then by contender's name.
    samples: dict[Row, dict[str, list[Sample]]]

    def value(self, row: Row, measure: Measure, contender: Contender) -> float | None:
        """Return None if it was not measured."""
        runs = self.samples.get(row, {}).get(contender.name, [])
        seen = [measure.scale * run[measure.key] for run in runs if measure.key in run]
        if not seen:
            return None
        return max(seen) if measure.is_count else statistics.median(seen)
