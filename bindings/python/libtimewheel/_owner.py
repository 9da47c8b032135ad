"""The calls that all three kinds of owner share."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from ctypes import byref, c_uint64
from typing import Any, Generic, NoReturn, TypeVar

from ._core import Core
from ._library import int64
from ._native import TW_ABSOLUTE, tw_timer_spec
from ._timer import Cadence, Timer
from ._values import limit, require_plain_function

Time = TypeVar("Time")
When = TypeVar("When")
Self = TypeVar("Self")


class Owner(Generic[Time, When]):
    _core: Core

    def call_later(
        self, delay: Time, fn: Callable[..., object], *args: Any, group: Hashable = None
    ) -> Timer:
        """Call ``fn(*args)`` once, ``delay`` from now. Zero or less is at once, infinity never."""
        core, timer = self._core, self._new_timer(fn, args)
        time = core.to_time(delay, "delay")
        if group is not None:
            core.add(timer, tw_timer_spec(first=time), group)
            return timer
        out = c_uint64()
        with core.lock:
            status = core.schedule(core.handle, int64(time), None, None, byref(out))
            if status:
                core.check(status)
            timer._id = timer_id = out.value
            core.timers[timer_id] = timer
        return timer

    def call_at(
        self, when: When, fn: Callable[..., object], *args: Any, group: Hashable = None
    ) -> Timer:
        """Call ``fn(*args)`` once, when ``now`` reaches ``when``.

        A scheduler also takes an aware datetime. It waits the time that is left until then, whatever
        the wall clock does meanwhile.
        """
        timer = self._new_timer(fn, args)
        spec = tw_timer_spec(flags=TW_ABSOLUTE, first=self._time_of(when))
        self._core.add(timer, spec, group)
        return timer

    def call_every(
        self,
        period: Time,
        fn: Callable[..., object],
        *args: Any,
        first: Time | None = None,
        cadence: Cadence = Cadence.SKIP,
        max_runs: int | None = None,
        group: Hashable = None,
    ) -> Timer:
        """Call ``fn(*args)`` every ``period``, starting after ``first`` (default: one period).

        Runs of one timer never overlap, and periods add up without drift.
        """
        core, timer = self._core, self._new_timer(fn, args)
        spec = tw_timer_spec(
            period=core.to_time(period, "period"),
            first=core.to_time(period if first is None else first, "first"),
            cadence=Cadence(cadence).value,
            max_runs=limit(max_runs, "max_runs"),
        )
        if spec.period <= 0:
            raise ValueError("period must be positive")
        core.add(timer, spec, group)
        return timer

    def cancel_group(self, group: Hashable) -> int:
        """Cancel the timers of a group, which is any hashable. Returns how many it has."""
        return self._core.cancel_group(group)

    def pause_group(self, group: Hashable) -> int:
        """Pause the present timers of a group. Returns how many it has."""
        return self._core.on_group(self._core.calls.pause_group, group)

    def resume_group(self, group: Hashable) -> int:
        """Resume the timers of a group. Returns how many it has."""
        return self._core.on_group(self._core.calls.resume_group, group)

    def close(self) -> list[Timer]:
        """End the pending timers without running them, and return them."""
        return self._core.halt()

    def __len__(self) -> int:
        """The number of timers that have a run still to begin."""
        return self._core.ask(self._core.calls.pending, 0)

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        core, name = self._core, type(self).__name__
        if core.is_inherited or core.closed_at is not None:
            return f"<{name} {'inherited through fork' if core.is_inherited else 'closed'}>"
        return f"<{name} now={core.from_time(core.now())} pending={len(self)}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a {type(self).__name__} cannot be copied or pickled")

    def _time_of(self, when: When) -> int:
        return self._core.to_time(when, "when")

    def _new_timer(self, fn: Callable[..., object], args: tuple[Any, ...]) -> Timer:
        require_plain_function(fn, "fn")
        timer = Timer()
        timer._core, timer._fn, timer._args = self._core, fn, args
        timer._group, timer._may_repeat = None, False
        return timer
