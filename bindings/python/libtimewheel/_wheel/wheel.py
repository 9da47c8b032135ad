"""Timers on the caller's ticks."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from ctypes import c_int64

from .._native.timers import TW_NEVER, Calls, tw_wheel_options
from .._native.values import Seconds, from_ticks, limit, require_callable, ticks, whole
from .._timers.core import Core
from .._timers.groups import lasting_number
from .._timers.lag import OnLag, lag_of
from .._timers.owner import Owner
from .._timers.timer import Timer, call_here
from . import moving as _moving
from . import saving as _saving


class _WheelCore(Core):
    calls = Calls("tw_wheel")
    to_time = staticmethod(ticks)
    from_time = staticmethod(from_ticks)
    noun = "wheel"
    needs_lock = True

    def number_for(self, key: Hashable) -> int:
        number = lasting_number(key)
        if number is None or number in self.renamed_groups:
            return super().number_for(key)
        return number


def _point_in_time(value: int, name: str) -> int:
    count = whole(value, name)
    if count > TW_NEVER:
        raise ValueError(f"{name} is above 2**63 - 1")
    return max(count, -1)


class Wheel(Owner[float, float]):
    """Timers on integer ticks, which pass only when ``advance`` is called.

    A tick is whatever the caller says: a frame, a millisecond. Timers fire by tick, then in the
    order in which their deadlines were set. Beyond ``max_pending``, new ones raise ``FullError``.

    ``on_lag(timer, late, took)`` is told of each run that started ``late`` ticks or more after its
    deadline, or whose callback took ``slow`` seconds or more.
    """

    def __init__(
        self,
        start: int = 0,
        max_pending: int | None = None,
        *,
        on_lag: OnLag | None = None,
        late: int | None = None,
        slow: Seconds | None = None,
    ) -> None:
        start, max_pending = (
            _point_in_time(start, "start"),
            limit(max_pending, "max_pending"),
        )
        self._core = _WheelCore(tw_wheel_options(start=start, max_pending=max_pending))
        self._core.lag = lag_of(on_lag, late, slow, ticks)

    def advance(self, now: int, budget: int | None = None) -> int:
        """Move time to ``now`` and run what is due, at most ``budget`` runs. Returns how many.

        Timers set meanwhile wait for the next pass. After an exception from a callback, or when the
        budget is used up, the timers still due are kept for the next call.
        """
        core, time = self._core, c_int64(_point_in_time(now, "now"))
        core.require_usable()
        runs, begin_next = limit(budget, "budget") or -1, core.calls.next
        return core.firing(
            core.run_pass,
            call_here,
            runs,
            lambda wheel, event: begin_next(wheel, time, event),
        )

    def save(self, encode: Callable[[Timer], int]) -> bytes:
        """All that decides the wheel's future. ``encode`` gives each timer a 64-bit number.

        Other threads' calls on the wheel wait until it returns, so ``encode`` must not wait for them.
        """
        require_callable(encode, "encode")
        return _saving.save(self._core, encode)

    @classmethod
    def load(
        cls,
        data: bytes,
        decode: _saving.Decode,
        *,
        on_lag: OnLag | None = None,
        late: int | None = None,
        slow: Seconds | None = None,
    ) -> tuple[Wheel, dict[int, Timer]]:
        """The wheel that ``save`` saw, and its timers by their numbers.

        ``decode(number)`` returns ``(fn, args, group)``. Timers that share a number are all loaded,
        and the one due first is returned. Bytes that are truncated, corrupt, foreign or newer raise
        ``FormatError``.
        """
        require_callable(decode, "decode")
        wheel = cls()
        wheel._core.lag = lag_of(on_lag, late, slow, ticks)
        return wheel, _saving.load(wheel._core, data, decode, wheel._new_timer)

    def move_group(self, group: Hashable, to: Wheel) -> int:
        """Move a group's timers and clock to another wheel: all or none. Returns how many moved.

        Each ``Timer`` follows its timer, with its time remaining, run count and pause. One on its last
        run stays to finish it. Raises ``Error`` if the group has timers or a clock there already.
        """
        if not isinstance(to, Wheel):
            raise TypeError(f"to must be a Wheel, not {type(to).__name__}")
        return _moving.move(self._core, group, to._core)

    def save_group(self, group: Hashable, encode: Callable[[Timer], int]) -> bytes:
        """Like ``save``, for what ``move_group`` would move. The group stays."""
        require_callable(encode, "encode")
        return _saving.save(self._core, encode, _moving.required(group))

    def load_group(
        self, group: Hashable, data: bytes, decode: _moving.Decode
    ) -> dict[int, Timer]:
        """Add what ``save_group`` saw, as ``group``: all or none. Returns its timers by their numbers.

        ``decode(number)`` returns ``(fn, args)``.
        """
        require_callable(decode, "decode")
        return _moving.load(self._core, group, data, decode, self._new_timer)

    @property
    def now(self) -> int:
        """The wheel's time."""
        return self._core.now()

    @property
    def next_wakeup(self) -> int | None:
        """When to advance next, never after the first deadline. None if nothing will be due."""
        time = self._core.ask(self._core.calls.next_wakeup, TW_NEVER)
        return None if time == TW_NEVER else time
