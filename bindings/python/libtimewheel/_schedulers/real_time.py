"""The calls that the two schedulers share."""

from __future__ import annotations

import time
from collections.abc import Callable
from datetime import datetime
from typing import Generic

from .._driving.core import SchedulerCore
from .._native.timers import TW_NEVER
from .._native.values import Moment, Seconds, from_nanoseconds, moment
from .._patterns.backoff import Backoff
from .._patterns.idle import Idle, IdleWatch
from .._patterns.retry import FutureType, Retrier, RetryOn
from .._timers.owner import Owner

_MOST_EPOCH_ERROR = 1_000_000


class RealTime(Owner[Seconds, Moment], Generic[FutureType]):
    _core: SchedulerCore
    # The scheduler's time at the Unix epoch, never below the truth.
    _epoch = -TW_NEVER

    @property
    def now(self) -> float:
        """The scheduler's time: that of ``time.monotonic``, unless the clock is manual."""
        return from_nanoseconds(self._core.now())

    def retry(
        self,
        fn: Callable[[], object],
        backoff: Backoff,
        *,
        attempt_timeout: Seconds | None = None,
        attempted: bool = False,
        timeout: Seconds | None = None,
        retry_on: RetryOn = Exception,
    ) -> FutureType:
        """Call ``fn()`` until it returns. Gives a future of its result or its last exception.

        The first attempt is due at once, unless the caller has ``attempted`` it already. ``fn``
        should not block: it may return a future, which fails by ``TimeoutError`` if it is not done
        within ``attempt_timeout``. To stop early, raise ``GiveUp`` or cancel the future. Closing
        the scheduler cancels it.

        The whole retry ends within ``timeout``. Only exceptions that match ``retry_on``, which is
        classes or a function of the exception, are tried again. ``fn`` can name the next gap by
        raising ``RetryAfter``. That and an attempt's timeout are always tried again.
        """
        return Retrier(self).retry(
            fn,
            backoff,
            attempt_timeout=attempt_timeout,
            attempted=attempted,
            timeout=timeout,
            retry_on=retry_on,
        )

    def watch_idle(
        self,
        on_idle: Callable[[Idle, bool], object],
        read: Seconds | None = None,
        write: Seconds | None = None,
        both: Seconds | None = None,
    ) -> IdleWatch:
        """Call ``on_idle(kind, first)`` each threshold while a silence lasts.

        ``first`` marks the first call since activity. At least one threshold must be given.
        """
        return IdleWatch(
            self._core, on_idle, {"read": read, "write": write, "both": both}
        )

    def _time_of(self, when: Moment) -> int:
        count = moment(when, "when")
        if not isinstance(when, datetime) or abs(count) == TW_NEVER:
            return count
        before, wall, after = self._core.now(), time.time_ns(), self._core.now()
        # Kept while it holds, so that equal datetimes give equal deadlines, and fire in order.
        if not before - wall <= self._epoch <= after - wall + _MOST_EPOCH_ERROR:
            self._epoch = after - wall
        return max(-TW_NEVER, min(self._epoch + count, TW_NEVER))
