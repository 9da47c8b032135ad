"""Noticing the runs that are late or slow."""

from __future__ import annotations

import time
import types
from collections.abc import Callable, Generator
from functools import partial
from typing import Any, TypeVar

from .._base.signals import call_user
from .._native.timers import TW_NEVER
from .._native.values import Seconds, positive_nanoseconds, require_plain_function
from .timer import Timer

Result = TypeVar("Result")
OnLag = Callable[[Timer, float, float], object]


class Lag:
    """The library's own hook sees only the callbacks that the library calls."""

    def __init__(self, on_lag: OnLag, late: int | None, slow: Seconds | None) -> None:
        require_plain_function(on_lag, "on_lag")
        if late is None and slow is None:
            raise ValueError("on_lag is given, but neither late nor slow")
        if late is not None and late <= 0:
            raise ValueError("late must be positive")
        self.on_lag, self.late = on_lag, late or TW_NEVER
        self.slow = positive_nanoseconds(slow, "slow") or TW_NEVER

    def measure(
        self, timer: Timer, due: int | None, run: Callable[[], Result]
    ) -> Result:
        """With no ``due``, this is a later step of a run, which can be slow but not late."""
        core = timer._core
        late = 0 if due is None else min(core.now() - due, TW_NEVER - 1)
        start = time.perf_counter_ns()
        try:
            return run()
        finally:
            took = time.perf_counter_ns() - start
            if late >= self.late or took >= self.slow:
                call_user(self.on_lag, (timer, core.from_time(late), took / 1e9))

    @types.coroutine
    def measure_steps(self, timer: Timer, awaitable: Any) -> Generator[Any, Any, Any]:
        """Awaits it. Each stretch between two of its waits holds the loop, as a callback does."""
        steps = awaitable.__await__()
        step = partial(steps.send, None)
        while True:
            try:
                awaited = self.measure(timer, None, step)
            except StopIteration as end:
                return end.value
            try:
                step = partial(steps.send, (yield awaited))
            except BaseException as error:
                step = partial(steps.throw, error)


def lag_of(
    on_lag: OnLag | None,
    late: Any,
    slow: Seconds | None,
    to_time: Callable[[Any, str], int],
) -> Lag | None:
    if on_lag is not None:
        return Lag(on_lag, None if late is None else to_time(late, "late"), slow)
    if late is not None or slow is not None:
        raise ValueError("late or slow is given, but no on_lag")
    return None
