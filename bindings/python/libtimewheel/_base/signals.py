"""Keeps Ctrl-C out of this package's bookkeeping, and lets it into the user's code.

A signal's Python handler can raise between any two steps, even on entering a native hook, where
ctypes would swallow the exception. So a ``shielded`` call on the main thread wraps the handlers
while it lasts. The wrapper reads the stack, which costs a callback nothing until a signal comes.
"""

from __future__ import annotations

import ctypes
import dis
import functools
import importlib
import inspect
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from types import FrameType
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])
Handler = Callable[[int, "FrameType | None"], object]

# Those whose handlers commonly raise.
_SIGNALS = (signal.SIGINT.value, signal.SIGTERM.value, signal.SIGALRM.value)
# A signal that is repeated after this long gets through, so that nothing can hang for good.
_MOST_SECONDS_HELD = 1.0

# `signal` itself spends several microseconds a call on enums.
_signal: Any = importlib.import_module("_signal")
# Setting a handler also replaces the signal's flags, and any handler that native code has set.
_sigaction = ctypes.PyDLL(None).sigaction
_SavedAction = ctypes.c_uint64 * 32

# The signals that wait for a safe moment, with their handlers and when they came.
held: dict[int, tuple[Handler, float]] = {}

os.register_at_fork(after_in_child=held.clear)


def call_user(fn: Callable[..., Any], args: tuple[Any, ...]) -> Any:
    """Call code that a signal may interrupt, once it has begun."""
    return fn(*args)


_AT_THE_CALL = next(
    it.offset for it in dis.get_instructions(call_user) if it.opname.startswith("CALL")
)


def _is_in_user_code(caller: FrameType, callee: FrameType | None) -> bool:
    if caller.f_lasti < _AT_THE_CALL:
        return False
    if callee is None:
        # A built-in may be blocked. Anything else has returned, with a result to hand over.
        fn = caller.f_locals["fn"]
        is_python = inspect.isfunction(fn) or inspect.ismethod(fn)
        return not (is_python or inspect.iscoroutinefunction(fn))
    at = callee.f_lasti
    return at >= 0 and dis.opname[callee.f_code.co_code[at]] != "RESUME"


def _is_shielded(frame: FrameType | None) -> bool:
    callee = None
    while frame is not None:
        if frame.f_code is _SHIELD:
            return True
        if frame.f_code is call_user.__code__ and _is_in_user_code(frame, callee):
            return False
        # A signal may interrupt the wrapper of another, which is no callee.
        callee = None if frame.f_code is _Wrapper.__call__.__code__ else frame
        frame = frame.f_back
    return False


class _Wrapper:
    __slots__ = ("handler",)

    handler: Handler

    def __call__(self, number: int, frame: FrameType | None) -> None:
        now = time.monotonic()
        _, since = held.setdefault(number, (self.handler, now))
        if not _is_shielded(frame) or now - since > _MOST_SECONDS_HELD:
            held.pop(number, None)
            self.handler(number, frame)


def handle_held() -> None:
    """For a moment at which an exception does no harm."""
    if held and threading.current_thread() is threading.main_thread():
        number, (handler, _) = held.popitem()
        try:
            call_user(handler, (number, sys._getframe(1)))
        finally:
            handle_held()


def shielded(fn: Function) -> Function:
    """Signals wait for ``handle_held``, or the end of the call, unless it is in ``call_user``."""

    @functools.wraps(fn)
    def shield(*args: Any, **keywords: Any) -> Any:
        if threading.get_ident() != threading.main_thread().ident:
            return fn(*args, **keywords)
        wrapped = []
        try:
            for number in _SIGNALS:
                handler = _signal.getsignal(number)
                if callable(handler) and type(handler) is not _Wrapper:
                    wrapper, action = _Wrapper(), _SavedAction()
                    wrapper.handler = handler
                    _sigaction(number, None, action)
                    wrapped.append((number, wrapper, action))
                    try:
                        _signal.signal(number, wrapper)
                    except ValueError as error:
                        # A subinterpreter can set no handler, and runs none.
                        if "main interpreter" not in str(error):
                            raise
            return fn(*args, **keywords)
        finally:
            try:
                for number, wrapper, action in wrapped:
                    # A callback may have set a handler of its own.
                    if _signal.getsignal(number) is wrapper:
                        try:
                            _signal.signal(number, wrapper.handler)
                        finally:
                            _sigaction(number, action, None)
            finally:
                if held and not _is_shielded(sys._getframe().f_back):
                    handle_held()

    return cast(Function, shield)


_SHIELD = shielded(call_user).__code__
