"""A host-driven native scheduler, whose runs may outlast their pass."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

from ._core import Core
from ._native import (
    TW_HOST_DRIVEN,
    TW_MANUAL_CLOCK,
    Calls,
    library,
    tw_scheduler_options,
)
from ._timer import Timer
from ._values import Seconds, from_nanoseconds, limit, nanoseconds

# With no run left open it waits for nothing.
_stop = library.quick("tw_scheduler_stop")


class SchedulerCore(Core):
    calls = Calls("tw_scheduler")
    to_time = staticmethod(nanoseconds)
    from_time = staticmethod(from_nanoseconds)
    noun = "scheduler"
    needs_lock = False

    def __init__(
        self, tick: Seconds, max_pending: int | None, manual_clock: bool
    ) -> None:
        self.tick = nanoseconds(tick, "tick")
        if self.tick <= 0:
            raise ValueError("tick must be positive")
        # The runs that an executor or a task has taken over, with their futures.
        self.taken: dict[int, tuple[Timer, Any]] = {}
        # Called under the lock by `announce`.
        self.watchers: list[Callable[[], object]] = []
        self.is_abandoned = False
        flags = TW_MANUAL_CLOCK if manual_clock else TW_HOST_DRIVEN
        max_pending = limit(max_pending, "max_pending")
        super().__init__(
            tw_scheduler_options(flags=flags, tick=self.tick, max_pending=max_pending)
        )

    def after_fork(self) -> None:
        super().after_fork()
        self.is_inherited = self.closed_at is None
        self.taken, self.watchers = {}, []

    def is_running(self, timer: Timer) -> bool:
        return timer is self.held or timer._id in self.taken

    def is_idle(self) -> bool:
        # A signal handler that closes in the middle of an add leaves that timer noted.
        none_pending = not self.timers or self.closed_at is not None
        return none_pending and not self.taken and self.held is None

    def take_over(
        self, timer: Timer, future: Any, done: Callable[[Timer, Any], None]
    ) -> None:
        """Leave the held run open until ``future`` is done. Then ``done`` must finish it."""
        with self.lock:
            self.taken[timer._id], self.held = (timer, future), None
        future.add_done_callback(lambda _: done(timer, future))

    def run_finished(self, timer_id: int) -> None:
        if self.taken.pop(timer_id, None) is None:
            self.held = None
        self.announce()

    def announce(self) -> None:
        for watcher in self.watchers.copy():
            watcher()
        if self.is_abandoned and not self.timers:
            self.halt()

    def outlive(self, scheduler: object) -> None:
        """Once the user has dropped ``scheduler``, close with the last timer."""
        # Weakly, or a callback that names the scheduler would keep all three for good.
        weakref.finalize(scheduler, _abandon, weakref.ref(self))

    def stop_native(self) -> None:
        # Python does the waiting, where Ctrl-C works and the thread of each run is known.
        for timer_id in [*self.taken, *([self.held._id] if self.held else [])]:
            self.calls.finish(self.handle, timer_id)
        _stop(self.handle, None)


def _abandon(reference: weakref.ref[SchedulerCore]) -> None:
    core = reference()
    if core is not None:
        with core.lock:
            core.is_abandoned = True
            core.announce()
