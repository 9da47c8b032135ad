"""The exceptions of this package."""

import asyncio
import sys
from datetime import timedelta
from typing import Union


class Error(RuntimeError):
    """A call was refused and changed nothing. Bad arguments raise TypeError or ValueError."""


class FullError(Error):
    """A limit such as ``max_pending`` is reached, or a queue's store has no room."""


class ClosedError(Error):
    """The object has been closed."""


class ForkedError(Error):
    """The object was inherited through fork. Make a new one in the child."""


class FormatError(Error):
    """A saved wheel or a stored queue is foreign, damaged, or from a newer version."""


class UnavailableError(Error):
    """A queue's store could not be reached, or stayed busy, until the timeout."""


class UnknownOutcomeError(Error):
    """The one error after which a call may have taken effect. It is safe to repeat."""


class DeniedError(Error):
    """A password, a certificate or a permission was refused."""


class LeaseLostError(Error):
    """A lease was lost during a ``holding`` block that has ``end_if_lost``."""


class GiveUp(Exception):
    """No further attempt can help. It fails a retry's future, or makes a message a dead letter."""


class RetryAfter(Exception):
    """An attempt failed, and the next should come after ``delay``, in seconds or a ``timedelta``."""

    def __init__(self, delay: Union[float, timedelta]) -> None:
        super().__init__(delay)
        self.delay = delay


class Snooze(Exception):
    """Puts a queue's message off by ``delay``, without using an attempt."""

    def __init__(self, delay: Union[float, timedelta]) -> None:
        super().__init__(delay)
        self.delay = delay


if sys.version_info >= (3, 11):
    TimedOut = TimeoutError
else:

    class TimedOut(TimeoutError, asyncio.TimeoutError):
        """Before Python 3.11 these are two classes."""
