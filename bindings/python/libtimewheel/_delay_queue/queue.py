"""The durable delay queue, with blocking calls."""

from __future__ import annotations

import builtins
import contextlib
import os
import time
from collections.abc import Iterable
from ctypes import c_size_t, c_uint64, pointer, sizeof, string_at
from datetime import datetime
from typing import TYPE_CHECKING, Any, Union

from .._base.errors import ForkedError
from .._base.signals import shielded
from .._native.timers import TW_ABSOLUTE, TW_MANUAL_CLOCK
from .._native.values import (
    Moment,
    Seconds,
    from_nanoseconds,
    nanoseconds,
    require_callable,
    wait_nanoseconds,
)
from .._patterns.backoff import Backoff
from .consumer import Consumer, Flag, Options
from .core import Clock, QueueCore, deadline_after
from .job import Handler, is_handling, note_voiding
from .log import CONTEXT, HOOK
from .message import STATES, Message, QueueStats, State, fetch, to_native
from .native import (
    TW_QUEUE_ALLOW_EVICTION,
    TW_QUEUE_FROM_HANDLER,
    TW_QUEUE_RELAXED_SYNC,
    TW_QUEUE_REPLACE,
    MessagePointer,
    NameVisitor,
    RulePointer,
    call,
    tw_queue_item,
    tw_queue_options,
    tw_queue_statistics,
)
from .rules import Rule, RuleFields, rule_to_native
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

Item = tuple[Id, Payload, Union[Seconds, datetime, Rule]]

if TYPE_CHECKING:
    from typing_extensions import Unpack


def _id(id: Id) -> tuple[bytes, int]:
    encoded = id_bytes(id)
    return encoded, len(encoded)


def _voided_id(id: Id) -> tuple[bytes, int]:
    note_voiding(id_bytes(id))
    return _id(id)


def _voided(message: Message) -> Any:
    native = to_native(message)
    note_voiding(message.id.encode())
    return native


def _put_flags(id: bytes, replace: bool) -> int:
    if replace:
        note_voiding(id)
        return TW_QUEUE_REPLACE
    return TW_QUEUE_FROM_HANDLER if is_handling(id) else 0


