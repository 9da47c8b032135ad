"""A scheduler's timer."""

from __future__ import annotations

from .._native.timers import TW_NOT_FOUND, library, pack
from .._native.values import EXACT_INTEGERS, Seconds
from .._timers.timer import Timer

_cancel = library.hot("tw_scheduler_packed_cancel")
_reset = library.hot("tw_scheduler_packed_reset")


class SchedulerTimer(Timer):
    """The library's own lock is enough for its two hot calls."""

    __slots__ = ()

    def cancel(self) -> bool:
        core = self._core
        if self._group is not None:
            return Timer.cancel(self)
        handle = core.handle
        status = _cancel(pack(handle.address, self._id, 0.0))
        if status:
            return bool(core.found(status) and core.withdraw(self))
        if core.timers.pop(self._key, None) is None:
            return core.closed_at is None  # Or else a close has handed it back.
        self._fn, self._args, self._context = None, (), None
        if not core.timers:
            core.announce()
        return True

    def reset(self, delay: Seconds) -> bool:
        if type(delay) is float or type(delay) is int and abs(delay) < EXACT_INTEGERS:
            handle = self._core.handle
            # Before the call, so that whoever finishes a run meanwhile asks whether it was the last.
            self._runs_once = False
            status = _reset(pack(handle.address, self._id, delay))
            if not status:
                return True
            if status > 0:
                return bool(status != TW_NOT_FOUND)
        return Timer.reset(self, delay)
