"""A queue's arguments on their way to C, and its times on their way back."""

from __future__ import annotations

import os
from datetime import datetime, timedelta, timezone
from numbers import Integral
from typing import Union
from uuid import UUID

from .._native.timers import TW_ABSOLUTE, TW_NEVER
from .._native.values import (
    EPOCH,
    Moment,
    Seconds,
    from_nanoseconds,
    moment,
    nanoseconds,
    whole,
)

Address = Union[str, bytes, "os.PathLike[str]"]
Id = Union[str, int, UUID]
Payload = Union[bytes, bytearray, memoryview, str]

_YEAR_2001 = 1_000_000_000


def text(value: str, name: str) -> bytes:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be text, not {type(value).__name__}")
    return value.encode()


def id_bytes(id: Id) -> bytes:
    if isinstance(id, str):
        return id.encode()
    if isinstance(id, UUID):
        return str(id).encode()
    if isinstance(id, Integral) and not isinstance(id, bool):
        return b"%d" % int(id)
    raise TypeError(f"id must be text, an int or a UUID, not {type(id).__name__}")


def without_nul(value: bytes, name: str) -> bytes:
    if b"\0" in value:
        raise ValueError(f"{name} holds a NUL")
    return value


def payload_bytes(payload: Payload) -> bytes:
    if isinstance(payload, str):
        return payload.encode()
    if not isinstance(payload, (bytes, bytearray, memoryview)):
        raise TypeError(f"payload must be bytes or text, not {type(payload).__name__}")
    return bytes(payload)


def batch_limit(limit: int) -> int:
    if whole(limit, "limit") < 1:
        raise ValueError("limit must be at least 1")
    return min(int(limit), TW_NEVER)


def unix_time(time: Moment, name: str) -> int:
    # A float this large is not exact to the nanosecond, and the queue would round it.
    return max(-TW_NEVER, min(round(moment(time, name), -3), TW_NEVER))


def from_epoch(count: int) -> datetime:
    if count == TW_NEVER:
        return datetime.max.replace(tzinfo=timezone.utc)
    return EPOCH + timedelta(microseconds=count // 1000)


def when(
    delay: Seconds | None, at: Moment | None, is_real_clock: bool, name: str = "at"
) -> tuple[int, int]:
    """The time and its flags. With neither, it is now."""
    if at is None:
        return (0 if delay is None else nanoseconds(delay, "delay")), 0
    if delay is not None:
        raise ValueError("give delay or at, not both")
    time = unix_time(at, name)
    is_number = not isinstance(at, datetime)
    if is_real_clock and is_number and 0 < from_nanoseconds(time) < _YEAR_2001:
        raise ValueError(
            f"{name} is too small for a Unix time; is it a delay, or monotonic?"
        )
    return time, TW_ABSOLUTE
