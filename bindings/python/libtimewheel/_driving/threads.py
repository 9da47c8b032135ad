"""The timer thread, executors, and waiting for both."""

from __future__ import annotations

import logging
import os
import sys
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import CancelledError, Executor, Future
from functools import partial
from typing import Any

from .._base.errors import ClosedError, Error, ForkedError
from .._base.signals import call_user, shielded
from .._native.timers import TW_NEVER, TW_OK, library
from .._native.values import Seconds, refuse_coroutine
from .._timers.lag import Lag
from .._timers.timer import Timer, call_here
from .core import SchedulerCore
from .notices import deliver, is_delivering, raise_after_delivery

_wait = library.blocking("tw_scheduler_wait")
_log = logging.getLogger("libtimewheel")

# On an executor's thread, `run` has the `id` of the core and the key of the timer that it is running.
_this_thread = threading.local()


# By `id`, which can be pickled.
_with_executor: weakref.WeakValueDictionary[int, ThreadedCore] = (
    weakref.WeakValueDictionary()
)


def _as_run(
    run: tuple[int, int], fn: Callable[..., object], args: tuple[Any, ...]
) -> None:
    outer = getattr(_this_thread, "run", None)
    _this_thread.run = run
    try:
        refuse_coroutine(call_user(fn, args))
    finally:
        _this_thread.run = outer


def _on_worker(
    process: int,
    run: tuple[int, int],
    due: int,
    fn: Callable[..., object],
    args: tuple[Any, ...],
) -> None:
    """A function of plain values, for a process pool. Its runs keep their room until they end."""
    core = _with_executor.get(run[0]) if process == os.getpid() else None
    if core is not None:
        if core.is_exiting:
            return
        if timer := core.timers.get(run[1]):
            core.start_run(timer)
            if core.lag is not None:
                fn, args = core.lag.measure, (timer, due, partial(call_user, fn, args))
    _as_run(run, fn, args)


class RetryFuture(Future[Any]):
    """A signal may interrupt its callbacks, though not the setting of its result."""

    def __init__(self, on_cancel: Callable[[], None]) -> None:
        super().__init__()
        super().add_done_callback(lambda it: on_cancel() if it.cancelled() else None)

    def add_done_callback(self, fn: Callable[[Future[Any]], object]) -> None:
        def call(future: Future[Any]) -> None:
            try:
                call_user(fn, (future,))
            except BaseException as error:
                # The future logs an `Exception`. Any other would skip its later callbacks.
                if isinstance(error, Exception) or not raise_after_delivery(error):
                    raise

        super().add_done_callback(call)


