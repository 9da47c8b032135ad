"""A host-driven native scheduler, whose runs may outlast their pass."""

from __future__ import annotations

import abc
import math
import sys
import threading
import time
import weakref
from collections.abc import Callable
from contextvars import Context
from typing import Any

from .._base.signals import handle_held
from .._native.timers import (
    TW_HOST_DRIVEN,
    TW_MANUAL_CLOCK,
    TW_NEVER,
    TW_STEP_HOOKS,
    Calls,
    Handle,
    library,
    tw_scheduler_options,
)
from .._native.values import Seconds, from_nanoseconds, limit, nanoseconds
from .._timers.core import Core
from .._timers.timer import Timer

# With no run open and no `ready` in progress, it waits only for other threads to leave their notices.
_stop = library.blocking("tw_scheduler_stop")
_start_run = library.quick("tw_scheduler_start_run")

_SECONDS_BETWEEN_TRIES = 0.001


class SchedulerCore(Core, abc.ABC):
    calls = Calls("tw_scheduler")
    to_time = staticmethod(nanoseconds)
    from_time = staticmethod(from_nanoseconds)
    noun = "scheduler"
    needs_lock = False

    def __init__(
        self, tick: Seconds, max_pending: int | None, manual_clock: bool
    ) -> None:
        self.tick = nanoseconds(tick, "tick")
        if not 0 < self.tick < TW_NEVER:
            raise ValueError("tick must be positive and finite")
        # The runs that an executor or a task has taken over, with their futures.
        self.taken: dict[int, tuple[Timer, Any]] = {}
        # Called under the lock by `announce`.
        self.watchers: list[Callable[[], object]] = []
        self.is_abandoned = False
        # Retries, idle watches, leases, operations and hooks' tasks that have not ended.
        self.activities: set[object] = set()
        # Native calls that are in a `ready` hook, or may be, with their threads.
        self.unlocked_calls: dict[object, int] = {}
        # The native scheduler, from the close until those calls have let it stop.
        self.unstopped: Handle | None = None
        flags = (TW_MANUAL_CLOCK if manual_clock else TW_HOST_DRIVEN) | TW_STEP_HOOKS
        max_pending = limit(max_pending, "max_pending")
        super().__init__(
            tw_scheduler_options(flags=flags, tick=self.tick, max_pending=max_pending)
        )

    def after_fork(self) -> None:
        super().after_fork()
        self.is_inherited = self.closed_at is None
        self.taken, self.watchers, self.unstopped = {}, [], None
        self.unlocked_calls = {}

    def is_running(self, timer: Timer) -> bool:
        return timer is self.held or timer._id in self.taken

    def is_busy(self) -> bool:
        """Whether a callback or a hook may be running."""
        return bool(self.firing_thread or self.taken or self.unlocked_calls)

    def is_idle(self) -> bool:
        # A signal handler that closes in the middle of an add leaves that timer noted.
        none_pending = not self.timers or self.closed_at is not None
        return none_pending and not (self.taken or self.activities or self.held)

    def enlist(self, activity: object) -> None:
        self.activities.add(activity)

    def retire(self, activity: object) -> None:
        with self.lock:
            self.activities.discard(activity)
            self.announce()

    def take_over(
        self,
        timer: Timer,
        future: Any,
        done: Callable[[Timer, Any], None],
        is_queued: bool = False,
    ) -> None:
        """Leave the held run open until ``future`` is done. Then ``done`` must finish it."""
        with self.lock:
            self.taken[timer._id], self.held = (timer, future), None
        if not is_queued:
            self.start_run(timer._id)
        future.add_done_callback(lambda _: done(timer, future))

    def start_run(self, timer_id: int) -> None:
        """From here on the run leaves its room under ``max_pending`` to others."""
        _start_run(self.handle, timer_id)

    def run_finished(self, timer_id: int) -> None:
        if self.taken.pop(timer_id, None) is None:
            self.held = None
        self.announce()

    def announce(self) -> None:
        for watcher in self.watchers.copy():
            watcher()
        if self.is_abandoned and not self.timers and not self.activities:
            self.halt()

    def outlive(self, scheduler: object) -> None:
        """Once the user has dropped ``scheduler``, close with the last timer."""
        # Weakly, or a callback that names the scheduler would keep all three for good.
        finalizer: Any = weakref.finalize(scheduler, _abandon, weakref.ref(self))
        # A callback that exit waits for may still use it.
        finalizer.atexit = False

    def stop_native(self) -> None:
        # Python does the waiting, where Ctrl-C works and the thread of each run is known.
        for timer_id in [*self.taken, *([self.held._id] if self.held else [])]:
            self.calls.finish(self.handle, timer_id)
        self.unstopped = self.handle
        self._try_to_stop()

    def is_in_ready(self) -> bool:
        return threading.get_ident() in self.unlocked_calls.copy().values()

    def _try_to_stop(self) -> bool:
        """Under the lock, so not while another thread is in a `ready`, which may need it."""
        others = set(self.unlocked_calls.copy().values()) - {threading.get_ident()}
        handle = self.unstopped
        if handle is not None and not others:
            _stop(handle, None)
            self.unstopped = None
        return self.unstopped is None

    def halt(self, timeout: float | None = None) -> list[Timer]:
        """It does wait for `ready` hooks on other threads, with the lock given up.

        The caller is shielded until it has delivered the notices that this leaves.
        """
        if sys.is_finalizing():
            return []
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        with self.lock:
            if self.closed_at is not None and self.is_in_ready():
                return []  # The first close may be waiting for this thread.
            unfired = super().halt()
            while not self._try_to_stop() and time.monotonic() < deadline:
                handle_held()
                threading.Condition(self.lock).wait(_SECONDS_BETWEEN_TRIES)
        return unfired

    @abc.abstractmethod
    def require_hook(self, fn: object, name: str) -> None: ...

    @abc.abstractmethod
    def capture_context(self) -> Context | None: ...

    @abc.abstractmethod
    def spawn(self, awaitable: Any, is_wanted: Callable[[], bool]) -> Any:
        """A task for what a hook returned. It awaits that only if it still ``is_wanted`` by then."""

    @abc.abstractmethod
    def at_home(self, fn: Callable[..., object], *args: object) -> None:
        """Call it now, or soon on the thread where hooks must run."""

    @abc.abstractmethod
    def hook_failed(self, error: BaseException) -> None: ...

    @abc.abstractmethod
    def new_future(self, on_cancel: Callable[[], None]) -> Any:
        """``on_cancel`` is called before a ``cancel`` that succeeds has returned."""

    @abc.abstractmethod
    def resolve(self, future: Any, result: object, error: BaseException | None) -> None:
        """The last that is done to a future, which may have been cancelled."""


def core_of(scheduler: object) -> SchedulerCore:
    """A pattern must keep ``scheduler`` too, or the core would close with its last timer."""
    core = getattr(scheduler, "_core", None)
    if not isinstance(core, SchedulerCore):
        kind = type(scheduler).__name__
        raise TypeError(
            f"scheduler must be a Scheduler or an AsyncScheduler, not {kind}"
        )
    return core


def _abandon(reference: weakref.ref[SchedulerCore]) -> None:
    core = reference()
    if core is not None:
        with core.lock:
            core.is_abandoned = True
            core.announce()
