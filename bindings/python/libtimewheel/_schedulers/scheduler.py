"""Timers in real time, on a thread."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from typing import Any

from .._base.green import require_real_threads
from .._driving.manual_clock import each_deadline, one_jump, pass_at
from .._driving.threads import ThreadedCore
from .._native.values import Seconds, nanoseconds, require_plain_function, wait_seconds
from .._timers.lag import OnLag, lag_of
from .._timers.timer import Timer
from .real_time import RealTime


class Scheduler(RealTime[Future[Any]]):
    """Timers in real time, for any thread. Times are seconds or ``timedelta``.

    Callbacks run on the scheduler's own daemon thread, or on ``executor``. Their exceptions go to
    ``on_error``, or else to ``logging``. Deadlines round up to a multiple of ``tick``. Beyond
    ``max_pending``, new timers raise ``FullError``.

    ``on_lag(timer, late, took)`` is told of each run that started ``late`` seconds or more after its
    deadline, or whose callback took ``slow`` seconds or more.

    With ``manual_clock`` there is no thread: time starts at 0 and moves by ``advance`` and ``jump``.
    Any other scheduler raises ``Error`` once gevent or eventlet has patched ``threading``.

    A scheduler that is dropped goes on until its timers have ended. Exit abandons them.
    """

    _core: ThreadedCore

    def __init__(
        self,
        tick: Seconds = 0.001,
        max_pending: int | None = None,
        executor: Executor | None = None,
        on_error: Callable[[BaseException], object] | None = None,
        manual_clock: bool = False,
        *,
        on_lag: OnLag | None = None,
        late: Seconds | None = None,
        slow: Seconds | None = None,
    ) -> None:
        if on_error is not None:
            require_plain_function(on_error, "on_error")
        if executor is not None and not hasattr(executor, "submit"):
            raise TypeError(
                f"executor must be an Executor, not {type(executor).__name__}"
            )
        if not manual_clock:
            require_real_threads(
                "Scheduler", "use their timers or a Wheel, or patch with thread=False"
            )
        lag = lag_of(on_lag, late, slow, nanoseconds)
        self._core = ThreadedCore(
            tick, max_pending, executor, on_error, bool(manual_clock)
        )
        self._core.lag = lag
        self._core.outlive(self)

    def join(self, timeout: Seconds | None = None) -> bool:
        """Wait until nothing is pending or running. False if ``timeout`` ran out first."""
        return self._core.join(wait_seconds(timeout, "timeout"))

    def close(self) -> list[Timer]:
        """End the pending timers without running them, wait for running ones, and return the former.

        It is safe from any thread, from a callback, and twice. A run that is still in the
        executor's queue is withdrawn, and its timer returned.
        """
        return self._core.close()

    def advance(self, seconds: Seconds) -> int:
        """Manual clock: let time pass, stopping at each deadline. Returns the number of runs.

        An exception from a callback comes out of here, with the clock at that deadline.
        """
        return self._move_clock(each_deadline(self._core, seconds))

    def jump(self, seconds: Seconds) -> int:
        """Manual clock: stall for that long, then run one pass. Returns the number of runs."""
        return self._move_clock(one_jump(self._core, seconds))

    def _move_clock(self, times: Iterator[int]) -> int:
        core = self._core
        # In a generator, a callback's StopIteration would not come out as itself.
        return core.firing(lambda: sum([pass_at(core, core.call, it) for it in times]))
