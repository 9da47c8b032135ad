"""One timer."""

from __future__ import annotations

import enum
from collections.abc import Callable, Hashable
from ctypes import c_uint64
from functools import partial
from typing import Any, NoReturn

from .._base.signals import call_user
from .._native import timers as _native
from .._native.library import int64
from .._native.timers import TW_TIMER_FROZEN, TW_TIMER_PAUSED, tw_timer_info
from .._native.values import Seconds, refuse_coroutine
from .groups import Group


class Cadence(enum.Enum):
    """What a repeating timer does when it has fallen behind."""

    SKIP = _native.TW_CADENCE_SKIP
    """Run once, and keep the original phase."""
    CATCH_UP = _native.TW_CADENCE_CATCH_UP
    """Run once for every period."""
    FIXED_DELAY = _native.TW_CADENCE_FIXED_DELAY
    """Wait a whole period after each run finishes."""


class Timer:
    """What ``call_later``, ``call_at`` and ``call_every`` return. Dropping it does not cancel it.

    Its methods return False once it has ended, and otherwise True, even during a run.
    """

    __slots__ = (
        "__weakref__",
        "_args",
        "_context",
        "_core",
        "_fn",
        "_group",
        "_id",
        "_runs_once",
        "_key",
    )

    # Owners fill these in themselves: a call of __init__ would be a tenth of a timer's cost.
    _core: Any
    _id: int
    _key: int
    _fn: Any
    _args: tuple[Any, ...]
    _context: Any
    _group: Group | None
    # Whether it surely ends with its next run, so that the library need not be asked.
    _runs_once: bool

    def cancel(self) -> bool:
        """End the timer. A run in progress goes on, and no other starts, even from an executor's queue."""
        core = self._core
        with core.lock:
            is_here = core is self._core
            status = core.calls.cancel(core.handle, int64(self._id)) if is_here else 0
            if status and not core.found(status):
                return False
            if is_here and not status:
                core.forget(self)
        if not is_here:
            return self.cancel()
        if status:
            return bool(core.withdraw(self))
        self._let_go()
        if not core.timers:
            core.announce()
        return True

    def reset(self, delay: Seconds) -> bool:
        """Set the next run to ``delay`` from now. A paused timer stays paused."""
        time = int64(self._core.to_time(delay, "delay"))
        self._runs_once = False
        return self._ask("reset", time)

    def retime(self, remaining: Seconds, period: Seconds | None = None) -> bool:
        """Change the time remaining and the period, and keep the run count and a pause."""
        core = self._core
        gap = 0 if period is None else core.to_time(period, "period")
        if period is not None and gap <= 0:
            raise ValueError("period must be positive")
        return self._ask("retime", core.to_time(remaining, "remaining"), gap)

    def pause(self) -> bool:
        """Stop the countdown and keep the time remaining."""
        return self._ask("pause")

    def resume(self) -> bool:
        """Count a paused timer's time remaining from now."""
        return self._ask("resume")

    @property
    def remaining(self) -> float | None:
        """Time to the next run on its group's clock, never negative. None once it has ended."""
        info = self._info()
        return None if info is None else self._time(info.remaining)

    @property
    def active(self) -> bool:
        """Whether it is waiting, paused, frozen or running."""
        return self._info() is not None

    @property
    def tag(self) -> int:
        """The number that it was given. 0 if it has none, or has ended."""
        info = self._info()
        return 0 if info is None else int(info.tag)

    @property
    def callback(self) -> Callable[..., object] | None:
        """What it calls. None once it has ended, unless ``close`` handed it back."""
        fn: Callable[..., object] | None = self._fn
        return fn

    @property
    def args(self) -> tuple[Any, ...]:
        """The arguments of ``callback``."""
        return self._args

    @property
    def group(self) -> Hashable:
        """Its group. None if it has none, or has ended."""
        group = self._group
        return None if group is None else group.key

    def __repr__(self) -> str:
        info = None if self._core.is_inherited else self._info()
        name = (
            ""
            if self._fn is None
            else f" {getattr(self._fn, '__qualname__', self._fn)}"
        )
        if info is None:
            return f"<Timer{name} ended>"
        paused = {TW_TIMER_PAUSED: " paused", TW_TIMER_FROZEN: " frozen"}.get(
            info.state, ""
        )
        period = f" every={self._time(info.period)}" if info.period else ""
        return f"<Timer{name}{paused} remaining={self._time(info.remaining)}{period}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Timer cannot be copied or pickled")

    def _time(self, count: int) -> float:
        time: float = self._core.from_time(count)
        return time

    def _info(self) -> tw_timer_info | None:
        info = tw_timer_info()
        return info if self._ask("info", info) else None

    def _ask(self, verb: str, *arguments: object) -> bool:
        while True:
            core = self._core
            with core.lock:
                # Otherwise another thread has just moved it to another wheel.
                if core is self._core:
                    call = getattr(core.calls, verb)
                    status = call(core.handle, c_uint64(self._id), *arguments)
                    return not status or bool(core.found(status))

    def _let_go(self) -> None:
        """Never under the lock, since finalizers are the user's code."""
        self._fn, self._args, self._context, self._group = None, (), None, None


def call_here(timer: Timer) -> None:
    result = call_user(timer._fn, timer._args)
    if result is not None:
        refuse_coroutine(result)


def name_of(fn: Any) -> str:
    """The same for every closure, bound method or partial of one function."""
    if isinstance(fn, partial):
        return name_of(fn.func)
    named = fn if hasattr(fn, "__qualname__") else type(fn)
    return f"{getattr(named, '__module__', None) or 'builtins'}.{named.__qualname__}"
