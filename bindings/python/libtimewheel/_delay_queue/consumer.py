"""``consume``. The library claims, renews and records; this side starts what its events ask for."""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import inspect
import threading
from collections.abc import Callable
from ctypes import pointer
from functools import partial
from typing import Protocol, TypedDict

from .._base.errors import ClosedError, ForkedError, GiveUp, RetryAfter, Snooze
from .._base.green import wait_for_event
from .._base.signals import held, shielded
from .._native.patterns import TW_OUTCOME_AGAIN, TW_OUTCOME_GIVE_UP, TW_OUTCOME_SUCCESS
from .._native.timers import Handle
from .._native.values import Seconds, nanoseconds, require_callable, whole
from .._patterns.backoff import Backoff
from .core import SLICE, QueueCore
from .job import Handler, Job, is_interruption
from .log import log
from .message import Message, fetch_flagged, to_native
from .native import (
    TW_QUEUE_EVENT_DEAD,
    TW_QUEUE_EVENT_START,
    TW_QUEUE_EVENT_TIMED_OUT,
    TW_QUEUE_OUTCOME_RELEASE,
    TW_QUEUE_UNTIL_IDLE,
    call,
    function,
    tw_queue_consumer_options,
)
from .workers import Workers

Events = list[tuple[int, Message]]


class Flag(Protocol):
    def is_set(self) -> bool: ...


class Options(TypedDict, total=False):
    concurrency: int
    timeout: Seconds | None
    on_dead: Handler | None


