"""Python values on their way to C, where an integer that does not fit would wrap, and back."""

from __future__ import annotations

import inspect
import math
import numbers
import operator
import time
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from functools import partial
from types import (
    AsyncGeneratorType,
    BuiltinFunctionType,
    FunctionType,
    GeneratorType,
    MethodType,
)
from typing import Any, Union

from .timers import TW_NEVER

Seconds = Union[float, timedelta]
Moment = Union[float, datetime]

# Below it, whole seconds are as exact in a float, even as nanoseconds.
EXACT_INTEGERS = 2**30 - 1

EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_MICROSECOND = timedelta(microseconds=1)
_YEAR = 365 * 86400
_SMALL_UNITS = {"milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}


def _saturated(value: float | Fraction, name: str) -> int:
    if value != value:
        raise ValueError(f"{name} is NaN")
    return round(max(-TW_NEVER, min(value, TW_NEVER)))


def nanoseconds(seconds: Seconds, name: str) -> int:
    if type(seconds) is float and -9e9 < seconds < 9e9:
        return (seconds * 1e9).__round__()  # At under half the cost of `round`.
    if type(seconds) is int and -9_000_000_000 < seconds < 9_000_000_000:
        return seconds * 1_000_000_000
    count: float | Fraction
    if type(seconds) is timedelta:
        count = seconds // _MICROSECOND * 1000
    elif isinstance(seconds, timedelta):
        # Subclasses keep their own fields, and redefine the operators.
        count = _saturated(seconds.total_seconds() * 1e6, name) * 1000
    elif isinstance(seconds, Fraction):
        count = seconds * 1_000_000_000
    elif hasattr(seconds, "__index__"):
        count = whole(seconds, name) * 1_000_000_000
    else:
        count = real(seconds, name, "seconds or a timedelta") * 1e9
    if TW_NEVER < count < 1e30:
        for unit, scale in _SMALL_UNITS.items():
            if is_about_now(float(count) / 1e9 / scale):
                raise ValueError(
                    f"{name} looks like a Unix time in {unit}, which is too small a unit"
                )
    return _saturated(count, name)


def real(value: Any, name: str, wanted: str = "a number") -> float:
    # numpy.timedelta64 passes for an integer, and as a float would lose its unit.
    has_unit = isinstance(value, numbers.Integral) and not hasattr(value, "__index__")
    if has_unit or not isinstance(value, (numbers.Real, Decimal)):
        raise TypeError(f"{name} must be {wanted}, not {type(value).__name__}")
    return float(value)


def moment(when: Moment, name: str) -> int:
    """Nanoseconds: since the Unix epoch for a datetime, and on its own clock for a number."""
    if isinstance(when, datetime):
        if when.utcoffset() is None:
            raise ValueError(f"{name} is a naive datetime; give it a timezone")
        return nanoseconds(when - EPOCH, name)
    if isinstance(when, timedelta):
        raise TypeError(f"{name} is a timedelta, which is a delay and not a moment")
    try:
        return nanoseconds(when, name)
    except TypeError:
        raise TypeError(
            f"{name} must be seconds or a datetime, not {type(when).__name__}"
        ) from None


def positive_nanoseconds(seconds: Seconds | None, name: str) -> int:
    """0 stands for None."""
    count = 0 if seconds is None else nanoseconds(seconds, name)
    if seconds is not None and count <= 0:
        raise ValueError(f"{name} must be positive")
    return count


def wait_nanoseconds(wait: Seconds, name: str) -> int:
    """For a wait that the library does not check."""
    count = nanoseconds(wait, name)
    if is_about_now(count / 1e9):
        raise ValueError(f"{name} looks like a Unix time; give the seconds from now")
    return count


def wait_seconds(wait: Seconds | None, name: str) -> float:
    """None has no end."""
    return math.inf if wait is None else from_nanoseconds(wait_nanoseconds(wait, name))


def is_about_now(unix_time: float) -> bool:
    """By the same bounds as the library's."""
    return -_YEAR <= unix_time - time.time() <= 5 * _YEAR


def from_nanoseconds(count: int) -> float:
    return math.inf if count == TW_NEVER else count / 1_000_000_000


def whole(value: Any, name: str) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(
            f"{name} must be an integer, not {type(value).__name__}"
        ) from None


def ticks(count: Any, name: str) -> int:
    if type(count) is int and -TW_NEVER < count < TW_NEVER:
        return count
    is_beyond_integers = isinstance(count, float) and not abs(count) < TW_NEVER
    return _saturated(count if is_beyond_integers else whole(count, name), name)


def from_ticks(count: int) -> float:
    return math.inf if count == TW_NEVER else count


def limit(value: int | None, name: str) -> int:
    """0 stands for no limit. One too large for C could never be reached either."""
    if value is None:
        return 0
    count = whole(value, name)
    if count < 1:
        raise ValueError(f"{name} must be at least 1, or None for no limit")
    return min(count, TW_NEVER)


_ONLY_ASYNC = "which only AsyncScheduler and AsyncDelayQueue can await"

_AWAITED = inspect.CO_COROUTINE | inspect.CO_ITERABLE_COROUTINE
_YIELDS = inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR
# A function with none of these suits every owner.
NOT_PLAIN = _AWAITED | _YIELDS


def _code_flags(fn: Any) -> int:
    """Those of the function that a call reaches. Not through a decorator, which may drive it."""
    kind = type(fn)
    if kind is FunctionType:
        flags: int = fn.__code__.co_flags
        return flags
    if kind is MethodType:
        return _code_flags(fn.__func__)
    if kind is BuiltinFunctionType or kind is type:
        return 0
    if isinstance(fn, partial):
        return _code_flags(fn.func)
    if inspect.iscoroutinefunction(fn):
        return inspect.CO_COROUTINE  # A compiled function, or a mock.
    return _code_flags(kind.__call__) if type(kind.__call__) is FunctionType else 0


def require_callable(fn: object, name: str, can_await: bool = True) -> None:
    if not callable(fn):
        raise TypeError(f"{name} must be callable, not {type(fn).__name__}")
    flags = _code_flags(fn)
    if flags & _AWAITED:
        if not can_await:
            raise TypeError(f"{name} is a coroutine function, {_ONLY_ASYNC}")
    elif flags & _YIELDS:
        raise TypeError(f"{name} is a generator function, so a call runs none of it")


def require_plain_function(fn: object, name: str) -> None:
    require_callable(fn, name, False)


def refuse_generator(result: object) -> None:
    """For the generator functions that show only when called, such as a lambda around one."""
    if isinstance(result, (GeneratorType, AsyncGeneratorType)):
        raise TypeError("a callback returned a generator, which nothing would run")


def refuse_coroutine(result: object) -> None:
    """The same for coroutine functions too, where nothing can await."""
    refuse_generator(result)
    if inspect.iscoroutine(result):
        result.close()
        raise TypeError(f"a callback returned a coroutine, {_ONLY_ASYNC}")


def unsigned(value: int, name: str) -> int:
    number = whole(value, name)
    if not 0 <= number < 2**64:
        raise ValueError(f"{name} must be from 0 to 2**64 - 1")
    return number


def ratio(value: float | Fraction, name: str) -> tuple[int, int]:
    """A float stands for the nearest ratio that the library takes, so 1.1 is 11 to 10."""
    if not 1e-6 <= real(value, name) <= 1e6:
        raise ValueError(
            f"{name} must be from 0.000001 to 1000000; to stop a group, freeze it"
        )
    if isinstance(value, (numbers.Rational, Decimal)):
        exact = Fraction(value)
    elif value <= 1:
        exact = Fraction(float(value)).limit_denominator(1_000_000)
    else:
        exact = 1 / (1 / Fraction(float(value))).limit_denominator(1_000_000)
    return min(exact.numerator, 2**32 - 1), min(exact.denominator, 2**32 - 1)
