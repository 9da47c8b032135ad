"""Each contender's calls. The loops are in here, so that no adapter is timed per push."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterable
from contextlib import AbstractAsyncContextManager
from typing import Any, Protocol

Callback = Callable[[int], object]


class Timers(Protocol):
    @property
    def call_later(self) -> Callable[[float, Callback, int], Any]: ...

    @property
    def timeout(self) -> Callable[[float], AbstractAsyncContextManager[Any]]: ...

    def push_back(
        self, handles: list[Any], chosen: Iterable[int], delay: float, fn: Callback
    ) -> None: ...


class LoopTimers:
    """The running loop's own timers, which cannot be moved."""

    def __init__(self) -> None:
        self.call_later = asyncio.get_running_loop().call_later
        self.timeout = asyncio.timeout

    def push_back(
        self, handles: list[Any], chosen: Iterable[int], delay: float, fn: Callback
    ) -> None:
        call_later = self.call_later
        for index in chosen:
            handles[index].cancel()
            handles[index] = call_later(delay, fn, index)


class WheelTimers:
    def __init__(self) -> None:
        # Here, so that the peers run without it.
        from libtimewheel import AsyncScheduler

        scheduler = AsyncScheduler()
        self.call_later, self.timeout = scheduler.call_later, scheduler.timeout

    def push_back(
        self, handles: list[Any], chosen: Iterable[int], delay: float, fn: Callback
    ) -> None:
        for index in chosen:
            if not handles[index].reset(delay):
                raise SystemExit(f"timer {index} had ended before its push")
