"""A native wheel or scheduler, and the Python side of its timers.

One lock guards both, so that they always agree. It is never held around a callback. It is
re-entrant, and waiting gives it up wholly, because a finalizer or a signal handler can call in from
anywhere.
"""

from __future__ import annotations

import itertools
import os
import sys
import threading
import weakref
from collections.abc import Callable, Hashable
from ctypes import Structure, byref, c_int64, c_size_t, c_uint64
from functools import partial
from time import monotonic, sleep
from typing import Any

from .._base.errors import ClosedError, Error, ForkedError
from .._base.signals import handle_held, held, shielded
from .._driving.notices import deliver
from .._native.library import int64
from .._native.timers import (
    TW_MORE,
    TW_NEVER,
    TW_NOT_FOUND,
    Calls,
    Handle,
    check,
    tw_event,
    tw_group_info,
    tw_timer_info,
)
from .groups import Group
from .lag import Lag
from .timer import Timer


class Core:
    calls: Calls
    to_time: Callable[[Any, str], int]
    from_time: Callable[[int], float]
    noun: str
    # A native scheduler has a lock of its own, which is enough for a reset.
    needs_lock: bool
    lag: Lag | None = None

    def __init__(self, options: Structure) -> None:
        self.handle = Handle(self.calls.free)
        check(self.calls.new(options, self.handle))
        # On the instance, where the hot calls find them soonest.
        self.schedule, self.reset = self.calls.schedule, self.calls.reset
        self.needs_lock, self.to_time = self.needs_lock, self.to_time
        self.lock = threading.RLock()
        self.timers: dict[int, Timer] = {}
        self.groups: dict[Hashable, Group] = {}
        self.group_numbers = itertools.count(1)
        self.may_have_clocks = False
        # The numbers of the groups that were loaded under other keys than they were saved with.
        self.renamed_groups: set[int] = set()
        self.closed_at: int | None = None
        self.is_inherited = False
        self.process = os.getpid()
        # The thread that is in a pass, and the timer that it is calling.
        self.firing_thread: int | None = None
        self.held: Timer | None = None
        self.is_mid_pass = False
        # While there is one, a pass stands still between two runs, and sets it.
        self.stall: threading.Event | None = None
        cores.add(self)

    def after_fork(self) -> None:
        self.lock, self.process = threading.RLock(), os.getpid()
        self.stall = None
        if self.firing_thread != threading.get_ident():
            self.firing_thread = self.held = None

    def require_usable(self) -> None:
        if self.is_inherited:
            raise ForkedError(
                f"the {self.noun} was inherited through fork; make a new one"
            )
        if self.closed_at is not None:
            raise ClosedError(f"the {self.noun} is closed")

    def check(self, status: int) -> int:
        if status < 0:
            self.require_usable()
        return check(status)

    def found(self, status: int) -> bool:
        """Whether a call on a timer found it. A closed owner's timers have all ended."""
        if status < 0 and self.closed_at is not None:
            return False
        return self.check(status) != TW_NOT_FOUND

    def add(self, timer: Timer, spec: Any, key: Hashable) -> None:
        out = c_uint64()
        with self.lock:
            group = None
            if key is not None:
                group = self.group(key)
                spec.group = group.number
            self.check(self.calls.add(self.handle, spec, out))
            timer._id, timer._group, timer._may_repeat = (
                out.value,
                group,
                spec.period != 0,
            )
            self.timers[timer._id] = timer
            if group is not None:
                group.members[timer._id] = timer
                self.groups[key] = group

    def forget(self, timer: Timer) -> None:
        """Under the lock, for a timer that has ended."""
        self.timers.pop(timer._id, None)
        group = timer._group
        if group is not None:
            group.members.pop(timer._id, None)
            self.review(group)
        if not self.timers:
            self.announce()

    def group(self, key: Hashable) -> Group:
        """Under the lock. A new one is not kept until it is reviewed."""
        return self.groups.get(key) or Group(key, self.number_for(key))

    def number_for(self, key: Hashable) -> int:
        return next(self.group_numbers)

    def review(self, group: Group) -> None:
        """Under the lock: keep the group only while the library knows its number."""
        if group.members or self.may_have_clocks and self.has_clock(group):
            self.groups[group.key] = group
        else:
            self.groups.pop(group.key, None)

    def movers(self, group: Group) -> dict[int, Timer]:
        """Under the lock: the members that have a run still to begin."""
        return {
            number: timer
            for number, timer in group.members.items()
            if not self.is_running(timer) or self.will_run_again(timer)
        }

    def has_clock(self, group: Group) -> bool:
        info = self.group_info(group)
        return bool(info.freezes or info.numerator != info.denominator)

    def group_info(self, group: Group) -> tw_group_info:
        info = tw_group_info()
        if not self.found(self.calls.group_info(self.handle, group.number, info)):
            info.numerator = info.denominator = 1
        return info

    def change_clock(self, call: Any, key: Hashable, *terms: int) -> float | None:
        if key is None:
            raise ValueError("group is None, which means no group")
        at = c_int64()
        with self.lock:
            group, self.may_have_clocks = self.group(key), True
            status = self.check(call(self.handle, group.number, *terms, at))
            self.review(group)
        return None if status == TW_NOT_FOUND else self.from_time(at.value)

    def announce(self) -> None:
        """Under the lock: the last timer, a pass or a run on an executor has ended."""

    def settle(self, timer: Timer) -> bool:
        """Under the lock, after a run has finished. True if that ended the timer."""
        if (
            timer._core is not self
            or timer._may_repeat
            and (self.is_inherited or self.closed_at is not None or self.info(timer))
        ):
            return False
        self.forget(timer)
        return True

    def info(self, timer: Timer) -> tw_timer_info | None:
        info = tw_timer_info()
        with self.lock:
            return (
                info
                if self.found(self.calls.info(self.handle, timer._id, info))
                else None
            )

    def ask(self, getter: Any, when_closed: int) -> int:
        with self.lock:
            if self.closed_at is not None:
                return when_closed
            answer: int = getter(self.handle)
            self.require_usable()
            return answer

    def now(self) -> int:
        with self.lock:
            return self.ask(self.calls.now, self.closed_at or 0)

    def on_group(self, call: Any, key: Hashable) -> int:
        count = c_size_t()
        with self.lock:
            group = self.group(key)
            self.found(call(self.handle, group.number, count))
            self.review(group)
        return count.value

    def cancel_group(self, key: Hashable) -> int:
        with self.lock:
            members = (
                list(self.groups[key].members.values()) if key in self.groups else []
            )
            count = self.on_group(self.calls.cancel_group, key)
            running = [timer for timer in members if self.is_running(timer)]
            ended = [timer for timer in members if not self.is_running(timer)]
            for timer in ended:
                self.forget(timer)
        for timer in ended:
            timer._let_go()
        for timer in running:
            self.withdraw(timer)
        return count

    def withdraw(self, timer: Timer) -> None:
        """For a timer that was cancelled with a run open: take that back, unless it has started."""

    def is_running(self, timer: Timer) -> bool:
        return timer is self.held

    @shielded
    def firing(self, passes: Callable[..., int], *arguments: Any) -> int:
        """Call ``passes`` as the one thread that fires timers."""
        thread = threading.get_ident()
        if self.firing_thread == thread:
            raise Error("time cannot be advanced from a callback")
        try:
            with self.lock:
                if self.firing_thread is not None:
                    raise Error(f"another thread is advancing the {self.noun}")
                self.firing_thread = thread
            return passes(*arguments)
        finally:
            # Before the lock, where an exception could leave it set for good.
            if self.firing_thread == thread:
                self.firing_thread = None
                with self.lock:
                    self.announce()

    def run_pass(
        self,
        call: Callable[[Timer], object],
        budget: int,
        begin_next: Any = None,
        until: float | None = None,
    ) -> int:
        """Fire what is due. If ``call`` returns true, it has taken over finishing that run."""
        event, fired = tw_event(), 0
        begin_next, timers, pointer = (
            begin_next or self.calls.next,
            self.timers,
            byref(event),
        )
        if self.lag is not None:
            call = partial(self.call_watched, self.lag, call, event)
        timer: Timer | None = None
        finished: Timer | None = None
        was_mid_pass, self.is_mid_pass = self.is_mid_pass, True
        try:
            while fired != budget and (until is None or monotonic() < until):
                while (stall := self.stall) is not None:
                    stall.set()
                    sleep(0.001)
                if held:
                    handle_held()
                with self.lock:
                    status = begin_next(self.handle, pointer)
                    finished, timer = timer, None if status else timers.get(event.id)
                    self.held = timer
                    if finished is None:
                        pass
                    elif (
                        timer is not None
                        and not finished._may_repeat
                        and not finished._group
                    ):
                        timers.pop(finished._id, None)  # All that `settle` would do.
                    elif not self.settle(finished):
                        finished = None
                if finished is not None:
                    finished._let_go()
                if status == TW_MORE:
                    deliver()
                    continue
                if status:
                    self.found(status)
                    if was_mid_pass and not fired:
                        # The last call stopped at what proves to have been the end of its pass.
                        was_mid_pass = False
                        continue
                    self.is_mid_pass = False
                    break
                if timer is None:
                    # An interrupt kept it from being noted, so its caller never got it.
                    with self.lock:
                        self.calls.cancel(self.handle, int64(event.id))
                    continue
                fired += 1
                if call(timer):
                    event.id, timer = 0, None
        except BaseException:
            # The handler of a signal that is not held back can raise anywhere.
            if finished and finished._core is self and not self.is_running(finished):
                self.finish(finished._id)
            if timer and timer._core is self and timer._id != event.id:
                self.finish(timer._id)
            raise
        finally:
            if event.id:
                self.finish(event.id)
        return fired

    def call_watched(
        self, lag: Lag, call: Callable[[Timer], object], event: tw_event, timer: Timer
    ) -> object:
        return lag.measure(timer, event.due, partial(call, timer))

    def finish(self, timer_id: int) -> None:
        with self.lock:
            self.calls.finish(self.handle, timer_id)
            timer = self.timers.get(timer_id)
            has_ended = timer is not None and self.settle(timer)
            self.run_finished(timer_id)
        if timer is not None and has_ended:
            timer._let_go()

    def run_finished(self, timer_id: int) -> None:
        """Under the lock."""
        self.held = None

    def halt(self) -> list[Timer]:
        """Close without waiting. Returns the timers that had a run still to begin."""
        if sys.is_finalizing():
            return []  # A daemon thread may have died holding the lock.
        with self.lock:
            if self.closed_at is not None or self.is_inherited:
                return []
            timers = list(self.timers.values())
            unfired = [
                it
                for it in timers
                if not self.is_running(it) or self.will_run_again(it)
            ]
            self.closed_at = self.now()
            self.stop_native()
            self.handle = Handle()
            self.timers.clear()
            self.groups.clear()
            self.announce()
        return unfired

    def will_run_again(self, timer: Timer) -> bool:
        info = self.info(timer)
        return info is not None and (info.due != TW_NEVER or info.remaining != 0)

    def stop_native(self) -> None:
        """Under the lock, before the handle is dropped."""


cores: weakref.WeakSet[Core] = weakref.WeakSet()


def _after_fork() -> None:
    for core in list(cores):
        # An earlier hook may have made it in the child.
        if core.process != os.getpid():
            core.after_fork()


os.register_at_fork(after_in_child=_after_fork)
