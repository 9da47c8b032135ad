"""Moving a manual clock."""

from __future__ import annotations

from .._base.errors import Error
from .._native.timers import TW_NEVER, library
from .threads import ThreadedCore

_set_time = library.quick("tw_scheduler_set_time")

# After this many passes at one instant, something is re-arming itself at zero delay.
_MOST_PASSES = 100
# That hides the patterns' deadlines, so time then moves in this many steps.
_BLIND_STEPS = 1000


def _target(core: ThreadedCore, span: int) -> int:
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


def _pass_at(core: ThreadedCore, time: int) -> int:
    with core.lock:
        core.found(_set_time(core.handle, time))
    return core.run_pass(core.call, -1)


def _next_future_tick(core: ThreadedCore, now: int) -> int:
    with core.lock:
        infos = [core.info(timer) for timer in list(core.timers.values())]
    ticks = (-(-info.due // core.tick) * core.tick for info in infos if info)
    return min((tick for tick in ticks if tick > now), default=TW_NEVER)


def jump(core: ThreadedCore, span: int) -> int:
    return _pass_at(core, _target(core, span))


def advance(core: ThreadedCore, span: int) -> int:
    target, now = _target(core, span), core.now()
    fired, passes_left = 0, _MOST_PASSES
    while True:
        fired += _pass_at(core, now)
        wakeup = core.ask(core.calls.next_wakeup, TW_NEVER)
        if wakeup > now:
            passes_left = _MOST_PASSES
        elif passes_left > 1:
            passes_left -= 1
            continue
        else:
            wakeup = _next_future_tick(core, now)
            if core.activities:
                wakeup = min(wakeup, now + max(core.tick, span // _BLIND_STEPS))
        if now == target:
            return fired
        now = min(wakeup, target)
