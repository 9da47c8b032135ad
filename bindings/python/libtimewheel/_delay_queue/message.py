"""What a queue hands out."""

from __future__ import annotations

import contextlib
from ctypes import c_char_p, c_void_p, string_at
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from .._base.errors import Error
from .._native.timers import Handle
from .native import (
    TW_QUEUE_CLAIMED,
    TW_QUEUE_DEAD,
    TW_QUEUE_UNCLAIMED,
    call,
    function,
    tw_queue_message,
)
from .rules import Rule, rule_from_native
from .values import from_epoch

State = Literal["unclaimed", "claimed", "dead"]

STATES: dict[State, int] = {
    "unclaimed": TW_QUEUE_UNCLAIMED,
    "claimed": TW_QUEUE_CLAIMED,
    "dead": TW_QUEUE_DEAD,
}
_STATE_NAMES = {code: name for name, code in STATES.items()}


@dataclass(frozen=True)
class Message:
    """A message that was claimed or listed. ``attempt`` counts its deliveries, so starts at 1.

    ``error`` says why its last attempt failed, or why it is a dead letter, and ``failed_at`` when.

    A recurring message has a ``rule``. Its ``due`` is the occurrence's own time, also in a retry.
    ``occurrence`` counts from 1, and ``stands_for`` is 1 unless missed ones were passed over.
    ``series_id`` is ``id`` without the time that is added to an occurrence's dead letter.

    Only a queue makes one, and later versions may add fields.
    """

    id: str
    payload: bytes = field(repr=False)
    due: datetime
    attempt: int
    error: str | None
    failed_at: datetime | None
    state: State
    rule: Rule | None = field(repr=False)
    occurrence: int = field(repr=False)
    stands_for: int = field(repr=False)
    series_id: str = field(repr=False)
    _at: int = field(repr=False)
    _number: int = field(repr=False)
    _token: int = field(repr=False)


@dataclass(frozen=True)
class QueueStats:
    """Each message is in one count. ``due`` includes lapsed claims, and ``lag`` is the longest
    that one of them has been ready, in seconds.

    Only a queue makes one, and later versions may add fields.
    """

    waiting: int
    due: int
    claimed: int
    dead: int
    lag: float


def fetch(
    verb: str, handle: Handle, *arguments: Any, undo: str | None = None
) -> list[Message]:
    return [
        message for _, message in fetch_flagged(verb, handle, *arguments, undo=undo)
    ]


def fetch_flagged(
    verb: str, handle: Handle, *arguments: Any, undo: str | None = None
) -> list[tuple[int, Message]]:
    """Makes a call whose last argument is a batch, and copies the messages out.

    If they cannot be handed over, as when memory runs out, each goes to the call ``undo``.
    """
    batch = Handle(function("batch_free"))
    try:
        call(verb, handle, *arguments, batch)
        return [(native.flags, _from_native(native)) for native in _natives(batch)]
    except BaseException:
        if undo is not None:
            with contextlib.suppress(Error, OSError):
                for native in _natives(batch):
                    call(undo, handle, native)
        raise


def _natives(batch: Handle) -> list[tw_queue_message]:
    pointers = function("batch_messages")(batch)
    return [pointers[i].contents for i in range(function("batch_length")(batch))]


def _from_native(native: tw_queue_message) -> Message:
    id = string_at(native.id, native.id_length)
    return Message(
        id.decode(),
        string_at(native.payload, native.payload_length),
        from_epoch(native.due),
        native.attempt,
        native.error.decode(errors="replace") or None,
        from_epoch(native.failed_at) if native.failed_at else None,
        _STATE_NAMES[native.state],
        rule_from_native(native.rule.contents) if native.occurrence else None,
        native.occurrence,
        native.stands_for,
        id[: native.series_id_length].decode(),
        native.at,
        native.number,
        native.token,
    )


def to_native(message: Message) -> tw_queue_message:
    if not isinstance(message, Message):
        raise TypeError(f"expected a Message, not {type(message).__name__}")
    native, id = tw_queue_message(), message.id.encode()
    native.attempt, native.at = message.attempt, message._at
    native.number, native.token = message._number, message._token
    # The struct holds only the address.
    native.keeps = id_pointer = c_char_p(id)
    native.id, native.id_length = c_void_p.from_buffer(id_pointer).value, len(id)
    return native
