"""How the patterns' native hooks reach Python.

A hook is called inside a native call, where the core's lock may be held and an exception has nowhere
to go. So it only leaves a notice, which the same thread delivers once that call has returned.
"""

from __future__ import annotations

import itertools
import os
import threading
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

from .._base.signals import shielded

# Hooks that cause hooks nest this deep. The rest wait their turn, so a chain needs no more stack.
_DEEPEST = 16


class Listener:
    """Known to C by a token, so that a late hook finds nothing rather than freed memory."""

    # Exit abandons a pattern in silence, unless a running callback may be waiting for it.
    _is_told_at_exit = False

    def __init__(self, core: Any) -> None:
        self._core, self._token = core, next(_tokens)
        listeners[self._token] = self


class _Notice(NamedTuple):
    listener: Listener
    method: Callable[..., object]
    arguments: tuple[object, ...]
    # It goes before the others, and on this thread, since other threads race with it.
    is_urgent: bool = False


class _Delivery(threading.local):
    depth = 0
    core: object = None
    errors: list[BaseException] | None = None

    def __init__(self) -> None:
        self.postponed: dict[_Notice, None] = {}


# By thread.
_notices: dict[int, list[_Notice]] = {}
listeners: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
_tokens = itertools.count(1)
_delivery = _Delivery()

# A child's new thread can get the number of one of the parent's.
os.register_at_fork(after_in_child=_notices.clear)


def leave(listener: Listener, method: Callable[..., None], *arguments: object) -> None:
    notice = _Notice(listener, method, arguments)
    _notices.setdefault(threading.get_ident(), []).append(notice)


def postpone(
    listener: Listener, method: Callable[..., object], *arguments: object
) -> None:
    """Leave a call to the outermost delivery, which makes equal ones once."""
    _delivery.postponed[_Notice(listener, method, arguments)] = None


def noting(
    kind: Any, method: Callable[..., None], urgent: Callable[..., None] | None = None
) -> Any:
    """A hook whose first argument is a token. The methods get the last two. C ignores its result."""

    def hook(token: int, *arguments: int) -> int:
        listener = listeners.get(token)
        if listener is not None:
            waiting = _notices.setdefault(threading.get_ident(), [])
            if urgent is not None:
                waiting.append(_Notice(listener, urgent, arguments[-2:], True))
            waiting.append(_Notice(listener, method, arguments[-2:]))
        return 0

    return kind(hook)


def has_notices() -> bool:
    return threading.get_ident() in _notices


def is_too_deep() -> bool:
    return _delivery.depth >= _DEEPEST


def deliver_soon() -> None:
    """Deliver now, or else when the hook that this thread is in has returned."""
    if has_notices() and not is_too_deep():
        _deliver()


def deliver() -> None:
    """Never under a core's lock."""
    if has_notices():
        _deliver()


def _next_batch() -> list[_Notice]:
    batch = _notices.pop(threading.get_ident(), [])
    if not batch and _delivery.depth == 1 and _delivery.postponed:
        batch, _delivery.postponed = list(_delivery.postponed), {}
    if len(batch) > 2:
        batch.sort(key=lambda notice: not notice.is_urgent)
    return batch


@shielded
def _deliver() -> None:
    errors: list[BaseException] = []
    outer = _delivery.errors, _delivery.core, _delivery.depth
    try:
        _delivery.errors, _delivery.depth = errors, _delivery.depth + 1
        while batch := _next_batch():
            for listener, method, arguments, is_urgent in batch:
                _delivery.core = core = listener._core
                try:
                    if is_urgent:
                        method(listener, *arguments)
                    else:
                        core.at_home(method, listener, *arguments)
                except BaseException as error:
                    core.hook_failed(error)
    finally:
        _delivery.errors, _delivery.core, _delivery.depth = outer
    if errors:
        raise errors.pop(0)


def deliver_at_exit() -> None:
    thread = threading.get_ident()
    _notices[thread] = [
        notice
        for notice in _notices.get(thread, ())
        if notice.is_urgent or notice.listener._is_told_at_exit
    ]
    deliver()


def is_delivering(core: object) -> bool:
    """Whether this thread is in one of that core's hooks."""
    return _delivery.core is core


def raise_after_delivery(error: BaseException) -> bool:
    """False unless this thread is delivering, and has nothing else to raise."""
    errors = _delivery.errors
    if errors is None or errors:
        return False
    errors.append(error)
    return True
