"""What the package uses of the patterns in timewheel.h. A test holds it against the header."""

from __future__ import annotations

from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    c_double,
    c_int32,
    c_int64,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
)

from .timers import SIGNATURES, Sized, constructor, fields, method

TW_OUTCOME_SUCCESS, TW_OUTCOME_LATER, TW_OUTCOME_AGAIN, TW_OUTCOME_GIVE_UP = range(4)
TW_END_CANCELLED, TW_END_STOPPED = 2, 3
TW_END_COMPLETED, TW_END_GAVE_UP, TW_END_EXPIRED, TW_END_DROPPED = range(5, 9)
TW_DROP_OLDEST, TW_ATTEMPTED = 16, 32
TW_IDLE_READ, TW_IDLE_WRITE, TW_IDLE_BOTH = 1, 2, 3

EndHook = CFUNCTYPE(None, c_void_p, c_void_p, c_uint64, c_int32)
AttemptHook = CFUNCTYPE(c_int32, c_void_p, c_void_p, c_uint64, c_uint64)
TimedOutHook = CFUNCTYPE(None, c_void_p, c_void_p, c_uint64, c_uint64)
IdleHook = CFUNCTYPE(None, c_void_p, c_void_p, c_int32, c_int32)
RenewHook = CFUNCTYPE(c_int32, c_void_p, c_void_p, c_size_t, c_uint64, c_uint64)
LostHook = CFUNCTYPE(None, c_void_p, c_void_p, c_size_t, c_uint64, c_int32)
ReadyHook = CFUNCTYPE(c_int32, c_void_p, c_void_p)


class tw_backoff(Sized):
    _fields_ = (
        fields(c_uint32, "size flags")
        + fields(c_int64, "first")
        + fields(c_double, "factor")
        + fields(c_uint64, "retries")
        + fields(c_int64, "cap")
        + fields(c_double, "jitter")
        + fields(POINTER(c_int64), "ladder")
        + fields(c_uint64, "ladder_length seed")
    )


class tw_retrier_options(Sized):
    _fields_ = (
        fields(c_uint32, "size flags")
        + fields(c_uint64, "max_in_flight")
        + fields(c_void_p, "context")
    )


class tw_retry_spec(Sized):
    _fields_ = (
        fields(c_uint32, "size flags")
        + fields(POINTER(tw_backoff), "backoff")
        + fields(c_int64, "attempt_timeout")
        + fields(AttemptHook, "attempt")
        + fields(TimedOutHook, "timed_out")
        + fields(EndHook, "done")
        + fields(c_void_p, "user_data")
        + fields(c_int64, "timeout")
    )


class tw_idle_options(Sized):
    _fields_ = (
        fields(c_uint32, "size flags")
        + fields(c_int64, "read write both")
        + fields(IdleHook, "on_idle")
        + fields(EndHook, "release")
        + fields(c_void_p, "user_data context")
    )


class tw_lease_keeper_options(Sized):
    _fields_ = (
        fields(c_uint32, "size flags")
        + fields(c_int64, "ttl")
        + fields(RenewHook, "renew")
        + fields(LostHook, "on_lost")
        + fields(c_void_p, "release context")
    )


class tw_key(Structure):
    _fields_ = fields(c_void_p, "bytes") + fields(c_size_t, "length")


class tw_operation_spec(Sized):
    _fields_ = (
        fields(c_uint32, "size flags")
        + fields(POINTER(tw_key), "keys")
        + fields(c_uint64, "key_count")
        + fields(c_int64, "timeout")
        + fields(ReadyHook, "ready")
        + fields(EndHook, "done release")
        + fields(c_void_p, "user_data")
    )


SIGNATURES.update(
    tw_backoff_gap=(c_int32, [POINTER(tw_backoff), c_uint64, POINTER(c_int64)]),
    tw_retrier_new=constructor(c_void_p, POINTER(tw_retrier_options)),
    tw_retrier_free=method(result=None),
    tw_retrier_start=method(POINTER(tw_retry_spec), POINTER(c_uint64)),
    tw_retrier_report=method(c_uint64, c_uint64, c_int32),
    tw_retrier_retry_after=method(c_uint64, c_uint64, c_int64),
    tw_retrier_awaits=method(c_uint64, c_uint64),
    tw_retrier_cancel=method(c_uint64),
    tw_retrier_in_flight=method(result=c_size_t),
    tw_idle_new=constructor(c_void_p, POINTER(tw_idle_options)),
    tw_idle_free=method(result=None),
    tw_idle_read=method(result=None),
    tw_idle_wrote=method(result=None),
    tw_lease_keeper_new=constructor(c_void_p, POINTER(tw_lease_keeper_options)),
    tw_lease_keeper_free=method(result=None),
    tw_lease_keeper_hold=method(c_void_p, c_size_t, POINTER(c_uint64)),
    tw_lease_keeper_release=method(c_uint64),
    tw_lease_keeper_report=method(c_uint64, c_uint64, c_int32),
    tw_lease_keeper_awaits=method(c_uint64, c_uint64),
    tw_lease_keeper_holds=method(c_uint64, result=c_size_t),
    tw_purgatory_new=constructor(c_void_p, c_void_p),
    tw_purgatory_free=method(result=None),
    tw_purgatory_watch=method(POINTER(tw_operation_spec), POINTER(c_uint64)),
    tw_purgatory_check=method(c_void_p, c_size_t, POINTER(c_size_t)),
    tw_purgatory_cancel_key=method(c_void_p, c_size_t, POINTER(c_size_t)),
    tw_purgatory_complete=method(c_uint64),
    tw_purgatory_cancel=method(c_uint64),
    tw_purgatory_pending=method(result=c_size_t),
)
