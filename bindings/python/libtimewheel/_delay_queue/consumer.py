"""The steps of ``consume`` that the blocking and the asyncio class share."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Iterator
from ctypes import pointer

from .._base.errors import (
    ClosedError,
    Error,
    ForkedError,
    FullError,
    GiveUp,
    UnavailableError,
    UnknownOutcomeError,
)
from .._base.green import is_green, wait_for_event
from .._base.signals import shielded
from .._native.patterns import TW_OUTCOME_AGAIN, TW_OUTCOME_GIVE_UP, TW_OUTCOME_SUCCESS
from .._native.timers import Handle
from .._native.values import Seconds, nanoseconds
from .._patterns.backoff import Backoff
from .core import SLICE, QueueCore
from .log import log
from .message import Message, fetch, to_native
from .native import call, function, tw_queue_consumer_options


class Consumer:
    """Used by one thread at a time, except for ``stop``. Unlike the native loop, it returns between
    tries in an outage, so that its caller can see Ctrl-C, ``stop`` and a cancellation."""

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
        self._was_busy = self._is_stopped = False
        # The error that is being outlasted.
        self._outage: str | None = None
        self._taking = threading.Lock()
        self._wait_ended: threading.Event | None = None
        self._wait_error: BaseException | None = None
        core.call("consumer_new", options, self._handle)

    def next(self) -> Message | None:
        """Waits at most a slice."""
        if self._outcome is not None:
            self.report()
            return None
        # After one message there is often another, and a thread costs as much as a claim.
        was_busy, self._was_busy = self._was_busy, False
        # A greenlet can be interrupted while its native call goes on, and would lose the result.
        if was_busy and not is_green():
            with self._outlasting_outage():
                self._core.on_time()
                self._take()
        elif not self._has_wait_ended():
            return None
        return self._held[0] if self._held else None

    def conclude(self, error: BaseException | None) -> None:
        """Notes how the handler ended, for ``report`` or ``close``. It does not block."""
        if error is None:
            self._outcome = TW_OUTCOME_SUCCESS
            return
        [message] = self._held
        call("consumer_explain", self._handle, to_native(message), _reason(error))
        if isinstance(error, GiveUp):
            self._outcome = TW_OUTCOME_GIVE_UP
        else:
            self._outcome = TW_OUTCOME_AGAIN
            attempt, id = message.attempt, message.id
            log.error("attempt %d at %r failed", attempt, id, exc_info=error)

    def report(self) -> None:
        with self._outlasting_outage():
            self._settle()
            self._was_busy = True

    def stop(self) -> None:
        """Cuts short a claim that the store does not answer. It does not block."""
        self._is_stopped = True
        with contextlib.suppress(ForkedError):
            call("consumer_stop", self._handle)

    def close(self) -> None:
        """A message with no outcome is released. If that fails, it lapses."""
        self.stop()
        with self._taking:
            try:
                if self._held and (self._outcome is None or self._outage is None):
                    with contextlib.suppress(Error, OSError):
                        self._settle()
            finally:
                del self._handle

    def _settle(self) -> None:
        # A closed queue still takes it.
        with contextlib.suppress(ClosedError):
            self._core.on_time()
        message = to_native(self._held[0])
        if self._outcome is None:
            call("consumer_release", self._handle, message)
        else:
            call("consumer_report", self._handle, message, self._outcome)
        self._held, self._outcome = [], None

    @shielded
    def _take(self) -> None:
        with self._taking:
            if not self._is_stopped:
                self._held = fetch(
                    "consumer_next", self._handle, 0, undo="consumer_release"
                )

    def _has_wait_ended(self) -> bool:
        """The wait has a thread of its own, since a silent store keeps it for the whole timeout."""
        if self._wait_ended is None:
            ended = threading.Event()
            try:
                threading.Thread(
                    target=self._wait, args=[ended], name="tw-idle", daemon=True
                ).start()
            except RuntimeError:
                # Python 3.12.1 starts no thread once the main one has returned.
                self._wait_a_slice()
                return True
            self._wait_ended = ended
        if not wait_for_event(self._wait_ended, SLICE):
            return False
        self._wait_ended = None
        if self._wait_error is not None:
            raise self._wait_error
        return True

    def _wait(self, ended: threading.Event) -> None:
        try:
            while not self._held and not self._is_stopped:
                self._wait_a_slice()
        except BaseException as error:
            self._wait_error = error
        finally:
            ended.set()

    def _wait_a_slice(self) -> None:
        with self._outlasting_outage():
            if self._core.wait_a_slice():
                self._take()

    @contextlib.contextmanager
    def _outlasting_outage(self) -> Iterator[None]:
        try:
            yield
        except (UnavailableError, UnknownOutcomeError, FullError) as error:
            if self._outage != str(error) and not self._is_stopped:
                log.warning("consume goes on after an error: %s", error)
            self._outage = str(error)
            time.sleep(SLICE)
        else:
            self._outage = None


def _reason(error: BaseException) -> bytes:
    reason = type(error).__name__
    # Its `__str__` is the user's code.
    with contextlib.suppress(Exception):
        reason += f": {error}" if str(error) else ""
    return reason.replace("\0", "\\0").encode(errors="backslashreplace")
