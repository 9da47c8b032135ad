"""Timers on an asyncio loop."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Callable
from contextvars import copy_context
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from ._errors import ClosedError, Error, TimedOut
from ._loop import LoopCore
from ._notices import deliver
from ._real_time import RealTime
from ._timer import Timer
from ._values import Seconds, nanoseconds, require_callable

Self = TypeVar("Self")

if sys.version_info < (3, 11):
    # Stands in for `Task.cancelling`, so that an inner timeout cannot swallow an outer one.
    _expiries: WeakKeyDictionary[asyncio.Task[Any], int] = WeakKeyDictionary()


def _wake(future: asyncio.Future[None]) -> None:
    if not future.done():
        future.set_result(None)


def _fail(future: asyncio.Future[None]) -> None:
    if not future.done():
        future.set_exception(ClosedError("the scheduler was closed during the sleep"))


def _expire(timeout: Timeout, task: asyncio.Task[Any]) -> None:
    timeout._has_expired = True
    if sys.version_info < (3, 11):
        _expiries[task] = _expiries.get(task, 0) + 1
    task.cancel()


class AsyncScheduler(RealTime[asyncio.Future[Any]]):
    """Timers on the running asyncio loop. Times are seconds or ``timedelta``.

    Callbacks run on the loop, in the ``contextvars`` of the call that set them, and their exceptions
    go to the loop's handler. A coroutine function's run lasts until its task ends, and delays no
    other timer. However many are due, the loop gets a turn after every 3 ms of callbacks. Deadlines
    round up to a multiple of ``tick``. Beyond ``max_pending``, new timers raise ``FullError``.

    A scheduler that is dropped goes on until its timers have ended.
    """

    _core: LoopCore

    def __init__(self, tick: Seconds = 0.001, max_pending: int | None = None) -> None:
        self._core = LoopCore(tick, max_pending)
        self._closing: set[object] = set()
        self._core.outlive(self)

    def timeout(self, delay: Seconds | None) -> Timeout:
        """For ``async with``: cancel the block after ``delay``, and raise ``TimeoutError``."""
        return Timeout._make(self, delay)

    async def sleep(self, delay: Seconds) -> None:
        """Like ``asyncio.sleep``. Raises ``ClosedError`` if the scheduler is closed meanwhile."""
        future = self._core.loop.create_future()
        timer = self.call_later(delay, _wake, future)
        try:
            await future
        finally:
            if future.cancelled():
                timer.cancel()

    async def join(self, timeout: Seconds | None = None) -> bool:
        """Wait until nothing is pending or running, sleeps and timeouts included.

        False if ``timeout`` ran out first."""
        core = self._core
        if core.is_inherited:
            core.require_usable()
        if await core.is_in_callback():
            raise Error(
                "join cannot be called from a callback, which it would wait for"
            )
        seconds = None if timeout is None else nanoseconds(timeout, "timeout") / 1e9
        try:
            await asyncio.wait_for(core.wait_until(core.is_idle), seconds)
        except asyncio.TimeoutError:
            return core.is_idle()
        return True

    def close(self) -> list[Timer]:
        """End the pending timers without running them, and return them. Running tasks go on.

        Sleeps raise ``ClosedError``, and timeouts no longer apply.
        """
        core, unfired = self._core, self._core.halt()
        deliver()
        for timer in unfired:
            if timer._fn is _wake and not core.loop.is_closed():
                core.loop.call_soon_threadsafe(_fail, *timer._args)
        return [
            timer
            for timer in unfired
            if timer._fn is not _wake and timer._fn is not _expire
        ]

    async def aclose(self) -> list[Timer]:
        """``close``, then wait for the coroutine callbacks that are running."""
        core, unfired = self._core, self.close()
        is_callback = await core.is_in_callback()
        # Callbacks that close at once must not wait for each other.
        spared = self._closing if is_callback else set()
        spared.add(asyncio.current_task())
        core.announce()
        await core.wait_until(lambda: spared.issuperset(core.tasks()))
        return unfired

    async def __aenter__(self: Self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def _new_timer(self, fn: Callable[..., object], args: tuple[Any, ...]) -> Timer:
        require_callable(fn, "fn")
        if self._core.loop.is_closed():
            raise ClosedError("the scheduler's event loop is closed")
        timer = Timer()
        timer._core, timer._fn, timer._args = self._core, fn, args
        # An empty context is not kept: one object fewer for the cache and the collector.
        timer._context = copy_context() or None
        timer._group, timer._may_repeat = None, False
        return timer


class Timeout:
    """What ``AsyncScheduler.timeout`` returns. It can be entered once."""

    __slots__ = (
        "_cancels_before",
        "_delay",
        "_has_expired",
        "_scheduler",
        "_task",
        "_timer",
    )

    _scheduler: AsyncScheduler
    _delay: Seconds
    _has_expired: bool
    _timer: Timer | None

    @classmethod
    def _make(cls, scheduler: AsyncScheduler, delay: Seconds | None) -> Timeout:
        self = cls()
        self._scheduler, self._delay = (
            scheduler,
            float("inf") if delay is None else delay,
        )
        self._has_expired, self._timer = False, None
        return self

    def reset(self, delay: Seconds) -> bool:
        """Give the block ``delay`` from now. False unless it is running and still in time."""
        return self._timer is not None and self._timer.reset(delay)

    @property
    def expired(self) -> bool:
        """Whether the time ran out."""
        return self._has_expired

    async def __aenter__(self) -> Timeout:
        task = asyncio.current_task()
        if task is None or self._timer is not None:
            raise Error("a timeout can be entered once, inside a task")
        self._task = task
        if sys.version_info >= (3, 11):
            self._cancels_before = task.cancelling()
        else:
            self._cancels_before = _expiries.get(task, 0)
        self._timer = self._scheduler.call_later(self._delay, _expire, self, task)
        return self

    async def __aexit__(
        self, kind: object, error: BaseException | None, _: object
    ) -> None:
        if self._timer is not None:
            self._timer.cancel()
        if not self._has_expired:
            return
        # A cancellation from elsewhere must stay one.
        if sys.version_info >= (3, 11):
            cancels = self._task.uncancel()
        else:
            cancels = _expiries[self._task] = _expiries[self._task] - 1
        if cancels > self._cancels_before:
            return
        if isinstance(error, asyncio.CancelledError):
            raise TimedOut from error

    def __repr__(self) -> str:
        if self._has_expired:
            return "<Timeout expired>"
        return f"<Timeout remaining={self._delay if self._timer is None else self._timer.remaining}>"
