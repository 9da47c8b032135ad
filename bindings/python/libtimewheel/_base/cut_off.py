"""Native calls with hooks, inside which a daemon thread must not be killed: that aborts the process."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Iterator

from .waiting import anywhere

_calls: set[object] = set()
_exiting_thread: int | None = None

os.register_at_fork(after_in_child=_calls.clear)


def is_cut_off() -> bool:
    """Whether another thread is ending the interpreter."""
    return _exiting_thread is not None and _exiting_thread != threading.get_ident()


@contextlib.contextmanager
def awaited_at_exit() -> Iterator[None]:
    """For a native call whose hooks end it once ``is_cut_off``. The thread then ends quietly."""
    mark = object()
    try:
        _calls.add(mark)
        if not is_cut_off():
            yield
    finally:
        _calls.discard(mark)
        if is_cut_off():
            anywhere.announce()
            raise SystemExit("the interpreter is exiting")


def cut_off() -> None:
    global _exiting_thread
    _exiting_thread = threading.get_ident()
    anywhere.wait_until(lambda: not _calls)
