"""The calls that all three kinds of owner share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from ctypes import c_uint64
from fractions import Fraction
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Generic, Literal, NoReturn, TypeVar

from .._native.timers import (
    TW_ABSOLUTE,
    TW_UNSCALED,
    tw_counters,
    tw_timer_info,
    tw_timer_spec,
)
from .._native.values import limit, ratio, unsigned
from .core import Core
from .reports import Counters, GroupInfo
from .timer import Cadence, Timer, name_of

Time = TypeVar("Time")
When = TypeVar("When")
Self = TypeVar("Self")

if TYPE_CHECKING:
    # Type checkers carry this module, so it need not be installed.
    from typing_extensions import TypeVarTuple, Unpack

    Args = TypeVarTuple("Args")


def _spec(tag: int, unscaled: bool, flags: int = 0, **fields: int) -> tw_timer_spec:
    flags |= TW_UNSCALED if unscaled else 0
    return tw_timer_spec(flags=flags, tag=unsigned(tag, "tag"), **fields)


class Owner(Generic[Time, When]):
    _core: Core

    def call_later(
        self,
        delay: Time,
        fn: Callable[[Unpack[Args]], object],
        *args: Unpack[Args],
        group: Hashable = None,
        unscaled: bool = False,
        tag: int = 0,
    ) -> Timer:
        """Call ``fn(*args)`` once, ``delay`` from now. Zero or less is at once, infinity never.

        The delay is on the clock of its ``group``, unless it is ``unscaled``. ``tag`` is any number
        from 0 to 2**64 - 1, such as the kind of timer.
        """
        core, timer = self._core, self._new_timer(fn, args)
        time = core.to_time(delay, "delay")
        if group is not None or tag or unscaled:
            core.add(timer, _spec(tag, unscaled, first=time), group)
        else:
            core.schedule(timer, time)
        return timer

    def call_at(
        self,
        when: When,
        fn: Callable[[Unpack[Args]], object],
        *args: Unpack[Args],
        group: Hashable = None,
        unscaled: bool = False,
        tag: int = 0,
    ) -> Timer:
        """Call ``fn(*args)`` once, when ``now`` reaches ``when``.

        A scheduler also takes an aware datetime. It waits the time that is left until then, whatever
        the wall clock does meanwhile.
        """
        timer = self._new_timer(fn, args)
        spec = _spec(tag, unscaled, TW_ABSOLUTE, first=self._time_of(when))
        self._core.add(timer, spec, group)
        return timer

    def call_every(
        self,
        period: Time,
        fn: Callable[[Unpack[Args]], object],
        *args: Unpack[Args],
        first: Time | None = None,
        cadence: Cadence = Cadence.SKIP,
        max_runs: int | None = None,
        group: Hashable = None,
        unscaled: bool = False,
        tag: int = 0,
    ) -> Timer:
        """Call ``fn(*args)`` every ``period``, starting after ``first`` (default: one period).

        Runs of one timer never overlap, and periods add up without drift.
        """
        core, timer = self._core, self._new_timer(fn, args)
        spec = _spec(
            tag,
            unscaled,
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
        """Cancel the timers of a group, which is any hashable, and reset its clock. Returns how many."""
        return self._core.cancel_group(group)

    def pause_group(self, group: Hashable) -> int:
        """Pause the present timers of a group. Returns how many it has."""
        return self._core.groups.act(self._core.calls.pause_group, group)

    def resume_group(self, group: Hashable) -> int:
        """Resume the timers of a group. Returns how many it has."""
        return self._core.groups.act(self._core.calls.resume_group, group)

    def freeze_group(self, group: Hashable) -> float:
        """Stop a group's clock until each freeze has been thawed. Returns when that took effect.

        It covers the timers that join later, and leaves their own pauses alone. From a callback, a
        change to a clock takes effect at the time when that run was due. From a task or an executor it
        may take effect only now, since later timers have run meanwhile.
        """
        return self._core.groups.change_clock(self._core.calls.freeze_group, group) or 0

    def thaw_group(self, group: Hashable) -> float | None:
        """Take back one freeze. Returns when that took effect, or None if the group is not frozen."""
        return self._core.groups.change_clock(self._core.calls.thaw_group, group)

    def set_group_rate(self, group: Hashable, rate: float | Fraction) -> float:
        """Run a group's clock at exactly ``rate`` times the usual. Returns when that took effect.

        A member's delays, period and ``remaining`` are on that clock.
        """
        core = self._core
        return (
            core.groups.change_clock(
                core.calls.set_group_rate, group, *ratio(rate, "rate")
            )
            or 0
        )

    def group_info(self, group: Hashable) -> GroupInfo:
        """A group's size and clock."""
        with self._core.lock:
            info = self._core.groups.info(self._core.groups.find(group))
        rate = Fraction(info.numerator, info.denominator)
        return GroupInfo(info.members, info.freezes, rate)

    def scan(self) -> Iterator[Timer]:
        """The timers, in no set order. It costs only what is taken, and any calls may come between.

        A timer that is live throughout is seen exactly once.
        """
        core, cursor, info = self._core, c_uint64(), tw_timer_info()
        while True:
            with core.lock:
                if not core.found(core.calls.scan(core.handle, cursor, info)):
                    return
                timer = core.timers.get(core.key_of(info))
                if timer is None:
                    continue
                timer._id = (
                    info.id
                )  # The thread that adds it may not have got that far.
            yield timer

    def count_by(self, what: Literal["tag", "callback"]) -> Counter[Any]:
        """How many timers have each tag, or each callback's qualified name."""
        if what not in ("tag", "callback"):
            raise ValueError('what must be "tag" or "callback"')
        values = map(attrgetter(what), self.scan())
        return Counter(values if what == "tag" else map(name_of, filter(None, values)))

    def counters(self) -> Counters:
        """Totals since it was made. Raises ``ClosedError`` once it is closed."""
        core, native = self._core, tw_counters()
        with core.lock:
            core.check(core.calls.counters(core.handle, native))
        totals = {name: getattr(native, name) for name in Counters._fields}
        return Counters(**{**totals, "lateness": tuple(native.lateness)})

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
        core = self._core
        core.require_hook(fn, "fn")
        timer = core.timer_class()
        timer._fn, timer._args, timer._context = fn, args, core.context_of_timer()
        timer._group, timer._runs_once = None, True
        return timer
