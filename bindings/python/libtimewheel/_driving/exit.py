"""Waiting for running callbacks as the interpreter ends.

Before Python 3.14 a daemon thread is killed where it stands. In a callback that cuts a write short
or leaves a lock held, and inside a native call with hooks it aborts the process.
"""

from __future__ import annotations

import atexit
import contextlib
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from .._base.signals import shielded
from .._timers.core import cores
from .core import SchedulerCore
from .notices import deliver_at_exit
from .threads import ThreadedCore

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


def _wait_while(condition: Callable[[], object]) -> None:
    while condition():
        time.sleep(0.001)


def _work_beside_the_pass(core: ThreadedCore) -> set[object]:
    runs = {future for _, future in core.taken.copy().values() if future.running()}
    return runs.union(core.unlocked_calls.copy())


def _between_runs(
    core: ThreadedCore, then: Callable[[], object] = lambda: None
) -> None:
    """Wait for the runs in progress, and not for later ones, which might never cease."""
    # The pass goes on meanwhile, since these may be waiting for a retry.
    work = _work_beside_the_pass(core)
    _wait_while(lambda: work & _work_beside_the_pass(core))
    try:
        core.stall = stall = threading.Event()
        _wait_while(lambda: core.firing_thread and not stall.is_set())
        then()
    finally:
        core.stall = None


def _close(core: SchedulerCore) -> None:
    @shielded
    def stop() -> None:
        core.halt()
        core.stall = (
            None  # A future's callback may call `close`, which waits for the pass.
        )
        deliver_at_exit()

    if isinstance(core, ThreadedCore):
        core.is_exiting = True
        _between_runs(core, stop)
        core.close()
    else:
        stop()


def _wait_for_runs() -> None:
    for core in _schedulers():
        if isinstance(core, ThreadedCore):
            _between_runs(core)


@atexit.register
def _cut_off() -> None:
    global _exiting_thread
    _exiting_thread = threading.get_ident()
    # After Ctrl-C, no further callback may begin.
    for core in _schedulers():
        shielded(core.halt)(timeout=0)
    _wait_while(lambda: _calls)


@atexit.register
def _close_all() -> None:
    # The others go on meanwhile, since a callback may be relying on them.
    _wait_for_runs()
    for core in filter(SchedulerCore.is_busy, _schedulers()):
        _close(core)
    for core in _schedulers():
        _close(core)


def _skips_atexit() -> bool:
    """A forked child of multiprocessing does."""
    module = sys.modules.get("multiprocessing")
    if module is None or module.parent_process() is None:
        return False
    return bool(module.get_start_method() != "spawn")


def _join_threads_and_runs() -> None:
    """Closes nothing that an atexit function could still use."""
    try:
        _join_threads()
        _wait_for_runs()
        if _skips_atexit():
            _close_all()
    except BaseException:
        atexit.unregister(_close_all)  # One Ctrl-C is enough.
        raise


# Where Python waits for a `threading.Timer`. A hook of `threading._register_atexit` would come too
# early: before the other threads have ended, and so before the runs that begin meanwhile.
_threading: Any = threading
_join_threads, _threading._shutdown = _threading._shutdown, _join_threads_and_runs
