"""Trying again."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from ctypes import c_uint64, pointer
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from . import _native_patterns as native
from ._backoff import Backoff
from ._errors import FullError, GiveUp, TimedOut
from ._hooks import Hook, cancel_hook
from ._native import TW_OK, Handle, library
from ._notices import Listener, deliver, listeners, noting
from ._scheduler_core import core_of
from ._values import Seconds, limit, positive_nanoseconds

if TYPE_CHECKING:
    from ._real_time import RealTime

FutureType = TypeVar("FutureType")

_new = library.quick("tw_retrier_new")
_free = library.blocking("tw_retrier_free")
_start = library.quick("tw_retrier_start")
_report = library.quick("tw_retrier_report")
_cancel = library.quick("tw_retrier_cancel")
_in_flight = library.quick("tw_retrier_in_flight")


class _Retry(Listener):
    def __init__(self, retrier: Retrier[Any], fn: Callable[[], object]) -> None:
        super().__init__(retrier._core)
        self.retrier, self.hook = retrier, Hook(self._core, fn, "fn")
        self.id = c_uint64()
        self.future = self._core.new_future()
        self.task: asyncio.Task[Any] | None = None
        self.result: object = None
        self.error: BaseException | None = GiveUp(
            "the backoff allows no further attempt"
        )

    def attempt(self, _: int, number: int) -> None:
        if not self.future.done() and self._core.closed_at is None:
            self.task = self.hook.call(
                lambda result, error: self.report(number, result, error)
            )

    def report(self, number: int, result: object, error: BaseException | None) -> None:
        if error is None:
            outcome = native.TW_OUTCOME_SUCCESS
        elif isinstance(error, Exception) and not isinstance(error, GiveUp):
            outcome = native.TW_OUTCOME_AGAIN
        else:
            outcome = native.TW_OUTCOME_GIVE_UP
        with self._core.lock:
            if _report(self.retrier._handle, self.id, number, outcome) == TW_OK:
                self.result, self.error = result, error
        deliver()
        if isinstance(error, (KeyboardInterrupt, SystemExit)) and self.task is None:
            self._core.hook_failed(error)

    def timed_out(self, _: int, number: int) -> None:
        self.error = TimedOut(f"attempt {number} timed out")
        self.cancel_task()

    def cancel_task(self) -> None:
        task, self.task = self.task, None
        if task is not None:
            cancel_hook(task)

    def done(self, _: int, why: int) -> None:
        self.cancel_task()
        if why == native.TW_END_DROPPED:
            self.error = FullError(
                "dropped to make room: max_in_flight retries were in flight"
            )
        try:
            if why in (native.TW_END_CANCELLED, native.TW_END_STOPPED):
                self.future.cancel()
            self._core.resolve(self.future, self.result, self.error)
        finally:
            self._core.retire(self)


def _stop_if_cancelled(token: int, future: Any) -> None:
    """By token, because a future keeps its callbacks, and would keep the scheduler with them."""
    retry = listeners.get(token)
    if retry is not None and future.cancelled():
        with retry._core.lock:
            _cancel(retry.retrier._handle, retry.id)
        deliver()


_ATTEMPT = noting(native.AttemptHook, _Retry.attempt)
_TIMED_OUT = noting(native.TimedOutHook, _Retry.timed_out)
_DONE = noting(native.EndHook, _Retry.done)


class Retrier(Generic[FutureType]):
    """Retries with a bound on how many are in flight. Without one, use the scheduler's ``retry``.

    At ``max_in_flight`` a new retry raises ``FullError``. With ``drop_oldest`` it starts, and the
    oldest one's future gets that exception instead.
    """

    def __init__(
        self,
        scheduler: RealTime[FutureType],
        max_in_flight: int | None = None,
        drop_oldest: bool = False,
    ) -> None:
        self._core, self._handle = core_of(scheduler), Handle(_free)
        self._scheduler = scheduler
        options = native.tw_retrier_options(
            flags=native.TW_DROP_OLDEST if drop_oldest else 0,
            max_in_flight=limit(max_in_flight, "max_in_flight"),
        )
        with self._core.lock:
            self._core.check(_new(self._core.handle, options, self._handle))

    def retry(
        self,
        fn: Callable[[], object],
        backoff: Backoff,
        *,
        attempt_timeout: Seconds | None = None,
        attempted: bool = False,
    ) -> FutureType:
        """As the scheduler's ``retry``."""
        if not isinstance(backoff, Backoff):
            raise TypeError(f"backoff must be a Backoff, not {type(backoff).__name__}")
        core, retry = self._core, _Retry(self, fn)
        spec = native.tw_retry_spec(
            flags=native.TW_ATTEMPTED if attempted else 0,
            backoff=pointer(backoff._native),
            attempt_timeout=positive_nanoseconds(attempt_timeout, "attempt_timeout"),
            attempt=_ATTEMPT,
            timed_out=_TIMED_OUT,
            done=_DONE,
            user_data=retry._token,
        )
        with core.lock:
            core.require_usable()
            core.check(_start(self._handle, spec, retry.id))
            core.enlist(retry)
        retry.future.add_done_callback(partial(_stop_if_cancelled, retry._token))
        deliver()
        future: FutureType = retry.future
        return future

    def __len__(self) -> int:
        """The number of retries in flight."""
        return int(_in_flight(self._handle))

    def __repr__(self) -> str:
        return f"<Retrier in_flight={len(self)}>"