class ThreadedCore(SchedulerCore):
    def __init__(
        self,
        tick: Seconds,
        max_pending: int | None,
        executor: Executor | None,
        on_error: Callable[[BaseException], object] | None,
        is_manual: bool,
    ) -> None:
        self.executor, self.on_error, self.loop = executor, on_error, None
        # The runs on the executor that are in `close`, and so cannot wait for each other.
        self.closing: set[int] = set()
        # The timers that were cancelled with a run open.
        self.withdrawn: weakref.WeakSet[Timer] = weakref.WeakSet()
        # Whether exit has abandoned the runs that the executor has yet to start.
        self.is_exiting = False
        super().__init__(tick, max_pending, is_manual)
        if executor is not None:
            _with_executor[id(self)] = self
        if not is_manual:
            threading.Thread(target=self._work, name="timewheel", daemon=True).start()

    def _work(self) -> None:
        try:
            while _wait(self.handle, TW_NEVER) == TW_OK:
                self.firing(self.pass_now, self._call_and_report)
        except ForkedError:
            pass  # A callback forked, and has returned in the child.

    def call(self, timer: Timer) -> bool:
        if self.executor is None:
            call_here(timer)
            return False
        timer._id, run = self.turn.id, (id(self), timer._key)
        future = self.executor.submit(
            _on_worker, self.process, run, self.turn.due, timer._fn, timer._args
        )
        self.take_over(timer, future, partial(self._task_done, timer))
        if timer in self.withdrawn:
            future.cancel()
        return True

    def call_watched(
        self, lag: Lag, call: Callable[[Timer], object], turn: Any, timer: Timer
    ) -> object:
        if self.executor is None:
            return super().call_watched(lag, call, turn, timer)
        return call(timer)

    def withdraw(self, timer: Timer) -> bool:
        with self.lock:
            if self.closed_at is not None:
                return False
            self.withdrawn.add(timer)
        if (future := self.taken.get(timer)) is not None:
            future.cancel()
        return True

    def _call_and_report(self, timer: Timer) -> bool:
        try:
            return self.call(timer)
        except BaseException as error:
            self.report(error)
            return False

    def _task_done(self, timer: Timer, future: Future[None]) -> None:
        if not future.cancelled():
            error = future.exception()
        elif self.closed_at is None and timer not in self.withdrawn:
            error = CancelledError("the executor dropped a timer's run")
        else:
            error = None  # A cancel or a close has withdrawn it.
        if error is not None:
            _as_run((id(self), timer._key), self.report, (error,))

    def report(self, error: BaseException) -> None:
        if isinstance(error, ClosedError) and self.closed_at is not None:
            return  # A callback that sets its next timer cannot know that a close has begun.
        # The standard executors stop before any atexit function can close the scheduler.
        is_exiting = getattr(threading, "_SHUTTING_DOWN", False)
        if is_exiting and isinstance(error, RuntimeError) and "shutdown" in str(error):
            return
        try:
            if self.on_error is None:
                _log.error("a timer's callback raised", exc_info=error)
            else:
                self.on_error(error)
        except BaseException:
            _log.exception("on_error raised")

    def capture_context(self) -> None:
        return None

    def spawn(self, awaitable: Any, is_wanted: Callable[[], bool]) -> None:
        refuse_coroutine(awaitable)
        raise TypeError(
            "a hook returned an awaitable, which only AsyncScheduler can await"
        )

    def at_home(self, fn: Callable[..., object], *args: object) -> None:
        fn(*args)

    def hook_failed(self, error: BaseException) -> None:
        is_advancing = self.is_manual and self.firing_thread == threading.get_ident()
        is_on_main = threading.current_thread() is threading.main_thread()
        must_surface = is_advancing or is_on_main and not isinstance(error, Exception)
        if not (must_surface and raise_after_delivery(error)):
            self.report(error)

    def new_future(self, on_cancel: Callable[[], None]) -> Future[Any]:
        return RetryFuture(on_cancel)

    def resolve(self, future: Any, result: object, error: BaseException | None) -> None:
        if not future.set_running_or_notify_cancel():
            return
        if error is None:
            future.set_result(result)
        else:
            future.set_exception(error)

    def _run_on_this_thread(self) -> int | None:
        core, key = getattr(_this_thread, "run", None) or (None, None)
        return key if core == id(self) else None

    def join(self, timeout: float) -> bool:
        if self.is_inherited:
            self.require_usable()
        is_firing = self.firing_thread == threading.get_ident()
        is_in_hook = is_delivering(self) or self.is_in_ready()
        if is_firing or self._run_on_this_thread() or is_in_hook:
            raise Error(
                "join cannot be called from a callback, which it would wait for"
            )
        return self.wait_until(
            lambda: self.is_idle() and self.firing_thread is None, timeout
        )

    def close(self) -> list[Timer]:
        if self.is_inherited or sys.is_finalizing():
            return []
        own_run = self._run_on_this_thread()
        is_firing = self.firing_thread == threading.get_ident()
        unfired: dict[Timer, None] = {}

        def others_are_done() -> bool:
            for timer, future in self.taken.copy().items():
                # In a queue it might be waiting for this very thread.
                if (
                    not future.done()
                    and future.cancel()
                    and timer not in self.withdrawn
                ):
                    unfired[timer] = None
            awaited = {timer._key for timer in self.taken.copy()}
            if own_run or is_firing:
                awaited -= self.closing
            return not awaited and (is_firing or self.firing_thread is None)

        @shielded
        def stop() -> None:
            with self.lock:
                unfired.update(dict.fromkeys(self.halt()))
                if own_run:
                    self.closing.add(own_run)
                    self.announce()
                others_are_done()  # Withdraws the queued runs.
            # Before waiting, because a run may be waiting for a retry's future.
            deliver()

        stop()
        # Otherwise this is a `ready`, for which a run may be waiting in its own close.
        if self.unstopped is None:
            self.wait_until(others_are_done)
        return list(unfired)
