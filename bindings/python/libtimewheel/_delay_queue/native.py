"""What the package uses of timewheel_queue.h. A test holds it against the header."""

from __future__ import annotations

import functools
import threading
from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    c_char_p,
    c_int32,
    c_int64,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
)
from typing import Any

from .._base.cut_off import awaited_at_exit
from .._base.errors import (
    DeniedError,
    UnavailableError,
    UnknownOutcomeError,
)
from .._base.green import without_stalling
from .._native import timers as _native
from .._native.library import Library
from .._native.patterns import tw_backoff
from .._native.timers import Sized, constructor, fields, method
from .log import LogHook, lines, log_lines

TW_QUEUE_ERR_UNAVAILABLE, TW_QUEUE_ERR_UNKNOWN_OUTCOME = -32, -33
TW_QUEUE_ERR_DENIED = -34
TW_QUEUE_RELAXED_SYNC, TW_QUEUE_ALLOW_EVICTION = 0x10000, 0x20000
TW_QUEUE_REPLACE, TW_QUEUE_FROM_HANDLER = 0x40000, 0x80000
TW_QUEUE_UNCLAIMED, TW_QUEUE_CLAIMED, TW_QUEUE_DEAD = 1, 2, 3
TW_QUEUE_UNTIL_IDLE, TW_QUEUE_OUTCOME_RELEASE = 0x100000, 100
TW_QUEUE_MISSED_LATEST = 0x200000
TW_QUEUE_EVENT_START, TW_QUEUE_EVENT_TIMED_OUT, TW_QUEUE_EVENT_DEAD = 1, 3, 4


class tw_queue_options(Sized):
    _fields_ = (
        fields(c_uint32, "size flags")
        + fields(c_int64, "timeout")
        + fields(c_char_p, "name ca_file")
        + [("log", LogHook), ("context", c_void_p)]
    )


class tw_queue_consumer_options(Sized):
    _fields_ = (
        fields(c_uint32, "size flags")
        + fields(c_int64, "lease")
        + fields(POINTER(tw_backoff), "backoff")
        + [("concurrency", c_size_t), ("timeout", c_int64)]
        + fields(c_void_p, "on_dead context")
    )


class tw_queue_rule(Sized):
    _fields_ = (
        fields(c_uint32, "size flags")
        + fields(c_char_p, "cron timezone")
        + fields(c_int64, "every start end")
        + fields(c_uint64, "count")
    )


class tw_queue_item(Structure):
    _fields_ = (
        fields(c_uint32, "size flags")
        + fields(c_int64, "when")
        + [("id", c_char_p), ("id_length", c_size_t)]
        + [("payload", c_char_p), ("payload_length", c_size_t)]
    )


class tw_queue_message(Sized):
    _fields_ = (
        fields(c_uint32, "size flags")
        + [("due", c_int64), ("attempt", c_uint64), ("at", c_int64)]
        + fields(c_uint64, "number token")
        + [("id", c_void_p), ("id_length", c_size_t)]
        + [("payload", c_void_p), ("payload_length", c_size_t)]
        + [("error", c_char_p), ("failed_at", c_int64), ("state", c_uint64)]
        + [("rule", POINTER(tw_queue_rule))]
        + fields(c_uint64, "occurrence stands_for")
        + fields(c_size_t, "series_id_length")
    )


class tw_queue_statistics(Sized):
    _fields_ = (
        fields(c_uint32, "size flags")
        + fields(c_uint64, "waiting due claimed dead")
        + fields(c_int64, "lag")
    )


MessagePointer, RulePointer = POINTER(tw_queue_message), POINTER(tw_queue_rule)
NameVisitor = CFUNCTYPE(None, c_void_p, c_void_p, c_size_t)
_BYTES = (c_char_p, c_size_t)
_OUT = POINTER(c_void_p)

