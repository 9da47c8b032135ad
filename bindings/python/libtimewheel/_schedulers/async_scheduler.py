"""Timers on an asyncio loop."""

from __future__ import annotations

import asyncio
import math
from typing import Any, TypeVar

from .._base.errors import ClosedError, Error
from .._base.signals import shielded
from .._driving.loop import LoopCore
from .._driving.manual_clock import each_deadline, one_jump
from .._driving.notices import deliver
from .._native.values import Seconds, nanoseconds, wait_seconds
from .._timers.lag import OnLag, lag_of
from .._timers.timer import Timer
from .real_time import RealTime
from .timeout import Timeout

Self = TypeVar("Self")


def _wake(future: asyncio.Future[None]) -> None:
    if not future.done():
        future.set_result(None)


def _fail(future: asyncio.Future[None]) -> None:
    if not future.done():
        future.set_exception(ClosedError("the scheduler was closed during the sleep"))


class AsyncScheduler(RealTime[asyncio.Future[Any]]):
    """Timers on the running asyncio loop. Times are seconds or ``timedelta``.

    Callbacks run on the loop, in the ``contextvars`` of the call that set them, and their exceptions
    go to the loop's handler. A coroutine function's run lasts until its task ends, and delays no
    other timer. However many are due, the loop gets a turn after every 3 ms of callbacks. Deadlines
    round up to a multiple of ``tick``. Beyond ``max_pending``, new timers raise ``FullError``.

    ``on_lag(timer, late, took)`` is told of each run that started ``late`` seconds or more after its
    deadline, or whose callback took ``slow`` seconds or more.

    With ``manual_clock``, time starts at 0 and moves by ``advance`` and ``jump``.

    A scheduler that is dropped goes on until its timers have ended.
    """

    _core: LoopCore

    def __init__(
        self,
        tick: Seconds = 0.001,
        max_pending: int | None = None,
        *,
        manual_clock: bool = False,
        on_lag: OnLag | None = None,
        late: Seconds | None = None,
        slow: Seconds | None = None,
    ) -> None:
        lag = lag_of(on_lag, late, slow, nanoseconds)
        self._core = LoopCore(tick, max_pending, bool(manual_clock))
        self._core.lag = lag
        self._closing: set[object] = set()
        self._core.outlive(self)

    def timeout(self, delay: Seconds | None) -> Timeout:
        """For ``async with``: cancel the block after ``delay``, and raise ``TimeoutError``."""
        timeout = Timeout()
        timeout._scheduler, timeout._delay = self, math.inf if delay is None else delay
        timeout._has_expired = timeout._is_counting = False
        timeout._timer = timeout._loop_timer = None
        return timeout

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
        seconds = None if timeout is None else wait_seconds(timeout, "timeout")
        try:
            await asyncio.wait_for(core.await_until(core.is_idle), seconds)
        except asyncio.TimeoutError:
            return core.is_idle()
        return True

    async def advance(self, seconds: Seconds) -> int:
        """Manual clock: let time pass, stopping at each deadline. Returns the number of runs.

        At the start and at each stop, the other tasks go on until they wait. One that never does,
        as in a loop round ``asyncio.sleep(0)``, makes it raise ``Error``.
        """
        return await self._core.move_clock(each_deadline(self._core, seconds))

    async def jump(self, seconds: Seconds) -> int:
        """Manual clock: stall for that long, then run one pass. Returns the number of runs."""
        return await self._core.move_clock(one_jump(self._core, seconds))

    @shielded
    def close(self) -> list[Timer]:
        """End the pending timers without running them, and return them. Running tasks go on.

        Sleeps raise ``ClosedError``, and a timeout that has been entered still applies. On a manual
        clock it expires at once.
        """
        core, unfired = self._core, self._core.halt()
        deliver()
        returned = []
        for timer in unfired:
            if timer._fn is _wake:
                core.soon(_fail, *timer._args)
            elif timer._fn is Timeout._expire:
                core.soon(Timeout._go_on_without_scheduler, *timer._args)
            else:
                returned.append(timer)
        return returned

    async def aclose(self) -> list[Timer]:
        """``close``, then wait for the coroutine callbacks that are running."""
        core, unfired = self._core, self.close()
        is_callback = await core.is_in_callback()
        # Callbacks that close at once must not wait for each other.
        spared = self._closing if is_callback else set()
        spared.add(asyncio.current_task())
        core.announce()
        await core.await_until(lambda: spared.issuperset(core.tasks()))
        return unfired

    async def __aenter__(self: Self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
