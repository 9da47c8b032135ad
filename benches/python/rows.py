"""The rows of the suite: the work, and its target."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from .timers import Timers
from .workloads import cancel, fire, guard, push

PUSH_TARGET = 6
FIRE_TARGET = 2
CANCEL_TARGET = 1.5
TIMEOUT_TARGET = 1.5


@dataclass(frozen=True)
class Row:
    label: str
    workload: Callable[[Timers, bool], Awaitable[float]]
    is_random: bool
    # The better peer's CPU divided by ours.
    least_ratio: float


ROWS = {
    "push": Row("push back, in turn", push, False, PUSH_TARGET),
    "push_random": Row("push back, random order", push, True, PUSH_TARGET),
    "fire": Row("schedule and fire, rising", fire, False, FIRE_TARGET),
    "fire_shuffled": Row("schedule and fire, shuffled", fire, True, FIRE_TARGET),
    "cancel": Row("schedule and cancel", cancel, False, CANCEL_TARGET),
    "timeout": Row("enter and leave a timeout", guard, False, TIMEOUT_TARGET),
}
