"""The medians of a run, and the measures that the reports read from them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..sampling import Sample
from .contenders import Contender

ROWS = ("schedule", "cancel", "expire", "rpc", "heartbeat", "game", "buffs")
HEADLINE_SIZE = 1_000_000
LARGEST_SIZE = 10_000_000
SIZES = (1_000, 100_000, HEADLINE_SIZE, LARGEST_SIZE)


@dataclass(frozen=True)
class Measure:
    """The largest value of one key over some rows. Less is always better."""

    name: str
    unit: str
    rows: tuple[str, ...]
    key: str
    scale: float = 1


COSTS = {row: Measure(row, "ns", (row,), "ns_per_operation") for row in ROWS}
SLOWEST_STEP = Measure("slowest step", "µs", ("game",), "slowest_step_ns", 1e-3)
HEAVIEST_STEP = Measure("heaviest step", "µs", ("game",), "step_ns", 1e-3)
FILLED = Measure("filled", "bytes", ("schedule",), "bytes_per_timer")
CHURNED = Measure("under churn", "bytes", ("rpc", "heartbeat"), "bytes_per_timer")
BUFFED = Measure("buffs", "bytes", ("buffs",), "bytes_per_timer")
TIMES = (*COSTS.values(), SLOWEST_STEP, HEAVIEST_STEP)
MEASURES = (*TIMES, FILLED, CHURNED, BUFFED)


@dataclass
class Results:
    sizes: Sequence[int]
    contenders: Sequence[Contender]
    # By size, row and contender's name.
    medians: dict[tuple[int, str, str], Sample] = field(default_factory=dict)
    # By size and contender's name.
    runs: dict[tuple[int, str], int] = field(default_factory=dict)

    def value(self, size: int, measure: Measure, contender: Contender) -> float | None:
        """Return None if the run left out anything that the measure needs."""
        places = [(size, row, contender.name) for row in measure.rows]
        if not all(place in self.medians for place in places):
            return None
        return measure.scale * max(self.medians[at][measure.key] for at in places)
