"""One call of a handler or hook, followed through the futures that it returns."""

from __future__ import annotations

import asyncio
import inspect
import traceback
from collections.abc import Callable
from contextvars import ContextVar, copy_context
from types import CoroutineType
from typing import Any

from .._base.signals import call_user
from .._base.tasks import cancel_on_its_loop, is_future
from .._native.values import refuse_coroutine
from .message import Message

Handler = Callable[[Message], object]

_current: ContextVar[Job | None] = ContextVar("job", default=None)


def is_handling(id: bytes) -> bool:
    """Whether this code is part of the handler of a message with that id."""
    job = _current.get()
    return job is not None and job.message.id.encode() == id


def note_voiding(id: bytes) -> None:
    """A handler that voids its own claim, as by a replacing put, is not cancelled for it."""
    job = _current.get()
    if job is not None and is_handling(id):
        job.voids_itself = True


class Job:
    """``ended`` is called once, on any thread, with the failure if there was one."""

    def __init__(
        self,
        message: Message,
        loop: asyncio.AbstractEventLoop | None,
        ended: Callable[[Job, BaseException | None], None],
    ) -> None:
        self.message, self.loop, self.ended = message, loop, ended
        self.is_cancelled = self.voids_itself = self.needs_loop = self.is_on_thread = (
            False
        )
        # The future that it is waiting for.
        self.work: Any = None
        self.context = copy_context()
        self.context.run(_current.set, self)

    def call(self, handler: Handler) -> object:
        if self.is_cancelled:
            raise asyncio.CancelledError
        return self.context.run(call_user, handler, (self.message,))

    def follow(self, step: Callable[[], object]) -> None:
        """``step`` gives the handler's result, or that of the future before."""
        try:
            if (work := step()) is not None:
                if type(work) is not CoroutineType and is_future(work):
                    return self._wait_for(work)
                if self.loop and inspect.isawaitable(work):
                    return self._make_task(work, self.loop)
                refuse_coroutine(work)
        except BaseException as error:
            return self.ended(self, error)
        self.ended(self, None)

    def cancel(self) -> None:
        """What has not started never does. A thread that has started goes on."""
        self.is_cancelled, work = True, self.work
        if asyncio.isfuture(work):
            cancel_on_its_loop(work, spares_caller=False)
        elif work is not None:
            work.cancel()

    def require_running_loop(self) -> None:
        work = self.work
        if asyncio.isfuture(work) and not work.get_loop().is_running():
            raise TypeError("the handler returned a future whose loop is not running")

    def _make_task(self, awaitable: Any, loop: asyncio.AbstractEventLoop) -> None:
        def make() -> None:
            task = self.work = asyncio.ensure_future(awaitable, loop=loop)
            task.add_done_callback(self._go_on)
            if self.is_cancelled:
                task.cancel()

        self.needs_loop = True
        if asyncio._get_running_loop() is loop:
            self.context.run(make)
        else:
            loop.call_soon_threadsafe(make, context=self.context)

    def _go_on(self, work: Any) -> None:
        self.follow(work.result if not work.cancelled() else _cancelled)

    def _wait_for(self, work: Any) -> None:
        self.work, go_on = work, self._go_on
        if work.done():
            return go_on(work)
        if not asyncio.isfuture(work):
            work.add_done_callback(go_on)
        elif work.get_loop() is not asyncio._get_running_loop():
            self.require_running_loop()
            work.get_loop().call_soon_threadsafe(work.add_done_callback, go_on)
        elif self.loop is not None:
            work.add_done_callback(go_on)
        else:
            work.cancel()
            raise TypeError(
                "the handler returned a future of the loop that consume blocks; use AsyncDelayQueue"
            )
        if self.is_cancelled:
            self.cancel()


def _cancelled() -> None:
    raise asyncio.CancelledError


def is_interruption(error: BaseException | None) -> bool:
    """Whether the program is being stopped, through no fault of the message.

    A handler's own exit is not that: it ends each process that takes it, so its attempts must count.
    """
    if not isinstance(error, SystemExit):
        return (
            isinstance(error, KeyboardInterrupt)
            or type(error).__name__ == "GreenletExit"
        )
    # A signal's handler shows in a traceback as a function that was given its caller's frame.
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    for caller, callee in zip(frames, frames[1:]):
        names, rest, _, values = inspect.getargvalues(callee)
        given = [*map(values.get, names), values.get(rest or "")]
        given += given[-1] if isinstance(given[-1], tuple) else ()
        if any(argument is caller for argument in given):
            return True
    return False
