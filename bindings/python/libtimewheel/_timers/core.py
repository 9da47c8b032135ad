"""A native wheel or scheduler, and the Python objects of its timers.

The library decides all that happens to a timer. This side finds the ``Timer`` of a run, and lets go
of it once the library says that it has ended. The lock is never held around a callback. It is
re-entrant, because a finalizer or a signal handler can call in from anywhere.
"""

from __future__ import annotations

import abc
import itertools
import os
import sys
import threading
import weakref
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextvars import Context
from ctypes import Structure, byref, c_uint64
from functools import partial
from typing import Any

from .._base.errors import Error
from .._base.signals import handle_held, held, shielded
from .._native.library import int64
from .._native.timers import TW_MORE, TW_RUNNING, tw_timer_info, tw_timer_spec
from .._native.values import require_plain_function
from .groups import Groups
from .lag import Lag
from .owned import Owned
from .timer import Timer


class Core(Owned, abc.ABC):
    timer_class = Timer
    require_hook = staticmethod(require_plain_function)
    # The user data of new timers. A timer's key in ``timers`` is its token, or if that is 0, its id.
    tokens: Iterator[int] = itertools.repeat(0)

    def __init__(self, options: Structure) -> None:
        super().__init__(options)
        self.timers: dict[int, Timer] = {}
        self.groups = Groups(self)
        self.lag: Lag | None = None
        self.process = os.getpid()
        self.firing_thread: int | None = None
        self.is_mid_pass = False
        # A pass calls it between two runs.
        self.stall: Callable[[], object] | None = None
        cores.add(self)

    def after_fork(self) -> None:
        self.lock, self.process, self.stall = threading.RLock(), os.getpid(), None
        if self.firing_thread != threading.get_ident():
            self.firing_thread = None

    def context_of_timer(self) -> Context | None:
        return None

    def key_of(self, info: tw_timer_info) -> int:
        return int(info.user_data or 0)

    def schedule(self, timer: Timer, delay: int) -> None:
        out, token = c_uint64(), next(self.tokens)
        with self.lock:
            data = int64(token) if token else None
            status = self.calls.schedule(
                self.handle, int64(delay), None, data, byref(out)
            )
            if status:
                self.check(status)
            self.note(timer, out.value, token)

    def add(self, timer: Timer, spec: tw_timer_spec, key: Hashable) -> None:
        out, spec.user_data = c_uint64(), (token := next(self.tokens))
        with self.lock:
            group = None if key is None else self.groups.find(key)
            spec.group = 0 if group is None else group.number
            self.check(self.calls.add(self.handle, spec, out))
            timer._runs_once = not spec.period
            self.note(timer, out.value, token)
            if group is not None:
                self.groups.join(group, timer)

    def note(self, timer: Timer, timer_id: int, token: int = 0) -> None:
        timer._core, timer._id, timer._key = self, timer_id, token or timer_id
        self.timers[timer._key] = timer

    def forget(self, timer: Timer) -> None:
        """Under the lock."""
        self.timers.pop(timer._key, None)
        if timer._group is not None:
            self.groups.leave(timer._group, timer)

    def settle(self, timer: Timer) -> bool:
        """Let go of a timer if the library has. False if it is still live."""
        with self.lock:
            if timer._core is not self or self.is_live(timer._id):
                return False
            self.forget(timer)
            is_ours = self.closed_at is None  # A close hands timers back whole.
        if is_ours:
            timer._let_go()
        if not self.timers:
            self.announce()
        return True

    def cancel_group(self, key: Hashable) -> int:
        with self.lock:
            members = list(self.groups.find(key).members)
            count = self.groups.act(self.calls.cancel_group, key)
        for timer in members:
            if not self.settle(timer):
                self.withdraw(timer)
        return count

    def withdraw(self, timer: Timer) -> bool:
        """For a timer that was cancelled with a run open: take that back, unless it has started.

        False if a close has come first, and so may have handed the timer back.
        """
        return True

    def announce(self) -> None:
        """The last timer, a pass or a run on an executor has ended."""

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
            if self.firing_thread == thread:
                self.firing_thread = None
                self.announce()

    def run_pass(
        self,
        take: Callable[[Any], int],
        turn: Any,
        call: Callable[[Timer], object],
        budget: int = -1,
    ) -> int:
        """Fire what is due. If ``call`` returns true, it has taken over finishing that run.

        ``take`` is as ``tw_scheduler_take``, and gives a key of ``timers``.
        """
        timers, pointer, fired = self.timers, byref(turn), 0
        if self.lag is not None:
            call = partial(self.call_watched, self.lag, call, turn)
        timer: Timer | None = None
        finished: Timer | None = None
        was_mid_pass, self.is_mid_pass = self.is_mid_pass, True
        try:
            while fired != budget:
                if held:
                    handle_held()
                while (stall := self.stall) is not None:
                    stall()
                key = take(pointer)
                finished, timer = timer, timers.get(key)
                if finished is None:
                    pass
                elif not finished._runs_once:
                    self.settle(finished)
                elif finished._group is None:
                    timers.pop(finished._key, None)
                    finished._fn, finished._args, finished._context = None, (), None
                else:
                    with self.lock:
                        self.forget(finished)
                    finished._let_go()
                if timer is not None or key and (timer := self.find_late(key, turn.id)):
                    fired += 1
                    if call(timer):
                        turn.id, timer = 0, None
                elif turn.status == TW_MORE:
                    self.ran_hook()
                elif turn.status == TW_RUNNING:
                    break
                elif turn.status:
                    self.found(turn.status)
                    if fired or not was_mid_pass:
                        self.is_mid_pass = False
                        break
                    # The last call stopped at what proves to have been the end of its pass.
                    was_mid_pass = False
        except BaseException:
            # The handler of a signal that is not held back can raise anywhere.
            self.finish(turn.id, finished, self.timers.get(self.key_of_run(turn)))
            raise
        finally:
            if timer is not None:
                self.finish(turn.id, timer)
        return fired

    def key_of_run(self, turn: Any) -> int:
        info = self.info(turn.id)
        return 0 if info is None else self.key_of(info)

    def find_late(self, key: int, timer_id: int) -> Timer | None:
        """For a run whose timer was not there: another thread may still be adding it."""
        with self.lock:
            timer = self.timers.get(key)
            if timer is None:
                # An interrupt kept it from being noted, so its caller never got it.
                self.calls.cancel(self.handle, int64(timer_id))
            return timer

    def ran_hook(self) -> None:
        """A pattern's timer has run."""

    def call_watched(
        self, lag: Lag, call: Callable[[Timer], object], turn: Any, timer: Timer
    ) -> object:
        timer._id = timer._id or turn.id
        return lag.measure(timer, turn.due, partial(call, timer))

    def finish(self, timer_id: int, *timers: Timer | None) -> None:
        """Finish a run, and settle those timers."""
        with self.lock:
            self.calls.finish(self.handle, timer_id)
        for timer in filter(None, timers):
            self.settle(timer)

    def halt(self) -> list[Timer]:
        """Close without waiting. Returns the timers that had a run still to begin."""
        if sys.is_finalizing():
            return []  # A daemon thread may have died holding the lock.
        with self.lock:
            if self.closed_at is not None or self.is_inherited:
                return []
            unfired = [self.timers.pop(key, None) for key in self.close_native()]
            self.groups.clear()
        self.announce()
        return list(filter(None, unfired))

    @abc.abstractmethod
    def close_native(self) -> Iterable[int]:
        """Under the lock. Sets ``closed_at``, drops the handle, and gives the unfired timers' keys."""


cores: weakref.WeakSet[Core] = weakref.WeakSet()


def _after_fork() -> None:
    for core in list(cores):
        # An earlier hook may have made it in the child.
        if core.process != os.getpid():
            core.after_fork()


os.register_at_fork(after_in_child=_after_fork)
