"""A native wheel. It has no lock of its own, so every call on it is under the core's."""

from __future__ import annotations

import hashlib
from collections.abc import Hashable
from ctypes import c_int64
from enum import Enum
from typing import Any

from .._native.timers import (
    TW_NEVER,
    TW_TIMER_RUNNING,
    Calls,
    Handle,
    library,
    tw_event,
    tw_timer_info,
    tw_wheel_options,
)
from .._native.values import from_ticks, ticks
from .._timers.core import Core
from .._timers.groups import Groups
from .._timers.timer import Timer, call_here

_next = library.hot("tw_wheel_next")

# The numbers that are handed out in turn stay below it.
FIRST_LASTING = 2**63


def _spelling(key: object) -> str | None:
    """The same for keys that are equal, such as 7 and an ``IntEnum`` of that value."""
    if isinstance(key, tuple):
        parts = [*map(_spelling, key)]
        return None if None in parts else f"({','.join(map(str, parts))})"
    if isinstance(key, int):
        return str(int(key))
    if isinstance(key, str):
        return "text " + str.encode(key, errors="surrogatepass").hex()
    if isinstance(key, bytes):
        return "bytes " + key.hex()
    return f"{type(key).__qualname__}.{key.name}" if isinstance(key, Enum) else None


def lasting_number(key: Hashable) -> int | None:
    """The same in every process, so that a loaded wheel finds the clock of a group with no timers."""
    spelling = _spelling(key)
    if spelling is None:
        return None
    digest = hashlib.blake2b(spelling.encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little") | FIRST_LASTING


class _LastingGroups(Groups):
    # The numbers of the groups that were loaded under other keys than they were saved with.
    renamed: frozenset[int] = frozenset()

    def number_for(self, key: Hashable) -> int:
        number = lasting_number(key)
        if number is None or number in self.renamed:
            return super().number_for(key)
        return number


class _Turn(tw_event):
    status = 0


class WheelCore(Core):
    calls = Calls("tw_wheel")
    to_time = staticmethod(ticks)
    from_time = staticmethod(from_ticks)
    noun = "wheel"
    groups: _LastingGroups

    def __init__(self, options: tw_wheel_options) -> None:
        super().__init__(options)
        self.groups = _LastingGroups(self)
        self.begun: Timer | None = None

    def key_of(self, info: tw_timer_info) -> int:
        """A loaded timer's user data is the user's own number."""
        return int(info.id)

    def advance(self, now: int, budget: int) -> int:
        time, turn = c_int64(now), _Turn()

        def take(pointer: Any) -> int:
            with self.lock:
                turn.status = _next(self.handle, time, pointer)
                key: int = 0 if turn.status else turn.id
                self.begun = self.timers.get(key)
            return key

        try:
            return self.run_pass(take, turn, call_here, budget)
        finally:
            self.begun = None

    def find_late(self, key: int, timer_id: int) -> Timer | None:
        """Another thread may have moved it since its run began."""
        return self.begun or super().find_late(key, timer_id)

    def has_run_to_begin(self, timer: Timer) -> bool:
        info = self.info(timer._id)
        return info is not None and bool(
            info.state != TW_TIMER_RUNNING or info.due != TW_NEVER or info.remaining
        )

    def close_native(self) -> list[int]:
        keys = [
            it._key for it in list(self.timers.values()) if self.has_run_to_begin(it)
        ]
        self.closed_at, self.handle = self.now(), Handle()
        return keys
