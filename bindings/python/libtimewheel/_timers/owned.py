"""A native wheel or scheduler, with its statuses as Python's answers and exceptions."""

from __future__ import annotations

import threading
from collections.abc import Callable
from ctypes import Structure
from typing import Any

from .._base.errors import ClosedError, ForkedError
from .._native.library import int64
from .._native.timers import (
    TW_NOT_FOUND,
    TW_OK,
    TW_RUNNING,
    Calls,
    Handle,
    check,
    tw_timer_info,
)

_LIVE = (TW_OK, TW_RUNNING)


class Owned:
    calls: Calls
    to_time: Callable[[Any, str], int]
    from_time: Callable[[int], float]
    noun: str

    def __init__(self, options: Structure) -> None:
        self.handle = Handle(self.calls.free)
        check(self.calls.new(options, self.handle))
        self.lock = threading.RLock()
        self.closed_at: int | None = None
        self.is_inherited = False

    def require_usable(self) -> None:
        if self.is_inherited:
            raise ForkedError(
                f"the {self.noun} was inherited through fork; make a new one"
            )
        if self.closed_at is not None:
            raise ClosedError(f"the {self.noun} is closed")

    def check(self, status: int) -> int:
        if status < 0:
            self.require_usable()
        return check(status)

    def found(self, status: int) -> bool:
        """Whether a call on a timer found it. A closed owner's timers have all ended."""
        if status < 0 and self.closed_at is not None:
            return False
        return self.check(status) != TW_NOT_FOUND

    def is_live(self, timer_id: int) -> bool:
        """Under the lock."""
        return self.calls.remaining(self.handle, int64(timer_id), None) in _LIVE

    def info(self, timer_id: int) -> tw_timer_info | None:
        info = tw_timer_info()
        with self.lock:
            status = self.calls.info(self.handle, timer_id, info)
        return info if status in _LIVE else None

    def ask(self, getter: Any, when_closed: int) -> int:
        with self.lock:
            if self.closed_at is not None:
                return when_closed
            answer: int = getter(self.handle)
            self.require_usable()
            return answer

    def now(self) -> int:
        with self.lock:
            return self.ask(self.calls.now, self.closed_at or 0)
