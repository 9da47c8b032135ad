"""Waiting for running callbacks as the interpreter ends.

Before Python 3.14 a daemon thread is killed where it stands. In a callback that cuts a write short
or leaves a lock held, and inside a native call with hooks it aborts the process.
"""

from __future__ import annotations

import atexit
import contextlib
import os
import threading
import time
from collections.abc import Iterator

from ._core import cores
from ._notices import deliver_at_exit
from ._scheduler_core import SchedulerCore
from ._threads import ThreadedCore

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
            raise SystemExit("the interpreter is exiting")


def _schedulers() -> list[SchedulerCore]:
    """Those that could still run a callback on another thread."""
    return [
        core
        for core in list(cores)
        if isinstance(core, SchedulerCore)
        and not core.is_inherited
        and (core.activities or core.is_busy() or _has_thread(core))
    ]


def _has_thread(core: SchedulerCore) -> bool:
    return isinstance(core, ThreadedCore) and not core.is_manual


def _close(core: SchedulerCore) -> None:
    core.halt()
    deliver_at_exit()
    if isinstance(core, ThreadedCore):
        core.close()


@atexit.register
def _wait_for_callbacks() -> None:
    global _exiting_thread
    try:
        # The others go on meanwhile, since a callback may be relying on them.
        for core in filter(SchedulerCore.is_busy, _schedulers()):
            _close(core)
        for core in _schedulers():
            _close(core)
    finally:
        _exiting_thread = threading.get_ident()
        # After Ctrl-C, no further callback may begin.
        for core in _schedulers():
            core.halt(timeout=0)
    while _calls:
        time.sleep(0.001)
