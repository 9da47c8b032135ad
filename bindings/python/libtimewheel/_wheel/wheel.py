"""Timers on the caller's ticks."""

from __future__ import annotations

from collections.abc import Callable, Hashable

from .._native.timers import TW_NEVER, tw_wheel_options
from .._native.values import Seconds, limit, require_callable, ticks, whole
from .._timers.groups import required
from .._timers.lag import OnLag, lag_of
from .._timers.owner import Owner
from .._timers.timer import Timer
from . import moving, saving
from .core import WheelCore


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

    _core: WheelCore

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
        self._core = WheelCore(tw_wheel_options(start=start, max_pending=max_pending))
        self._core.lag = lag_of(on_lag, late, slow, ticks)

    def advance(self, now: int, budget: int | None = None) -> int:
        """Move time to ``now`` and run what is due, at most ``budget`` runs. Returns how many.

        Timers set meanwhile wait for the next pass. After an exception from a callback, or when the
        budget is used up, the timers still due are kept for the next call.
        """
        core, time = self._core, _point_in_time(now, "now")
        core.require_usable()
        return core.firing(core.advance, time, limit(budget, "budget") or -1)

    def save(self, encode: Callable[[Timer], int]) -> bytes:
        """All that decides the wheel's future. ``encode`` gives each timer a 64-bit number.

        Other threads' calls on the wheel wait until it returns, so ``encode`` must not wait for them.
        """
        require_callable(encode, "encode")
        return saving.save(self._core, encode)

    @classmethod
    def load(
        cls,
        data: bytes,
        decode: saving.Decode,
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
        return wheel, saving.load(wheel._core, data, decode, wheel._new_timer)

    def move_group(self, group: Hashable, to: Wheel) -> int:
        """Move a group's timers and clock to another wheel: all or none. Returns how many moved.

        Each ``Timer`` follows its timer, with its time remaining, run count and pause. One on its last
        run stays to finish it. Raises ``Error`` if the group has timers or a clock there already.
        """
        if not isinstance(to, Wheel):
            raise TypeError(f"to must be a Wheel, not {type(to).__name__}")
        return moving.move(self._core, group, to._core)

    def save_group(self, group: Hashable, encode: Callable[[Timer], int]) -> bytes:
        """Like ``save``, for what ``move_group`` would move. The group stays."""
        require_callable(encode, "encode")
        return saving.save(self._core, encode, required(group))

    def load_group(
        self, group: Hashable, data: bytes, decode: moving.Decode
    ) -> dict[int, Timer]:
        """Add what ``save_group`` saw, as ``group``: all or none. Returns its timers by their numbers.

        ``decode(number)`` returns ``(fn, args)``.
        """
        require_callable(decode, "decode")
        return moving.load(self._core, group, data, decode, self._new_timer)

    @property
    def now(self) -> int:
        """The wheel's time."""
        return self._core.now()

    @property
    def next_wakeup(self) -> int | None:
        """When to advance next, never after the first deadline. None if nothing will be due."""
        time = self._core.ask(self._core.calls.next_wakeup, TW_NEVER)
        return None if time == TW_NEVER else time