SIGNATURES = {
    "tw_queue_version": (c_uint32, []),
    "tw_queue_last_error": (c_char_p, []),
    "tw_queue_open": constructor(c_char_p, POINTER(tw_queue_options)),
    "tw_queue_stop": method(),
    "tw_queue_free": method(result=None),
    "tw_queue_set_time": method(c_int64),
    "tw_queue_put": method(*_BYTES, *_BYTES, c_int64, c_uint32),
    "tw_queue_put_recurring": method(
        *_BYTES, *_BYTES, POINTER(tw_queue_rule), c_uint32
    ),
    "tw_queue_cron_next": (c_int32, [c_char_p, c_char_p, c_int64, POINTER(c_int64)]),
    "tw_queue_put_many_recurring": method(
        POINTER(tw_queue_item), POINTER(RulePointer), c_size_t, POINTER(c_size_t)
    ),
    "tw_queue_cancel": method(*_BYTES),
    "tw_queue_reschedule": method(*_BYTES, c_int64, c_uint32),
    "tw_queue_requeue": method(*_BYTES, c_int64),
    "tw_queue_claim": method(c_size_t, c_int64, c_int64, _OUT),
    "tw_queue_wait": method(c_int64),
    "tw_queue_ack": method(MessagePointer),
    "tw_queue_ack_many": method(POINTER(MessagePointer), c_size_t, POINTER(c_size_t)),
    "tw_queue_nack": method(MessagePointer, c_int64),
    "tw_queue_release": method(MessagePointer),
    "tw_queue_extend": method(MessagePointer, c_int64),
    "tw_queue_dead_letter": method(MessagePointer),
    "tw_queue_list": method(c_uint32, MessagePointer, c_size_t, _OUT),
    "tw_queue_get": method(*_BYTES, _OUT),
    "tw_queue_contains": method(*_BYTES),
    "tw_queue_holds": method(MessagePointer),
    "tw_queue_names": method(NameVisitor, c_void_p),
    "tw_queue_requeue_dead": method(c_int64, POINTER(c_uint64)),
    "tw_queue_purge_dead": method(POINTER(c_uint64)),
    "tw_queue_stats": method(POINTER(tw_queue_statistics)),
    "tw_queue_length": method(POINTER(c_uint64)),
    "tw_queue_batch_length": method(result=c_size_t),
    "tw_queue_batch_messages": method(result=POINTER(MessagePointer)),
    "tw_queue_batch_free": method(result=None),
    "tw_queue_consumer_new": method(POINTER(tw_queue_consumer_options), _OUT),
    "tw_queue_consumer_poll": method(c_int64, _OUT),
    "tw_queue_consumer_finish": method(MessagePointer, c_int32),
    "tw_queue_consumer_explain": method(MessagePointer, c_char_p),
    "tw_queue_consumer_retry_after": method(MessagePointer, c_int64),
    "tw_queue_consumer_snooze": method(MessagePointer, c_int64),
    "tw_queue_consumer_release_all": method(),
    "tw_queue_consumer_stop": method(),
    "tw_queue_consumer_free": method(result=None),
}

_NEVER_BLOCK = {"last_error", "batch_length", "batch_messages", "batch_free"} | {
    f"consumer_{verb}"
    for verb in ("finish", "explain", "retry_after", "snooze", "release_all", "stop")
}
# A daemon thread that entered a hook while the interpreter ends would abort the process.
_HAVE_HOOKS = {
    "put",
    "put_many_recurring",
    "claim",
    "dead_letter",
    "names",
    "consumer_poll",
}

_EXCEPTIONS = {
    **_native.EXCEPTIONS,
    TW_QUEUE_ERR_UNAVAILABLE: UnavailableError,
    TW_QUEUE_ERR_UNKNOWN_OUTCOME: UnknownOutcomeError,
    TW_QUEUE_ERR_DENIED: DeniedError,
}


@functools.cache
def _library() -> Library:
    """Loaded by the first queue, so that a program with only timers carries no database."""
    return Library("libtimewheel_queue.so", "tw_queue_version", SIGNATURES)


@functools.cache
def function(verb: str) -> Any:
    name = f"tw_queue_{verb}"
    library = _library()
    return (library.quick if verb in _NEVER_BLOCK else library.blocking)(name)


def _status_and_cause(verb: str, arguments: tuple[Any, ...]) -> tuple[int, bytes]:
    """In one step, because the cause is kept by the thread that made the call."""
    if verb in _HAVE_HOOKS and threading.get_ident() != threading.main_thread().ident:
        with awaited_at_exit():
            status = function(verb)(*arguments)
    else:
        status = function(verb)(*arguments)
    return status, function("last_error")() if status < 0 else b""


def call(verb: str, *arguments: Any) -> bool:
    """Whether the status is TW_OK. An error is raised as its exception."""
    try:
        if verb in _NEVER_BLOCK:
            status, cause = _status_and_cause(verb, arguments)
        else:
            status, cause = without_stalling(_status_and_cause, verb, arguments)
    finally:
        if lines:
            log_lines()
    if status < 0:
        raise _native.error_for(status, cause, _EXCEPTIONS)
    return status == _native.TW_OK
