"""A queue's arguments on their way to C, and its times on their way back."""

from __future__ import annotations

import os
from datetime import datetime, timedelta, timezone
from typing import Union

from ._native import TW_ABSOLUTE, TW_NEVER
from ._values import Seconds, nanoseconds, whole

Address = Union[str, bytes, "os.PathLike[str]"]
Payload = Union[bytes, bytearray, memoryview]

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def text(value: str, name: str) -> bytes:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be text, not {type(value).__name__}")
    return value.encode()


def without_nul(value: bytes, name: str) -> bytes:
    if b"\0" in value:
        raise ValueError(f"{name} holds a NUL")
    return value


def payload_bytes(payload: Payload) -> bytes:
    if not isinstance(payload, (bytes, bytearray, memoryview)):
        raise TypeError(f"payload must be bytes, not {type(payload).__name__}")
    return bytes(payload)


def batch_limit(limit: int) -> int:
    if whole(limit, "limit") < 1:
        raise ValueError("limit must be at least 1")
    return min(int(limit), TW_NEVER)


def since_epoch(time: datetime, name: str) -> int:
    if not isinstance(time, datetime):
        raise TypeError(f"{name} must be a datetime, not {type(time).__name__}")
    if time.utcoffset() is None:
        raise ValueError(f"{name} is a naive datetime; give it a timezone")
    return nanoseconds(time - _EPOCH, name)


def from_epoch(count: int) -> datetime:
    if count == TW_NEVER:
        return datetime.max.replace(tzinfo=timezone.utc)
    return _EPOCH + timedelta(microseconds=count // 1000)


def when(delay: Seconds | None, at: datetime | None) -> tuple[int, int]:
    """The time and its flags. With neither, it is now."""
    if at is None:
        return (0 if delay is None else nanoseconds(delay, "delay")), 0
    if delay is not None:
        raise ValueError("give delay or at, not both")
    return since_epoch(at, "at"), TW_ABSOLUTE


def clock_reading(now: float | datetime) -> int:
    if isinstance(now, datetime):
        return since_epoch(now, "the clock's time")
    # A float this large is not exact to the nanosecond, and the queue would round it down.
    return min(round(nanoseconds(now, "the clock's time"), -3), TW_NEVER)
