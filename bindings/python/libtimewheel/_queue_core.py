"""The native queue, and the steps that the blocking and the asyncio class share."""

from __future__ import annotations

import contextlib
import logging
import math
import time
from collections.abc import Callable, Iterable, Iterator
from ctypes import pointer
from typing import Any

from ._backoff import Backoff
from ._errors import ClosedError, Error, GiveUp, UnavailableError, UnknownOutcomeError
from ._message import Message, fetch, to_native
from ._native import Handle
from ._native_patterns import TW_OUTCOME_AGAIN, TW_OUTCOME_GIVE_UP
from ._native_queue import call, function, tw_queue_consumer_options
from ._queue_values import unix_time
from ._values import Moment, Seconds, nanoseconds, wait_seconds

Clock = Callable[[], Moment]

# A native wait is cut into these, to notice Ctrl-C, `stop` and the clock. They cost the store nothing.
SLICE = 0.05

log = logging.getLogger("libtimewheel")


def deadline_after(wait: Seconds | None) -> float:
    return time.monotonic() + wait_seconds(wait, "wait")


class QueueCore:
    def __init__(self, clock: Clock | None) -> None:
        self.handle = Handle(function("free"))
        self.clock = clock

    def on_time(self) -> Handle:
        """The handle, with its manual clock brought up to date."""
        if self.clock is not None:
            call("set_time", self.handle, unix_time(self.clock(), "the clock's time"))
        return self.handle

    def call(self, verb: str, *arguments: Any) -> bool:
        return call(verb, self.on_time(), *arguments)

    def claim_now(self, limit: int, lease: int) -> list[Message]:
        return fetch("claim", self.on_time(), limit, 0, lease)

    def wait_a_slice(self, deadline: float = math.inf) -> bool:
        span = min(deadline - time.monotonic(), SLICE)
        return self.call("wait", nanoseconds(span, "wait"))

    def give_back(self, messages: Iterable[Message]) -> None:
        """Ends the leases of messages that will not be handled. If that fails, they lapse."""
        with contextlib.suppress(Error, OSError):
            for message in messages:
                self.call("extend", to_native(message), 1)


class Consumer:
    """Used by one thread at a time. Unlike the native loop, it returns between tries in an outage,
    so that its caller can see Ctrl-C, ``stop`` and a cancellation."""

    def __init__(
        self, core: QueueCore, backoff: Backoff | None, lease: Seconds
    ) -> None:
        # To C, 0 means the default. This way C refuses it, with the reason.
        options = tw_queue_consumer_options(lease=nanoseconds(lease, "lease") or -1)
        if isinstance(backoff, Backoff):
            options.backoff = pointer(backoff._native)
        elif backoff is not None:
            raise TypeError(f"backoff must be a Backoff, not {type(backoff).__name__}")
        self._core, self._handle = core, Handle(function("consumer_free"))
        self._held: list[Message] = []
        self._outcome: int | None = None
        self._was_busy = False
        core.call("consumer_new", options, self._handle)

    def next(self) -> Message | None:
        """Waits at most a slice."""
        self._repeat_report()
        if self._outcome is not None:
            return None
        # After one message there is often another, and a look costs as much as a claim.
        was_busy, self._was_busy = self._was_busy, False
        with self._outlasting_outage():
            if was_busy or self._core.wait_a_slice():
                self._held = fetch("consumer_next", self._handle, 0)
        return self._held[0] if self._held else None

    def report(self, outcome: int) -> None:
        self._outcome, self._was_busy = outcome, True
        self._repeat_report()

    def _repeat_report(self) -> None:
        if self._outcome is None:
            return
        # A closed queue still takes the report.
        with contextlib.suppress(ClosedError):
            self._core.on_time()
        with self._outlasting_outage():
            call(
                "consumer_report", self._handle, to_native(self._held[0]), self._outcome
            )
            self._held, self._outcome = [], None

    def close(self) -> None:
        # Freed first, or it could extend the lease again.
        del self._handle
        if self._outcome is None:
            self._core.give_back(self._held)

    @contextlib.contextmanager
    def _outlasting_outage(self) -> Iterator[None]:
        try:
            yield
        except (UnavailableError, UnknownOutcomeError) as error:
            log.warning("consume goes on after an error: %s", error)
            time.sleep(SLICE)


def outcome_of(error: BaseException, message: Message) -> int:
    if isinstance(error, GiveUp):
        return TW_OUTCOME_GIVE_UP
    log.error("attempt %d at %r failed", message.attempt, message.id, exc_info=error)
    return TW_OUTCOME_AGAIN
