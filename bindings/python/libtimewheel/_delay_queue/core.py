"""The native queue, and the steps that the blocking and the asyncio class share."""

from __future__ import annotations

import contextlib
import math
import time
from collections.abc import Callable, Iterable
from typing import Any

from .._base.errors import Error
from .._native.timers import Handle
from .._native.values import Moment, Seconds, nanoseconds, wait_seconds
from .message import Message, fetch, to_native
from .native import call, function
from .values import unix_time

Clock = Callable[[], Moment]

# A native wait is cut into these, to notice Ctrl-C, `stop` and the clock. They cost the store nothing.
SLICE = 0.05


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
        return fetch("claim", self.on_time(), limit, 0, lease, undo="release")

    def wait_a_slice(self, deadline: float = math.inf) -> bool:
        span = min(deadline - time.monotonic(), SLICE)
        return self.call("wait", nanoseconds(span, "wait"))

    def give_back(self, messages: Iterable[Message]) -> None:
        """Releases messages that will not be handled. If that fails, they lapse."""
        with contextlib.suppress(Error, OSError):
            for message in messages:
                self.call("release", to_native(message))
