"""The exceptions of this package."""


class Error(RuntimeError):
    """A call was refused and changed nothing. Bad arguments raise TypeError or ValueError."""


class FullError(Error):
    """A limit such as ``max_pending`` is reached."""


class ClosedError(Error):
    """The object has been closed."""


class ForkedError(Error):
    """The object was inherited through fork. Make a new one in the child."""
