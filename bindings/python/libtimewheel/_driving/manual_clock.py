"""Moving a manual clock."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from .._base.errors import Error
from .._native.timers import TW_NEVER, library
from .._native.values import Seconds, nanoseconds
from .._timers.timer import Timer
from .core import SchedulerCore

_set_time = library.quick("tw_scheduler_set_time")
_later_wakeup = library.quick("tw_scheduler_later_wakeup")

# After this many passes at one instant, something is re-arming itself at zero delay.
_MOST_PASSES = 100


def time_after(core: SchedulerCore, seconds: Seconds) -> int:
    span = nanoseconds(seconds, "seconds")
    core.require_usable()
    if not core.is_manual:
        raise Error(
            "the clock is not manual: make the scheduler with manual_clock=True"
        )
    if span < 0:
        raise ValueError("seconds is negative")
    target = core.now() + span
    if target >= TW_NEVER:
        raise ValueError(
            "seconds would take the clock past its end, 292 years from its start"
        )
    return target


def pass_at(core: SchedulerCore, call: Callable[[Timer], object], time: int) -> int:
    core.found(_set_time(core.handle, time))
    return core.pass_now(call)


def one_jump(core: SchedulerCore, seconds: Seconds) -> Iterator[int]:
    yield time_after(core, seconds)


def each_deadline(core: SchedulerCore, seconds: Seconds) -> Iterator[int]:
    """The times of the passes, each of which is made before the next is asked for."""
    target, now = time_after(core, seconds), core.now()
    while True:
        for _ in range(_MOST_PASSES):
            yield now
            if (wakeup := core.ask(core.calls.next_wakeup, TW_NEVER)) > now:
                break
        else:
            wakeup = core.ask(_later_wakeup, TW_NEVER)
        if now == target:
            return
        now = min(wakeup, target)
