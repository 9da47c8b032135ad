"""Waiting for running callbacks as the interpreter ends.

Before Python 3.14 a daemon thread is killed where it stands. In a callback that cuts a write short
or leaves a lock held.
"""

from __future__ import annotations

import atexit
import sys
import threading
from collections.abc import Callable
from typing import Any

from .._base.cut_off import cut_off
from .._base.signals import shielded
from .._timers.core import cores
from .core import SchedulerCore
from .notices import deliver_at_exit
from .threads import ThreadedCore

# Seconds for the next step of exit to come first, unless an atexit function is in between.
_HEAD_START = 0.05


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


def _work_beside_the_pass(core: ThreadedCore) -> set[object]:
    runs = {future for future in core.taken.copy().values() if future.running()}
    return runs.union(core.unlocked_calls.copy())


def _between_runs(
    core: ThreadedCore, then: Callable[[], object] = lambda: None
) -> None:
    """Wait for the runs in progress, and not for later ones, which might never cease."""
    # The pass goes on meanwhile, since these may be waiting for a retry.
    work = _work_beside_the_pass(core)
    core.wait_until(lambda: not work & _work_beside_the_pass(core))
    stalled: list[int] = []

    def stall() -> None:
        stalled.append(threading.get_ident())
        core.announce()
        core.wait_until(lambda: core.stall is not stall)
        core.wait_until(lambda: core.stall or core.closed_at is not None, _HEAD_START)

    try:
        core.stall = stall
        core.changes.announce()
        core.wait_until(lambda: stalled or not core.firing_thread)
        then()
    finally:
        _let_pass_go_on(core)


def _let_pass_go_on(core: SchedulerCore) -> None:
    core.stall = None
    core.changes.announce()


def _close(core: SchedulerCore) -> None:
    @shielded
    def stop() -> None:
        core.halt()
        # A future's callback may call `close`, which waits for the pass.
        _let_pass_go_on(core)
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
    # After Ctrl-C, no further callback may begin.
    for core in _schedulers():
        shielded(core.halt)(0)
    cut_off()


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
