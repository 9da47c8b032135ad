"""Running a queue's handler, and awaiting the work that it returns."""

from __future__ import annotations

import asyncio
import contextlib
import inspect
import threading
import traceback
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from .._base.green import wait_for_event
from .._base.tasks import PromptFuture, cancel_on_its_loop, is_future
from .._native.values import refuse_coroutine, refuse_generator
from .consumer import Consumer
from .core import SLICE
from .message import Message

Handler = Callable[[Message], object]

# The id of the message whose handler this code is part of.
handled_id: ContextVar[bytes | None] = ContextVar("handled_id", default=None)


def handle(consumer: Consumer, handler: Handler, message: Message) -> None:
    """Concludes the message, unless the program is being stopped."""
    work: Any = None
    failure: BaseException | None = None
    outer = handled_id.set(message.id.encode())
    try:
        work = handler(message)
        while is_future(work):
            ended = threading.Event()
            _when_done(work, ended.set, can_share_loop=False)
            while not wait_for_event(ended, SLICE):
                _require_running_loop(work)
            work, failure = _result_of(work)
        refuse_coroutine(work)
    except Exception as error:
        _withdraw(work)
        failure = error
    except BaseException as error:
        _withdraw(work)
        if _is_own_exit(error):
            consumer.conclude(error)
        raise
    finally:
        handled_id.reset(outer)
    consumer.conclude(failure)


async def handle_async(consumer: Consumer, handler: Handler, message: Message) -> None:
    """As ``handle``."""
    work: Any = None
    failure: BaseException | None = None
    outer = handled_id.set(message.id.encode())
    try:
        work = handler(message)
        while is_future(work) or inspect.isawaitable(work):
            if not is_future(work):
                # In a task of its own, to tell its cancellation from that of `consume`.
                work = asyncio.ensure_future(work)
            await _end_of(work)
            work, failure = _result_of(work)
        refuse_generator(work)
    except Exception as error:
        _withdraw(work)
        failure = error
    except BaseException as error:
        _withdraw(work)
        # A task's exit ends the loop, and reaches this one as a cancellation.
        cause = _result_of(work)[1] if is_future(work) and work.done() else error
        if _is_own_exit(cause):
            consumer.conclude(cause)
        raise
    finally:
        # A task that is abandoned ends in the context of the garbage collector.
        with contextlib.suppress(ValueError):
            handled_id.reset(outer)
    # Ctrl-C can strike in the task, whose loop may then be run again.
    if isinstance(failure, KeyboardInterrupt) or _is_exit_by_signal(failure):
        raise asyncio.CancelledError
    consumer.conclude(failure)


async def _end_of(work: Any) -> None:
    loop = asyncio.get_running_loop()
    ended = PromptFuture(loop, lambda: _withdraw(work))

    def end() -> None:
        if not ended.done():
            ended.set_result(None)

    def end_from_any_thread() -> None:
        # The loop may have closed.
        with contextlib.suppress(RuntimeError):
            loop.call_soon_threadsafe(end)

    is_local = asyncio.isfuture(work) and work.get_loop() is loop
    _when_done(work, end if is_local else end_from_any_thread, can_share_loop=True)
    try:
        await ended
    except asyncio.CancelledError:
        if is_local:
            await asyncio.wait([work])
        raise


def _when_done(work: Any, then: Callable[[], None], can_share_loop: bool) -> None:
    if work.done():
        then()
    elif not asyncio.isfuture(work):
        work.add_done_callback(lambda _: then())
    elif work.get_loop() is asyncio._get_running_loop() and not can_share_loop:
        raise TypeError(
            "the handler returned a future of the loop that consume blocks; use AsyncDelayQueue"
        )
    else:
        _require_running_loop(work)
        work.get_loop().call_soon_threadsafe(work.add_done_callback, lambda _: then())


def _require_running_loop(work: Any) -> None:
    if asyncio.isfuture(work) and not work.get_loop().is_running():
        raise TypeError("the handler returned a future whose loop is not running")


def _result_of(future: Any) -> tuple[Any, BaseException | None]:
    error = asyncio.CancelledError() if future.cancelled() else future.exception()
    return future.result() if error is None else None, error


def _withdraw(work: Any) -> None:
    """Sees to it that what has not started never does."""
    while is_future(work) and work.done():
        work, _ = _result_of(work)
    if asyncio.isfuture(work):
        cancel_on_its_loop(work, spares_caller=False)
    elif is_future(work):
        work.cancel()


def _is_own_exit(error: BaseException | None) -> bool:
    """Such a message ends each process that takes it, so its attempts must count."""
    return isinstance(error, SystemExit) and not _is_exit_by_signal(error)


def _is_exit_by_signal(error: BaseException | None) -> bool:
    """A signal's handler shows in a traceback as a function that was given its caller's frame."""
    if not isinstance(error, SystemExit):
        return False
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    for caller, callee in zip(frames, frames[1:]):
        names, rest, _, values = inspect.getargvalues(callee)
        given = [*map(values.get, names), values.get(rest or "")]
        given += given[-1] if isinstance(given[-1], tuple) else ()
        if any(argument is caller for argument in given):
            return True
    return False