class Consumer:
    def __init__(
        self,
        core: QueueCore,
        loop: asyncio.AbstractEventLoop | None,
        handler: Handler,
        backoff: Backoff | None,
        stop: Flag | None,
        until_idle: bool,
        lease: Seconds,
        /,
        *,
        concurrency: int = 1,
        timeout: Seconds | None = None,
        on_dead: Handler | None = None,
    ) -> None:
        require_callable(handler, "handler", loop is not None)
        if on_dead is not None:
            require_callable(on_dead, "on_dead", loop is not None)
        # To C, 0 means the default. This way C refuses it, with the reason.
        options = tw_queue_consumer_options(
            flags=TW_QUEUE_UNTIL_IDLE if until_idle else 0,
            lease=nanoseconds(lease, "lease") or -1,
            concurrency=max(0, min(whole(concurrency, "concurrency"), 2**31)) or -1,
            timeout=0 if timeout is None else nanoseconds(timeout, "timeout") or -1,
        )
        if isinstance(backoff, Backoff):
            options.backoff = pointer(backoff._native)
        elif backoff is not None:
            raise TypeError(f"backoff must be a Backoff, not {type(backoff).__name__}")
        self.core, self.loop, self.stop_flag = core, loop, stop
        self.handler, self.on_dead, self.concurrency = handler, on_dead, concurrency
        self.handle = Handle(function("consumer_free"))
        # Apart, so that slow hooks keep no claimed message waiting.
        self.workers, self.hook_workers = map(self.workers_for, (handler, on_dead))
        self.jobs: dict[tuple[str, int], Job] = {}
        self.hooks: set[Job] = set()
        self.hook_ended = threading.Event()
        self.started, self.is_cut_short = 0, False
        # A handler's exit or interruption, which ``consume`` raises once the others have ended.
        self.fatal: BaseException | None = None
        core.call("consumer_new", options, self.handle)

    def workers_for(self, handler: Handler | None) -> Workers | None:
        """None if it runs where it is started."""
        if self.loop is None:
            return Workers() if self.concurrency > 1 else None
        parts = handler, type(handler).__call__
        return None if any(map(inspect.iscoroutinefunction, parts)) else Workers()

    def run(self) -> int:
        try:
            while self.step():
                pass
        except BaseException:
            self.cut_short()
            with contextlib.suppress(Exception):
                while self.step():
                    pass
            raise
        finally:
            self.close()
        return self.result()

    @shielded
    def step(self) -> bool:
        events = self.poll()
        if events is not None:
            self.dispatch(events)
        return events is not None

    async def run_on_loop(self, loop: asyncio.AbstractEventLoop) -> int:
        # One thread, so that its close follows a poll that was cancelled midway.
        thread = concurrent.futures.ThreadPoolExecutor(1, "tw-consume")
        polling = loop.run_in_executor(thread, self.poll)

        async def drive() -> None:
            nonlocal polling
            while (events := await asyncio.shield(polling)) is not None:
                try:
                    self.dispatch(events)
                finally:
                    polling = loop.run_in_executor(thread, self.poll)

        try:
            await drive()
        except (Exception, asyncio.CancelledError):
            self.cut_short()
            if polling.done() and polling.exception():
                polling = loop.run_in_executor(thread, self.poll)
            with contextlib.suppress(Exception):
                await drive()
            raise
        finally:
            thread.submit(self.close_without_loop)
            thread.shutdown(wait=False)
        return self.result()

    def poll(self) -> Events | None:
        """Waits at most a slice. None once it has all ended."""
        if self.is_stopping():
            self.tell("stop")
        if self.is_cut_short and not self.jobs:
            # The interruption may have lost the events of a poll.
            self.tell("release_all")
        self.read_clock()
        try:
            return fetch_flagged("consumer_poll", self.handle, int(SLICE * 1e9))
        except ClosedError:
            self.hook_ended.clear()
            if not self.hooks:
                return None
        wait_for_event(self.hook_ended, SLICE)
        return []

    def dispatch(self, events: Events) -> None:
        for kind, message in events:
            if kind == TW_QUEUE_EVENT_START:
                self.start_handler(message)
            elif kind == TW_QUEUE_EVENT_DEAD:
                if self.on_dead is not None:
                    self.hooks.add(hook := Job(message, self.loop, self.end_hook))
                    self.start(hook, self.on_dead, self.hook_workers, len(self.hooks))
            elif job := self.jobs.get(_key(message)):
                if kind == TW_QUEUE_EVENT_TIMED_OUT or not job.voids_itself:
                    job.cancel()
        if not events:
            for job in self.unfinished():
                try:
                    job.require_running_loop()
                except TypeError as error:
                    job.ended(job, error)

    def start_handler(self, message: Message) -> None:
        # A signal that is held back would otherwise wait for the whole handler.
        if self.is_stopping() or held:
            return self.tell("finish", to_native(message), TW_QUEUE_OUTCOME_RELEASE)
        job = self.jobs[_key(message)] = Job(message, self.loop, self.end_handler)
        self.started += 1
        self.start(job, self.handler, self.workers, len(self.jobs))

    def start(
        self, job: Job, handler: Handler, workers: Workers | None, jobs: int
    ) -> None:
        step: Callable[[], object] = partial(job.call, handler)
        if workers is not None:
            if workers.count < min(self.concurrency, jobs):
                workers.add()
            job.is_on_thread = True
            workers.submit(partial(job.follow, step))
        else:
            job.follow(step)

    def end_handler(self, job: Job, error: BaseException | None) -> None:
        message, outcome = job.message, TW_OUTCOME_SUCCESS
        if (key := _key(message)) not in self.jobs:
            return
        if error is not None:
            is_cut_short = job.is_cancelled and isinstance(
                error, asyncio.CancelledError
            )
            if is_cut_short or is_interruption(error):
                outcome = TW_QUEUE_OUTCOME_RELEASE
            else:
                outcome = self.explain(message, error)
            self.note_fatal(job, error)
        if self.core.clock is not None:
            with contextlib.suppress(Exception):
                self.read_clock()
        # It fails only after a close or a fork, which leave nothing to record.
        function("consumer_finish")(self.handle, to_native(message), outcome)
        self.jobs.pop(key, None)

    def explain(self, message: Message, error: BaseException) -> int:
        native = to_native(message)
        if isinstance(error, (RetryAfter, Snooze)):
            verb = "snooze" if isinstance(error, Snooze) else "retry_after"
            try:
                self.tell(verb, native, nanoseconds(error.delay, "delay"))
                if isinstance(error, Snooze):
                    return TW_OUTCOME_AGAIN
            except (TypeError, ValueError) as refusal:
                error = refusal
        self.tell("explain", native, _reason(error))
        if isinstance(error, GiveUp):
            return TW_OUTCOME_GIVE_UP
        log.error(
            "attempt %d at %r failed", message.attempt, message.id, exc_info=error
        )
        return TW_OUTCOME_AGAIN

    def end_hook(self, job: Job, error: BaseException | None) -> None:
        if isinstance(error, Exception):
            log.error("on_dead raised for %r", job.message.id, exc_info=error)
        self.note_fatal(job, error)
        self.hooks.discard(job)
        self.hook_ended.set()

    def note_fatal(self, job: Job, error: BaseException | None) -> None:
        is_ordinary = isinstance(error, (Exception, asyncio.CancelledError, type(None)))
        is_exit = isinstance(error, (SystemExit, KeyboardInterrupt))
        # From a task, an exit has come out of the loop already.
        if not is_ordinary and not (is_exit and asyncio.isfuture(job.work)):
            self.fatal = self.fatal or error

    @shielded
    def cut_short(self) -> None:
        self.is_cut_short = True
        self.tell("stop")
        for job in self.unfinished():
            if job.work is None and not job.is_on_thread:
                # The interruption came before it had begun, or after it had ended.
                job.is_cancelled = True
                job.ended(job, asyncio.CancelledError())
            else:
                job.cancel()

    def unfinished(self) -> list[Job]:
        """From copies, since jobs end on other threads."""
        return [*self.jobs.copy().values(), *self.hooks.copy()]

    def is_stopping(self) -> bool:
        flag = self.stop_flag
        return bool(
            self.is_cut_short or self.fatal or flag is not None and flag.is_set()
        )

    def read_clock(self) -> None:
        # A closed queue still takes the outcomes.
        with contextlib.suppress(ClosedError):
            self.core.on_time()

    def tell(self, verb: str, *arguments: object) -> None:
        with contextlib.suppress(ForkedError):
            call(f"consumer_{verb}", self.handle, *arguments)

    def close_without_loop(self) -> None:
        """A second cancellation, such as anyio makes, leaves nobody on the loop to see the jobs out."""
        try:
            while self.is_cut_short and self.poll() is not None:
                for job in self.unfinished():
                    if job.needs_loop:
                        job.ended(job, asyncio.CancelledError())
        finally:
            self.close()

    @shielded
    def close(self) -> None:
        """A job that is still running has been abandoned, and its claim is left to lapse."""
        self.jobs.clear()
        for workers in filter(None, (self.workers, self.hook_workers)):
            workers.close()
        self.handle = Handle()

    def result(self) -> int:
        if self.fatal is not None:
            raise self.fatal
        return self.started


def _key(message: Message) -> tuple[str, int]:
    return message.id, message._token


def _reason(error: BaseException) -> bytes:
    reason = type(error).__name__
    # Its `__str__` is the user's code.
    with contextlib.suppress(Exception):
        reason += f": {error}" if str(error) else ""
    return reason.replace("\0", "\\0").encode(errors="backslashreplace")
