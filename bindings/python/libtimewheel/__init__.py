"""Millions of timers at a constant cost each.

``Wheel`` counts the caller's ticks. ``Scheduler`` runs timers in real time on a thread, and
``AsyncScheduler`` on the running asyncio loop. ``DelayQueue`` keeps messages across restarts.
"""

from . import _exit as _exit
from ._async_queue import AsyncDelayQueue
from ._async_scheduler import AsyncScheduler
from ._backoff import Backoff
from ._errors import (
    ClosedError,
    DeniedError,
    Error,
    ForkedError,
    FormatError,
    FullError,
    GiveUp,
    RetryAfter,
    UnavailableError,
    UnknownOutcomeError,
)
from ._idle import Idle, IdleWatch
from ._lease import Lease, LeaseKeeper
from ._library import VERSION as __version__
from ._message import Message, QueueStats
from ._purgatory import Operation, Purgatory
from ._queue import DelayQueue
from ._reports import Counters, GroupInfo
from ._retry import Retrier
from ._scheduler import Scheduler
from ._timeout import Timeout
from ._timer import Cadence, Timer
from ._wheel import Wheel

__all__ = [
    "AsyncDelayQueue",
    "AsyncScheduler",
    "Backoff",
    "Cadence",
    "ClosedError",
    "Counters",
    "DelayQueue",
    "DeniedError",
    "Error",
    "ForkedError",
    "FormatError",
    "FullError",
    "GiveUp",
    "GroupInfo",
    "Idle",
    "IdleWatch",
    "Lease",
    "LeaseKeeper",
    "Message",
    "Operation",
    "Purgatory",
    "QueueStats",
    "Retrier",
    "RetryAfter",
    "Scheduler",
    "Timeout",
    "Timer",
    "UnavailableError",
    "UnknownOutcomeError",
    "Wheel",
    "__version__",
]

# So that reprs, tracebacks and pickles name the public place.
for _name in __all__:
    if isinstance(globals()[_name], type):
        globals()[_name].__module__ = __name__
