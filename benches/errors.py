"""The one exception that the command line reports without a traceback."""


class BenchError(Exception):
    """A benchmark could not be built, run, trusted or written down."""
