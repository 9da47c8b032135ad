"""The durable delay queue, with blocking calls."""

from __future__ import annotations

import builtins
import contextlib
import os
import time
from collections.abc import Iterable
from ctypes import c_size_t, c_uint64, pointer, sizeof
from datetime import datetime
from typing import Any, Literal, Protocol, Union

from .._base.errors import ClosedError, ForkedError
from .._native.timers import TW_ABSOLUTE, TW_MANUAL_CLOCK
from .._native.values import (
    Moment,
    Seconds,
    from_nanoseconds,
    nanoseconds,
    require_callable,
    require_plain_function,
    wait_nanoseconds,
)
from .._patterns.backoff import Backoff
from .consumer import Consumer
from .core import Clock, QueueCore, deadline_after
from .handling import Handler, handle, handled_id
from .log import CONTEXT, HOOK
from .message import Message, QueueStats, fetch, to_native
from .native import (
    TW_QUEUE_ALLOW_EVICTION,
    TW_QUEUE_CLAIMED,
    TW_QUEUE_DEAD,
    TW_QUEUE_FROM_HANDLER,
    TW_QUEUE_RELAXED_SYNC,
    TW_QUEUE_REPLACE,
    TW_QUEUE_UNCLAIMED,
    MessagePointer,
    call,
    tw_queue_item,
    tw_queue_options,
    tw_queue_statistics,
)
from .values import (
    Address,
    Id,
    Payload,
    batch_limit,
    id_bytes,
    payload_bytes,
    text,
    unix_time,
    when,
    without_nul,
)

Item = tuple[Id, Payload, Union[Seconds, datetime]]
State = Literal["unclaimed", "claimed", "dead"]

_STATES = {
    "unclaimed": TW_QUEUE_UNCLAIMED,
    "claimed": TW_QUEUE_CLAIMED,
    "dead": TW_QUEUE_DEAD,
}


class Flag(Protocol):
    def is_set(self) -> bool: ...


def _id(id: Id) -> tuple[bytes, int]:
    encoded = id_bytes(id)
    return encoded, len(encoded)


def _origin(id: bytes) -> int:
    return TW_QUEUE_FROM_HANDLER if id == handled_id.get() else 0


def _item(id: Id, payload: Payload, due: Seconds | datetime, flags: int) -> Any:
    if isinstance(due, datetime):
        time, kind = unix_time(due, "its time"), TW_ABSOLUTE
    else:
        time, kind = nanoseconds(due, "delay"), 0
    key, body = id_bytes(id), payload_bytes(payload)
    flags |= kind | _origin(key)
    return (sizeof(tw_queue_item), flags, time, key, len(key), body, len(body))


