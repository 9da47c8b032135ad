"""What the package uses of timewheel.h. A test holds it against the header."""

from __future__ import annotations

import struct
from ctypes import (
    POINTER,
    Structure,
    c_char_p,
    c_double,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
    sizeof,
)
from typing import Any

from .._base.errors import ClosedError, Error, ForkedError, FormatError, FullError
from .library import Library

TW_NEVER = 2**63 - 1
TW_OK, TW_MORE, TW_NOT_FOUND, TW_RUNNING = range(4)
TW_ERR_ARGUMENT, TW_ERR_FULL, TW_ERR_MEMORY, TW_ERR_STOPPED = -1, -2, -3, -4
TW_ERR_FORKED, TW_ERR_SYSTEM, TW_ERR_FORMAT = -6, -7, -9
TW_ABSOLUTE, TW_HOST_DRIVEN, TW_MANUAL_CLOCK, TW_STEP_HOOKS = 1, 4, 8, 64
TW_CADENCE_SKIP, TW_CADENCE_CATCH_UP, TW_CADENCE_FIXED_DELAY = range(3)
TW_TIMER_PAUSED, TW_TIMER_RUNNING, TW_TIMER_FROZEN = 2, 3, 4
TW_UNSCALED = 128


def fields(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class Sized(Structure):
    """A struct that starts with its size."""

    def __init__(self, **values: Any) -> None:
        super().__init__(sizeof(self), **values)


class tw_event(Structure):
    _fields_ = (
        fields(c_uint64, "id")
        + fields(c_void_p, "user_data callback context wheel scheduler")
        + fields(c_int64, "due now")
        + fields(c_uint64, "run missed group flags tag")
        + fields(c_uint64 * 1, "reserved")
    )


class tw_packed(Structure):
    _fields_ = (("scheduler", c_void_p), ("subject", c_uint64), ("seconds", c_double))


# Makes one as bytes, which costs a call less than any other argument.
pack = struct.Struct("".join(it[1]._type_ for it in tw_packed._fields_)).pack


class tw_turn(Structure):
    _fields_ = (
        ("scheduler", c_void_p),
        ("until", c_int64),
        ("id", c_uint64),
        ("due", c_int64),
        ("status", c_int32),
    )


class tw_timer_spec(Sized):
    _fields_ = (
        fields(c_uint32, "size flags")
        + fields(c_int64, "first period")
        + fields(c_uint64, "cadence max_runs group")
        + fields(c_void_p, "callback release user_data")
        + fields(c_uint64, "tag")
    )


class tw_timer_info(Sized):
    _fields_ = (
        fields(c_uint32, "size state")
        + fields(c_uint64, "id")
        + fields(c_int64, "due remaining period")
        + fields(c_uint64, "cadence runs max_runs group")
        + fields(c_void_p, "callback release user_data")
        + fields(c_uint64, "tag flags")
    )


class tw_group_info(Sized):
    _fields_ = fields(c_uint32, "size reserved") + fields(
        c_uint64, "members freezes numerator denominator"
    )


class tw_counters(Sized):
    _fields_ = (
        fields(c_uint32, "size reserved")
        + fields(
            c_uint64, "pending peak scheduled refused runs fired cancelled stopped"
        )
        + fields(c_uint64, "bytes wakeups")
        + fields(c_uint64 * 32, "lateness")
    )


_LAST_OPTIONS = (
    fields(c_uint64, "id_space")
    + fields(c_int64, "late slow")
    + fields(c_void_p, "on_lag")
)


class tw_wheel_options(Sized):
    _fields_ = (
        fields(c_uint32, "size flags")
        + fields(c_int64, "start")
        + fields(c_uint64, "capacity max_pending")
        + fields(c_void_p, "context release")
        + _LAST_OPTIONS
    )


class tw_scheduler_options(Sized):
    _fields_ = (
        fields(c_uint32, "size flags")
        + fields(c_int64, "tick")
        + fields(c_uint64, "max_pending threads")
        + fields(c_void_p, "context release")
        + fields(c_char_p, "thread_name")
        + _LAST_OPTIONS
    )


def method(*arguments: Any, result: Any = c_int32) -> tuple[Any, list[Any]]:
    """The signature of a call on a handle."""
    return result, [c_void_p, *arguments]


def constructor(*arguments: Any) -> tuple[Any, list[Any]]:
    return c_int32, [*arguments, POINTER(c_void_p)]


_OF_BOTH_OWNERS = {
    "free": method(result=None),
    "schedule": method(c_int64, c_void_p, c_void_p, POINTER(c_uint64)),
    "add": method(POINTER(tw_timer_spec), POINTER(c_uint64)),
    "cancel": method(c_uint64),
    "reset": method(c_uint64, c_int64),
    "retime": method(c_uint64, c_int64, c_int64),
    "pause": method(c_uint64),
    "resume": method(c_uint64),
    "finish": method(c_uint64),
    "cancel_group": method(c_uint64, POINTER(c_size_t)),
    "pause_group": method(c_uint64, POINTER(c_size_t)),
    "resume_group": method(c_uint64, POINTER(c_size_t)),
    "freeze_group": method(c_uint64, POINTER(c_int64)),
    "thaw_group": method(c_uint64, POINTER(c_int64)),
    "set_group_rate": method(c_uint64, c_uint32, c_uint32, POINTER(c_int64)),
    "group_info": method(c_uint64, POINTER(tw_group_info)),
    "scan": method(POINTER(c_uint64), POINTER(tw_timer_info)),
    "counters": method(POINTER(tw_counters)),
    "info": method(c_uint64, POINTER(tw_timer_info)),
    "remaining": method(c_uint64, POINTER(c_int64)),
    "now": method(result=c_int64),
    "next_wakeup": method(result=c_int64),
    "pending": method(result=c_size_t),
}

SIGNATURES = {
    "tw_version": (c_uint32, []),
    "tw_last_error": (c_char_p, []),
    **{f"tw_wheel_{verb}": signature for verb, signature in _OF_BOTH_OWNERS.items()},
    "tw_wheel_new": constructor(POINTER(tw_wheel_options)),
    "tw_wheel_next": method(c_int64, POINTER(tw_event)),
    **{
        f"tw_scheduler_{verb}": signature for verb, signature in _OF_BOTH_OWNERS.items()
    },
    "tw_scheduler_new": constructor(POINTER(tw_scheduler_options)),
    "tw_scheduler_packed_schedule": (c_uint64, [POINTER(tw_packed)]),
    "tw_scheduler_packed_refusal": (c_int32, []),
    "tw_scheduler_packed_reset": (c_int32, [POINTER(tw_packed)]),
    "tw_scheduler_packed_cancel": (c_int32, [POINTER(tw_packed)]),
    "tw_scheduler_take": (c_void_p, [POINTER(tw_turn)]),
    "tw_scheduler_later_wakeup": method(result=c_int64),
    "tw_scheduler_halt": method(POINTER(c_void_p), c_size_t, POINTER(c_size_t)),
    "tw_scheduler_start_run": method(c_uint64),
    "tw_scheduler_wait": method(c_int64),
    "tw_scheduler_stop": method(c_void_p),
    "tw_scheduler_fd": method(POINTER(c_int)),
    "tw_scheduler_set_time": method(c_int64),
}

library = Library("libtimewheel.so", "tw_version", SIGNATURES)
_last_error = library.quick("tw_last_error")

EXCEPTIONS: dict[int, type[Exception]] = {
    TW_ERR_ARGUMENT: ValueError,
    TW_ERR_FULL: FullError,
    TW_ERR_MEMORY: MemoryError,
    TW_ERR_STOPPED: ClosedError,
    TW_ERR_FORKED: ForkedError,
    TW_ERR_SYSTEM: OSError,
    TW_ERR_FORMAT: FormatError,
}


def error_for(status: int, text: bytes, kinds: dict[int, type[Exception]]) -> Exception:
    """The text may have been cut inside a character. It loses the name of the C function."""
    return kinds.get(status, Error)(text.decode(errors="replace").partition(": ")[2])


def check(status: int) -> int:
    if status < 0:
        raise error_for(status, _last_error(), EXCEPTIONS)
    return status


class Handle(c_void_p):
    """Freed with its last reference. Every call holds one, so free overlaps none."""

    __slots__ = ("_free", "address")

    def __init__(self, free: Any = None) -> None:
        self._free = free
        # For `pack`, and quicker to read than `value`. Keep the handle in a variable during that call.
        self.address = 0

    def __del__(self) -> None:
        # Another finalizer may still make a call, which NULL turns into an error.
        address, self.value, self.address = self.value, None, 0
        if address:
            self._free(address)


class Calls:
    """The functions that a wheel and a scheduler share."""

    def __init__(self, prefix: str) -> None:
        self.new = library.quick(f"{prefix}_new")
        self.free = library.blocking(f"{prefix}_free")
        self.schedule = library.hot(f"{prefix}_schedule")
        self.cancel = library.hot(f"{prefix}_cancel")
        self.reset = library.hot(f"{prefix}_reset")
        self.remaining = library.hot(f"{prefix}_remaining")
        self.add = library.quick(f"{prefix}_add")
        self.retime = library.quick(f"{prefix}_retime")
        self.pause = library.quick(f"{prefix}_pause")
        self.resume = library.quick(f"{prefix}_resume")
        self.finish = library.quick(f"{prefix}_finish")
        self.cancel_group = library.quick(f"{prefix}_cancel_group")
        self.pause_group = library.quick(f"{prefix}_pause_group")
        self.resume_group = library.quick(f"{prefix}_resume_group")
        self.freeze_group = library.quick(f"{prefix}_freeze_group")
        self.thaw_group = library.quick(f"{prefix}_thaw_group")
        self.set_group_rate = library.quick(f"{prefix}_set_group_rate")
        self.group_info = library.quick(f"{prefix}_group_info")
        self.scan = library.quick(f"{prefix}_scan")
        self.counters = library.quick(f"{prefix}_counters")
        self.info = library.quick(f"{prefix}_info")
        self.now = library.quick(f"{prefix}_now")
        self.next_wakeup = library.quick(f"{prefix}_next_wakeup")
        self.pending = library.quick(f"{prefix}_pending")