def _item(item: Item, replace: bool, is_real_clock: bool) -> Any:
    (id, payload, due), rule = item, None
    if isinstance(due, Rule):
        time, kind, rule = 0, 0, pointer(rule_to_native(due, is_real_clock))
    elif isinstance(due, datetime):
        time, kind = unix_time(due, "its time"), TW_ABSOLUTE
    else:
        time, kind = nanoseconds(due, "delay"), 0
    key, body = id_bytes(id), payload_bytes(payload)
    flags = kind | _put_flags(key, replace)
    return (sizeof(tw_queue_item), flags, time, key, len(key), body, len(body)), rule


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
        **recurrence: Unpack[RuleFields],
    ) -> bool:
        """Store a message, due after ``delay``, ``at`` an aware datetime or a Unix time, or at once.

        False if the id is there already, even as a dead letter, unless ``replace`` is set.
        A handler that puts its own message's id without ``replace`` gets a ``ValueError``.

        With ``cron`` or ``every``, and any other fields of a ``Rule``, the message recurs until it is
        cancelled. The same rule again changes nothing, and a different one needs ``replace``.
        """
        if recurrence and (rule := Rule(**recurrence)) != Rule():
            if delay is not None or at is not None:
                raise ValueError("a recurring message takes start, not delay or at")
            native, body = (
                rule_to_native(rule, self._core.clock is None),
                payload_bytes(payload),
            )
            named, flags = (
                (_voided_id(id), TW_QUEUE_REPLACE) if replace else (_id(id), 0)
            )
            return self._core.call(
                "put_recurring", *named, body, len(body), native, flags
            )
        time, flags = when(delay, at, self._core.clock is None)
        key, body = id_bytes(id), payload_bytes(payload)
        flags |= _put_flags(key, replace)
        return self._core.call("put", key, len(key), body, len(body), time, flags)

    def put_many(self, items: Iterable[Item], *, replace: bool = False) -> int:
        """Store ``(id, payload, delay or aware datetime or Rule)`` items, and return how many were new.

        If any item is invalid, nothing is stored.
        """
        rows: builtins.list[Any] = []
        for item in items:
            try:
                rows.append(_item(item, replace, self._core.clock is None))
            except (TypeError, ValueError) as error:
                kind = TypeError if isinstance(error, TypeError) else ValueError
                raise kind(f"item {len(rows)}: {error}") from None
        array, stored = (tw_queue_item * len(rows))(*(it for it, _ in rows)), c_size_t()
        rules = (RulePointer * len(rows))(*(rule for _, rule in rows))
        self._core.call("put_many_recurring", array, rules, len(rows), stored)
        return stored.value

    def cancel(self, id: Id) -> bool:
        """Remove a message in any state, dead letters too. False if there is none."""
        return self._core.call("cancel", *_voided_id(id))

    def reschedule(
        self, id: Id, delay: Seconds | None = None, *, at: Moment | None = None
    ) -> bool:
        """Move a message, and void its claim. False if there is none, or it is a dead letter."""
        due = when(delay, at, self._core.clock is None)
        return self._core.call("reschedule", *_voided_id(id), *due)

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
        return self._core.call("ack", _voided(message))

    def ack_many(self, messages: Iterable[Message]) -> int:
        """Remove claimed messages, and return how many of the claims were not void."""
        pointers = [pointer(_voided(message)) for message in messages]
        array, acked = (MessagePointer * len(pointers))(*pointers), c_size_t()
        self._core.call("ack_many", array, len(pointers), acked)
        return acked.value

    def nack(self, message: Message, delay: Seconds = 0) -> bool:
        """Give a claimed message back for another attempt. False if the claim is void."""
        return self._core.call("nack", _voided(message), nanoseconds(delay, "delay"))

    def release(self, message: Message) -> bool:
        """Give back a claimed message that was not worked on. False if the claim is void.

        It keeps its place, and the claim does not count as an attempt.
        """
        return self._core.call("release", _voided(message))

    def extend(self, message: Message, lease: Seconds = 30) -> bool:
        """Make the claim last until ``lease`` from now. False if it is void."""
        span = nanoseconds(lease, "lease")
        return self._core.call("extend", to_native(message), span)

    def dead_letter(self, message: Message) -> bool:
        """Set a claimed message aside until it is requeued. False if the claim is void."""
        return self._core.call("dead_letter", _voided(message))

    def requeue(self, id: Id, delay: Seconds = 0) -> bool:
        """Revive a dead letter, whose attempts start again. False if there is none."""
        return self._core.call("requeue", *_id(id), nanoseconds(delay, "delay"))

    def requeue_dead(self, delay: Seconds = 0) -> int:
        """Revive all the dead letters, and return how many."""
        count = c_uint64()
        self._core.call("requeue_dead", nanoseconds(delay, "delay"), count)
        return count.value

    def purge_dead(self) -> int:
        """Delete all the dead letters, and return how many."""
        count = c_uint64()
        self._core.call("purge_dead", count)
        return count.value

    def get(self, id: Id) -> Message | None:
        """The message with this id, in any state."""
        return next(iter(fetch("get", self._core.on_time(), *_id(id))), None)

    def is_void(self, message: Message) -> bool:
        """Whether a claim has ended, as by a cancel, a replacing put, a timeout or another delivery.

        It asks the store, so a handler asks just before a write that must not be stale.
        """
        return not self._core.call("holds", to_native(message))

    def queue_names(self) -> builtins.list[str]:
        """The sorted names of the queues at this address that hold any message."""
        names: builtins.list[bytes] = []
        visitor = NameVisitor(lambda _, name, size: names.append(string_at(name, size)))
        # Shielded, because ctypes would swallow a Ctrl-C in the visitor, and with it a name.
        shielded(self._core.call)("names", visitor, None)
        return [name.decode() for name in names]

    def list(
        self,
        state: State = "unclaimed",
        *,
        limit: int = 100,
        after: Message | None = None,
    ) -> builtins.list[Message]:
        """One page, following ``after``, the last of the page before. An empty page is the end."""
        if state not in STATES:
            raise ValueError("state must be 'unclaimed', 'claimed' or 'dead'")
        last = None if after is None else to_native(after)
        handle = self._core.on_time()
        return fetch("list", handle, STATES[state], last, batch_limit(limit))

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
        **options: Unpack[Options],
    ) -> None:
        """Handle messages until the event ``stop`` is set or the queue is closed.

        The lease is extended while ``handler`` runs, and its return acknowledges the message. If it
        returns a future, that is awaited. An exception is logged, and the message retried after the
        next gap of ``backoff``; by default 16 gaps, doubling from 1 s up to an hour. With none
        left, or on ``GiveUp``, it becomes a dead letter. ``RetryAfter`` names the gap, and ``Snooze``
        puts the message off without using an attempt. A message that ends its process uses up
        attempts too, but one cut short by Ctrl-C or a signal handler's exit is released. A store
        that is unavailable or full is logged and outlasted. A stop waits for the running handlers.

        Options:
            lease: how soon a message is delivered again if this process dies.
            concurrency: how many handlers run at once, by default 1. More than one run on threads.
            timeout: an attempt that takes longer has failed, and its claim becomes void.
            on_dead: called like a handler, with each message that this call makes a dead letter.
        """
        Consumer(
            self._core, None, handler, backoff, stop, False, lease, **options
        ).run()

    def consume_due(
        self,
        handler: Handler,
        backoff: Backoff | None = None,
        *,
        lease: Seconds = 30,
        **options: Unpack[Options],
    ) -> int:
        """As ``consume``, but return once nothing is due. Returns how many attempts it made.

        An error of the store is raised. With ``clock``, a test needs no sleep between retries.
        """
        return Consumer(
            self._core, None, handler, backoff, None, True, lease, **options
        ).run()

    def stats(self) -> QueueStats:
        """Count the messages."""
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

    def __contains__(self, id: Id) -> bool:
        """Whether the id is taken, even by a dead letter."""
        return self._core.call("contains", *_id(id))

    def __enter__(self) -> DelayQueue:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> Any:
        raise TypeError("a DelayQueue cannot be copied or pickled; open it again")

    def __repr__(self) -> str:
        # Without the address, which may hold a password.
        return f"<DelayQueue {self._name!r}>"
