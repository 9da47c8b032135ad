"""gevent and eventlet, which run many tasks on one thread, so that a native wait stalls them all.

They are asked at each use, because a program can patch before the import or after it.
"""

from __future__ import annotations

import importlib
import sys
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from .errors import Error

_T = TypeVar("_T")


def _has_gevent_patched(module: str) -> bool:
    monkey = sys.modules.get("gevent.monkey")
    return monkey is not None and monkey.is_module_patched(module)


def _has_eventlet_patched_threads() -> bool:
    patcher = sys.modules.get("eventlet.patcher")
    return patcher is not None and patcher.is_monkey_patched("thread")


def require_real_threads(name: str, remedy: str, uses: str = "threading") -> None:
    """``uses`` is a module that those threads need as it was."""
    if (
        any(map(_has_gevent_patched, ("threading", uses)))
        or _has_eventlet_patched_threads()
    ):
        raise Error(
            f"{name} needs real threads, which the patch of gevent or eventlet rules out; {remedy}"
        )


def has_green_threads() -> bool:
    return _has_gevent_patched("threading") or _has_eventlet_patched_threads()


def is_green() -> bool:
    return _has_gevent_patched("time") or has_green_threads()


def wait_for_event(event: threading.Event, seconds: float) -> bool:
    """Other greenlets run meanwhile, even where gevent has left threads as they were."""
    if _has_gevent_patched("time") and not _has_gevent_patched("threading"):
        return without_stalling(event.wait, seconds)
    return event.wait(seconds)


def without_stalling(fn: Callable[..., _T], *args: Any) -> _T:
    """Call what blocks in native code, while the other greenlets run."""
    result: _T
    if _has_gevent_patched("time") or _has_gevent_patched("threading"):
        result = sys.modules["gevent"].get_hub().threadpool.apply(fn, args)
    elif _has_eventlet_patched_threads():
        result = importlib.import_module("eventlet.tpool").execute(fn, *args)
    else:
        result = fn(*args)
    return result
