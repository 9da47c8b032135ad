"""Calling the user's hooks."""

from __future__ import annotations

import asyncio
import concurrent.futures
import inspect
import threading
from collections.abc import Callable
from typing import Any

from ._scheduler_core import SchedulerCore

# Long enough for a hook that was about to begin to have done so. A longer wait could be a deadlock.
_SECONDS_TO_WAIT = 0.5

Outcome = Callable[[Any, "BaseException | None"], None]


class Hook:
    """A user's function, with the context of the call that gave it."""

    def __init__(self, core: SchedulerCore, fn: Any, name: str) -> None:
        core.require_hook(fn, name)
        self.core, self.fn, self.context = core, fn, core.capture_context()

    def run(self, fn: Callable[..., Any], *args: Any) -> Any:
        return fn(*args) if self.context is None else self.context.copy().run(fn, *args)

    def call(
        self, then: Outcome, *args: Any, gate: Gate | None = None
    ) -> asyncio.Task[Any] | None:
        """``then`` gets the result or the exception, even of a future. Returns a coroutine's task."""
        task = None
        try:
            result = self.run(self.fn, *args)
            if inspect.isawaitable(result) and not asyncio.isfuture(result):
                result = task = self.run(
                    self.core.spawn, result, lambda: gate is None or gate.is_open
                )
        except BaseException as error:
            then(None, error)
            return None
        if is_future(result):
            result.add_done_callback(lambda future: _pass_on(future, then))
        else:
            then(result, None)
        return task

    def tell(self, *args: Any, gate: Gate | None = None) -> None:
        """For a hook whose result nobody wants."""
        self.call(self._report_error, *args, gate=gate)

    def _report_error(self, _: object, error: BaseException | None) -> None:
        if error is not None and not isinstance(
            error, concurrent.futures.CancelledError
        ):
            self.core.hook_failed(error)


def is_future(value: object) -> bool:
    return isinstance(value, concurrent.futures.Future) or asyncio.isfuture(value)


def cancel_hook(task: asyncio.Task[Any]) -> None:
    """A hook that ends its own pattern may finish."""
    if task is not asyncio.current_task(task.get_loop()):
        task.cancel()


def _pass_on(future: Any, then: Outcome) -> None:
    error = (
        concurrent.futures.CancelledError()
        if future.cancelled()
        else future.exception()
    )
    then(future.result() if error is None else None, error)


class Gate:
    """Sees to it that no hook begins after ``shut`` has returned."""

    def __init__(self) -> None:
        self.lock, self.is_open = threading.RLock(), True

    def shut(self) -> None:
        self.is_open = False
        if self.lock.acquire(timeout=_SECONDS_TO_WAIT):
            self.lock.release()
