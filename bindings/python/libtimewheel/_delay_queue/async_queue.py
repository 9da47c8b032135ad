"""The durable delay queue, for asyncio."""

from __future__ import annotations

import asyncio
import builtins
import contextlib
import contextvars
import functools
import os
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from .._base.errors import ClosedError, ForkedError
from .._base.green import require_real_threads
from .._native.values import Moment, Seconds, require_callable
from .._patterns.backoff import Backoff
from .consumer import Consumer
from .core import Clock, deadline_after
from .handling import Handler, handle_async
from .message import Message, QueueStats
from .queue import DelayQueue, Flag, Item, State
from .values import Address, Id, Payload

_T = TypeVar("_T")

# Threads start only as calls overlap, and overlapping writes share a wait for the disk.
_MOST_THREADS = 32


class AsyncDelayQueue:
    """A ``DelayQueue`` whose methods are awaited. They run on threads of its own.

    It opens in the background, so ``async with`` or the first call raises any error of opening.
    A write that is cancelled may still take effect. Its ``len`` is ``await queue.length()``.
    """

    def __init__(
        self,
        address: Address,
        name: str = "default",
        *,
        clock: Clock | None = None,
        timeout: Seconds = 10,
        ca_file: Address | None = None,
        relaxed_sync: bool = False,
        allow_eviction: bool = False,
    ) -> None:
        require_real_threads("AsyncDelayQueue", "use DelayQueue", uses="queue")
        self._name, self._process, self._is_closed = name, os.getpid(), False
        self._threads = ThreadPoolExecutor(_MOST_THREADS, "tw-queue")
        self._waiting: Future[bool] | None = None
        # The claims whose messages neither their caller has got, nor a release.
        self._unreceived: set[Future[builtins.list[Message]]] = set()
        self._opening = self._threads.submit(
            DelayQueue,
            address,
            name,
            clock=clock,
            timeout=timeout,
            ca_file=ca_file,
            relaxed_sync=relaxed_sync,
            allow_eviction=allow_eviction,
        )

    async def put(
        self,
        id: Id,
        payload: Payload = b"",
        delay: Seconds | None = None,
        *,
        at: Moment | None = None,
        replace: bool = False,
    ) -> bool:
        """As ``DelayQueue.put``."""
        return await self._run(
            lambda q: q.put(id, payload, delay, at=at, replace=replace)
        )

    async def put_many(self, items: Iterable[Item], *, replace: bool = False) -> int:
        """As ``DelayQueue.put_many``."""
        rows = [*items]
        return await self._run(lambda q: q.put_many(rows, replace=replace))

    async def cancel(self, id: Id) -> bool:
        """As ``DelayQueue.cancel``."""
        return await self._run(lambda q: q.cancel(id))

    async def reschedule(
        self, id: Id, delay: Seconds | None = None, *, at: Moment | None = None
    ) -> bool:
        """As ``DelayQueue.reschedule``."""
        return await self._run(lambda q: q.reschedule(id, delay, at=at))

    async def claim(
        self, limit: int = 100, wait: Seconds | None = 0, lease: Seconds = 30
    ) -> builtins.list[Message]:
        """As ``DelayQueue.claim``. If it is cancelled, what it took is released."""
        deadline = deadline_after(wait)
        while True:
            taking = self._submit(lambda q: q.claim(limit, 0, lease))
            self._unreceived.add(taking)
            try:
                messages = await asyncio.wrap_future(taking)
            except Exception:
                self._receive(taking)
                raise
            except asyncio.CancelledError:
                # If it is closing, that does it.
                with contextlib.suppress(ClosedError):
                    self._submit(functools.partial(self._release_claim, taking))
                raise
            if not self._receive(taking) and messages:
                raise ClosedError("the queue is closed")
            if messages or not await self._something_due(deadline):
                return messages

    async def ack(self, message: Message) -> bool:
        """As ``DelayQueue.ack``."""
        return await self._run(lambda q: q.ack(message))

    async def ack_many(self, messages: Iterable[Message]) -> int:
        """As ``DelayQueue.ack_many``."""
        claimed = [*messages]
        return await self._run(lambda q: q.ack_many(claimed))

    async def nack(self, message: Message, delay: Seconds = 0) -> bool:
        """As ``DelayQueue.nack``."""
        return await self._run(lambda q: q.nack(message, delay))

    async def release(self, message: Message) -> bool:
        """As ``DelayQueue.release``."""
        return await self._run(lambda q: q.release(message))

    async def extend(self, message: Message, lease: Seconds = 30) -> bool:
        """As ``DelayQueue.extend``."""
        return await self._run(lambda q: q.extend(message, lease))

    async def dead_letter(self, message: Message) -> bool:
        """As ``DelayQueue.dead_letter``."""
        return await self._run(lambda q: q.dead_letter(message))

    async def requeue(self, id: Id, delay: Seconds = 0) -> bool:
        """As ``DelayQueue.requeue``."""
        return await self._run(lambda q: q.requeue(id, delay))

    async def list(
        self,
        state: State = "unclaimed",
        *,
        limit: int = 100,
        after: Message | None = None,
    ) -> builtins.list[Message]:
        """As ``DelayQueue.list``."""
        return await self._run(lambda q: q.list(state, limit=limit, after=after))

    async def dead_letters(
        self, *, limit: int = 100, after: Message | None = None
    ) -> builtins.list[Message]:
        """As ``DelayQueue.dead_letters``."""
        return await self.list("dead", limit=limit, after=after)

    async def consume(
        self,
        handler: Handler,
        backoff: Backoff | None = None,
        stop: Flag | None = None,
        *,
        lease: Seconds = 30,
    ) -> None:
        """As ``DelayQueue.consume``. The handler runs on the loop, and may be a coroutine function.

        If this is cancelled, the message in hand is released, and work that has not started never does.
        """
        require_callable(handler, "handler")
        consumer = await self._run(lambda q: Consumer(q._core, backoff, lease))
        # One thread, so that its close follows a step that was cancelled midway.
        thread, loop = ThreadPoolExecutor(1, "tw-consume"), asyncio.get_running_loop()
        try:
            with contextlib.suppress(ClosedError):
                while stop is None or not stop.is_set():
                    if message := await loop.run_in_executor(thread, consumer.next):
                        await handle_async(consumer, handler, message)
                        await asyncio.shield(
                            loop.run_in_executor(thread, consumer.report)
                        )
        finally:
            consumer.stop()
            closing = loop.run_in_executor(thread, consumer.close)
            thread.shutdown(wait=False)
            await asyncio.shield(closing)

    async def stats(self) -> QueueStats:
        """As ``DelayQueue.stats``."""
        return await self._run(DelayQueue.stats)

    async def length(self) -> int:
        """The messages not yet acknowledged, dead letters apart."""
        return await self._run(len)

    async def close(self) -> None:
        """As ``DelayQueue.close``. Calls already made finish first."""
        if not self._is_closed and self._process == os.getpid():
            self._is_closed = True
            await asyncio.shield(asyncio.to_thread(self._finish))

    async def __aenter__(self) -> AsyncDelayQueue:
        await self._run(lambda _: None)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def __repr__(self) -> str:
        return f"<AsyncDelayQueue {self._name!r}>"

    def _finish(self) -> None:
        self._threads.shutdown()
        if self._opening.exception() is None:
            with self._opening.result() as queue:
                for taking in self._unreceived.copy():
                    self._release_claim(taking, queue)

    def _receive(self, taking: Future[builtins.list[Message]]) -> bool:
        """True for just one of the threads that ask."""
        try:
            self._unreceived.remove(taking)
        except KeyError:
            return False
        return True

    def _release_claim(
        self, taking: Future[builtins.list[Message]], queue: DelayQueue
    ) -> None:
        if self._receive(taking) and not taking.cancelled() and not taking.exception():
            queue._core.give_back(taking.result())

    def _submit(self, work: Callable[[DelayQueue], _T]) -> Future[_T]:
        if self._process != os.getpid():
            raise ForkedError(
                "the queue was inherited through fork; open it again in the child"
            )
        if self._is_closed:
            raise ClosedError("the queue is closed")
        # The context tells a put that it comes from a handler.
        run = contextvars.copy_context().run
        return self._threads.submit(lambda: run(work, self._opening.result()))

    async def _run(self, work: Callable[[DelayQueue], _T]) -> _T:
        return await asyncio.wrap_future(self._submit(work))

    async def _something_due(self, deadline: float) -> bool:
        """All waiting claims share one thread, so that any number leave room for other calls."""
        while (left := deadline - time.monotonic()) > 0:
            if self._waiting is None or self._waiting.done():
                self._waiting = self._submit(_is_worth_a_claim)
            waiting = asyncio.wrap_future(self._waiting)
            done, _ = await asyncio.wait([waiting], timeout=min(left, 1))
            if done and waiting.result():
                return True
        return False


def _is_worth_a_claim(queue: DelayQueue) -> bool:
    try:
        return queue._core.wait_a_slice()
    except Exception:
        # Each claim then meets the error itself.
        return True