class DelayQueue:
    """Messages that survive a crash, delivered at least once and never early. Thread-safe.

    ``address`` is the path of an SQLite file, or starts with ``redis://``, ``rediss://``,
    ``redis+cluster://`` or ``rediss+cluster://``. ``timeout`` bounds the wait for a locked file or
    a server. ``clock`` replaces ``time.time``, for tests. ``relaxed_sync`` lets a power cut undo
    SQLite's latest calls, and accepts a Redis that could lose a put. ``allow_eviction`` accepts one
    that could drop messages.

    An id that is an ``int`` or a ``UUID`` is stored as its text, and a ``str`` payload as UTF-8.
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
        options = tw_queue_options(
            name=without_nul(text(name, "name"), "name"),
            # To C, 0 means the default. This way C refuses it, with the reason.
            timeout=wait_nanoseconds(timeout, "timeout") or -1,
            flags=(TW_QUEUE_RELAXED_SYNC if relaxed_sync else 0)
            | (TW_QUEUE_ALLOW_EVICTION if allow_eviction else 0),
            log=HOOK,
            context=CONTEXT,
        )
        if clock is not None:
            require_callable(clock, "clock")
            options.flags |= TW_MANUAL_CLOCK
        if ca_file is not None:
            options.ca_file = without_nul(os.fsencode(ca_file), "ca_file")
        self._name, self._core = name, QueueCore(clock)
        encoded = without_nul(os.fsencode(address), "address")
        call("open", encoded, options, self._core.handle)

    def put(
        self,
        id: Id,
        payload: Payload = b"",
        delay: Seconds | None = None,
        *,
        at: Moment | None = None,
        replace: bool = False,
    ) -> bool:
        """Store a message, due after ``delay``, ``at`` an aware datetime or a Unix time, or at once.

        False if the id is there already, even as a dead letter, unless ``replace`` is set.
        A handler that puts its own message's id without ``replace`` gets a ``ValueError``.
        """
        time, flags = when(delay, at, self._core.clock is None)
        key, body = id_bytes(id), payload_bytes(payload)
        flags |= TW_QUEUE_REPLACE if replace else _origin(key)
        return self._core.call("put", key, len(key), body, len(body), time, flags)

    def put_many(self, items: Iterable[Item], *, replace: bool = False) -> int:
        """Store ``(id, payload, delay or aware datetime)`` items, and return how many were new.

        If any item is invalid, nothing is stored.
        """
        flags = TW_QUEUE_REPLACE if replace else 0
        rows: builtins.list[Any] = []
        for item in items:
            try:
                id, payload, due = item
                rows.append(_item(id, payload, due, flags))
            except (TypeError, ValueError) as error:
                kind = TypeError if isinstance(error, TypeError) else ValueError
                raise kind(f"item {len(rows)}: {error}") from None
        array, stored = (tw_queue_item * len(rows))(*rows), c_size_t()
        self._core.call("put_many", array, len(rows), stored)
        return stored.value

    def cancel(self, id: Id) -> bool:
        """Remove a message in any state, dead letters too. False if there is none."""
        return self._core.call("cancel", *_id(id))

    def reschedule(
        self, id: Id, delay: Seconds | None = None, *, at: Moment | None = None
    ) -> bool:
        """Move a message, and void its claim. False if there is none, or it is a dead letter."""
        due = when(delay, at, self._core.clock is None)
        return self._core.call("reschedule", *_id(id), *due)

    def claim(
        self, limit: int = 100, wait: Seconds | None = 0, lease: Seconds = 30
    ) -> builtins.list[Message]:
        """Take due messages, each for ``lease``, as soon as there are any.

        Empty after ``wait``; None waits for ever. It takes no more once the payloads reach 64 MiB.
        """
        terms = batch_limit(limit), nanoseconds(lease, "lease")
        deadline = deadline_after(wait)
        messages = self._core.claim_now(*terms)
        while not messages and time.monotonic() < deadline:
            if self._core.wait_a_slice(deadline):
                messages = self._core.claim_now(*terms)
        return messages

    def ack(self, message: Message) -> bool:
        """Remove a claimed message. False if the claim is void."""
        return self._core.call("ack", to_native(message))

    def ack_many(self, messages: Iterable[Message]) -> int:
        """Remove claimed messages, and return how many of the claims were not void."""
        pointers = [pointer(to_native(message)) for message in messages]
        array, acked = (MessagePointer * len(pointers))(*pointers), c_size_t()
        self._core.call("ack_many", array, len(pointers), acked)
        return acked.value

    def nack(self, message: Message, delay: Seconds = 0) -> bool:
        """Give a claimed message back for another attempt. False if the claim is void."""
        return self._core.call("nack", to_native(message), nanoseconds(delay, "delay"))

    def release(self, message: Message) -> bool:
        """Give back a claimed message that was not worked on. False if the claim is void.

        It keeps its place, and the claim does not count as an attempt.
        """
        return self._core.call("release", to_native(message))

    def extend(self, message: Message, lease: Seconds = 30) -> bool:
        """Make the claim last until ``lease`` from now. False if it is void."""
        span = nanoseconds(lease, "lease")
        return self._core.call("extend", to_native(message), span)

    def dead_letter(self, message: Message) -> bool:
        """Set a claimed message aside until it is requeued. False if the claim is void."""
        return self._core.call("dead_letter", to_native(message))

    def requeue(self, id: Id, delay: Seconds = 0) -> bool:
        """Revive a dead letter, whose attempts start again. False if there is none."""
        return self._core.call("requeue", *_id(id), nanoseconds(delay, "delay"))

    def list(
        self,
        state: State = "unclaimed",
        *,
        limit: int = 100,
        after: Message | None = None,
    ) -> builtins.list[Message]:
        """One page, following ``after``, the last of the page before. An empty page is the end."""
        if state not in _STATES:
            raise ValueError("state must be 'unclaimed', 'claimed' or 'dead'")
        last = None if after is None else to_native(after)
        handle = self._core.on_time()
        return fetch("list", handle, _STATES[state], last, batch_limit(limit))

    def dead_letters(
        self, *, limit: int = 100, after: Message | None = None
    ) -> builtins.list[Message]:
        """One page of the dead letters, oldest first."""
        return self.list("dead", limit=limit, after=after)

    def consume(
        self,
        handler: Handler,
        backoff: Backoff | None = None,
        stop: Flag | None = None,
        *,
        lease: Seconds = 30,
    ) -> None:
        """Handle messages one at a time, until the event ``stop`` is set or the queue is closed.

        The lease is extended while ``handler`` runs, and its return acknowledges the message. If it
        returns a future, that is awaited. An exception is logged, and the message retried after the
        next gap of ``backoff``; by default 16 gaps, doubling from 1 s up to an hour. With none
        left, or on ``GiveUp``, it becomes a dead letter. A message that ends its process uses up
        attempts too, but one cut short by Ctrl-C or a signal handler's exit is released. A store
        that is unavailable or full is logged and outlasted.
        """
        require_plain_function(handler, "handler")
        consumer = Consumer(self._core, backoff, lease)
        with contextlib.closing(consumer), contextlib.suppress(ClosedError):
            while stop is None or not stop.is_set():
                if message := consumer.next():
                    handle(consumer, handler, message)
                    consumer.report()

    def stats(self) -> QueueStats:
        """Count the messages. On SQLite it takes longer the more are due or claimed."""
        counts = tw_queue_statistics()
        self._core.call("stats", counts)
        lag = from_nanoseconds(counts.lag)
        return QueueStats(counts.waiting, counts.due, counts.claimed, counts.dead, lag)

    def close(self) -> None:
        """End all waits, let other calls finish, and close the store. Claims stay as they are.

        A handler that is running is not waited for, but its result is still recorded.
        """
        with contextlib.suppress(ForkedError):
            call("stop", self._core.handle)

    def __len__(self) -> int:
        """The messages not yet acknowledged, dead letters apart."""
        length = c_uint64()
        self._core.call("length", length)
        return length.value

    def __enter__(self) -> DelayQueue:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> Any:
        raise TypeError("a DelayQueue cannot be copied or pickled; open it again")

    def __repr__(self) -> str:
        # Without the address, which may hold a password.
        return f"<DelayQueue {self._name!r}>"
