"""Futures and tasks."""

from __future__ import annotations

import asyncio
import concurrent.futures
import sys
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary


class PromptFuture(asyncio.Future[Any]):
    """Acts on ``cancel`` at once. A done callback would wait for the loop, while an executor goes on."""

    def __init__(
        self, loop: asyncio.AbstractEventLoop, on_cancel: Callable[[], None]
    ) -> None:
        super().__init__(loop=loop)
        self._on_cancel = on_cancel

    def cancel(self, msg: object = None) -> bool:
        is_cancelled = super().cancel(msg)
        if is_cancelled:
            self._on_cancel()
        return is_cancelled


def is_future(value: object) -> bool:
    return isinstance(value, concurrent.futures.Future) or asyncio.isfuture(value)


def cancel_on_its_loop(future: asyncio.Future[Any], spares_caller: bool) -> None:
    loop = future.get_loop()
    if asyncio._get_running_loop() is not loop:
        if not loop.is_closed():
            loop.call_soon_threadsafe(future.cancel)
    elif not (spares_caller and future is asyncio.current_task(loop)):
        future.cancel()


# A block that cancels its own task counts, so that it swallows no cancellation from elsewhere.
if sys.version_info >= (3, 11):

    def cancelling(task: asyncio.Task[Any]) -> int:
        return task.cancelling()

    def cancel(task: asyncio.Task[Any]) -> None:
        task.cancel()

    def uncancel(task: asyncio.Task[Any]) -> int:
        return task.uncancel()

else:
    _cancels: WeakKeyDictionary[asyncio.Task[Any], int] = WeakKeyDictionary()

    def cancelling(task: asyncio.Task[Any]) -> int:
        return _cancels.get(task, 0)

    def cancel(task: asyncio.Task[Any]) -> None:
        _cancels[task] = cancelling(task) + 1
        task.cancel()

    def uncancel(task: asyncio.Task[Any]) -> int:
        _cancels[task] -= 1
        return _cancels[task]
