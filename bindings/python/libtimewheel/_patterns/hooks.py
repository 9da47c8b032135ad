"""Calling the user's hooks."""

from __future__ import annotations

import asyncio
import concurrent.futures
import inspect
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from .._base.signals import call_user, shielded
from .._base.tasks import cancel_on_its_loop, is_future
from .._base.waiting import anywhere, waiting_threads
from .._driving.core import SchedulerCore
from .._driving.notices import Listener
from .._native.values import refuse_generator

Outcome = Callable[[Any, "BaseException | None"], None]


def _always() -> bool:
    return True


class Pattern(Listener):
    _core: SchedulerCore


class Hook:
    """A user's function, with the context of the call that gave it."""

    def __init__(self, core: SchedulerCore, fn: Any, name: str) -> None:
        core.require_hook(fn, name)
        self.core, self.fn, self.context = core, fn, core.capture_context()

    def run(self, fn: Callable[..., Any], *args: Any) -> Any:
        return fn(*args) if self.context is None else self.context.copy().run(fn, *args)

    def ask(self, *args: Any) -> Any:
        return self.run(call_user, self.fn, args)

    def call(
        self, then: Outcome, *args: Any, is_wanted: Callable[[], bool] = _always
    ) -> Any:
        """``then`` gets the result or the exception, even of a future or a task, which is returned."""
        try:
            result = self.ask(*args)
            if inspect.isawaitable(result) and not asyncio.isfuture(result):
                result = self.run(self.core.spawn, result, is_wanted)
        except BaseException as error:
            then(None, error)
            return None
        if not is_future(result):
            then(result, None)
            return None
        result.add_done_callback(partial(_pass_on, then=then))
        return result

    def tell(self, *args: Any, is_wanted: Callable[[], bool] = _always) -> None:
        """For a hook whose result nobody wants."""
        self.call(self._report_error, *args, is_wanted=is_wanted)

    def _report_error(self, result: object, error: BaseException | None) -> None:
        try:
            refuse_generator(result)
        except TypeError as refusal:
            error = refusal
        if error is not None and not isinstance(
            error, concurrent.futures.CancelledError
        ):
            self.core.hook_failed(error)


@shielded
def _pass_on(future: Any, then: Outcome) -> None:
    error = (
        concurrent.futures.CancelledError()
        if future.cancelled()
        else future.exception()
    )
    then(future.result() if error is None else None, error)


class Gate:
    """Sees to it that no hook begins after ``shut`` has returned, nor the work that one returned."""

    def __init__(self) -> None:
        self.is_open = True
        # The threads that have come in, and may be about to begin a hook.
        self._threads: list[int] = []
        self._work: Any = None
        # Whether a task that ends its own pattern may finish.
        self.spares_caller = True

    def __enter__(self) -> None:
        self._threads.append(threading.get_ident())

    def __exit__(self, *_: object) -> None:
        self._threads.remove(threading.get_ident())
        if not self.is_open:
            anywhere.announce()

    def call(
        self, hook: Hook, then: Outcome, is_awaited: Callable[[], bool], *args: Any
    ) -> None:
        """As ``Hook.call``, if the outcome still ``is_awaited`` when the hook or its task begins."""

        def pass_on(result: object, error: BaseException | None) -> None:
            if self.is_open or not isinstance(error, concurrent.futures.CancelledError):
                then(result, error)

        with self:
            if self.is_open and hook.core.closed_at is None and is_awaited():
                self._work = hook.call(pass_on, *args, is_wanted=is_awaited)
        # The pattern ended during the call. A hook's own task has then either ended it, in an eager
        # first step, or will find that it is not awaited.
        is_spared = self.spares_caller and self._work in hook.core.activities
        if not self.is_open and not is_spared:
            self.withdraw()

    def withdraw(self) -> None:
        """Cancel what the last hook returned."""
        work, self._work = self._work, None
        if work is None or work.done():
            return
        if asyncio.isfuture(work):
            cancel_on_its_loop(work, self.spares_caller)
        else:
            work.cancel()

    def shut(self, waits: bool = True) -> None:
        self.is_open = False
        try:
            if waits and self._threads:
                anywhere.wait_until(self._is_passed)
        finally:
            self.withdraw()

    def _is_passed(self) -> bool:
        """A hook that waits in this package has begun, and may be waiting for this thread."""
        return {threading.get_ident(), *waiting_threads()}.issuperset(
            self._threads.copy()
        )
