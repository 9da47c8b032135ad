"""The exceptions of this package."""

import asyncio
import sys


class Error(RuntimeError):
    """A call was refused and changed nothing. Bad arguments raise TypeError or ValueError."""


class FullError(Error):
    """A limit such as ``max_pending`` is reached."""


class ClosedError(Error):
    """The object has been closed."""


class ForkedError(Error):
    """The object was inherited through fork. Make a new one in the child."""


class GiveUp(Exception):
    """Raise it from a retried function when no further attempt can help. It fails the future."""


if sys.version_info >= (3, 11):
    TimedOut = TimeoutError
else:

    class TimedOut(TimeoutError, asyncio.TimeoutError):
        """Before Python 3.11 these are two classes."""
