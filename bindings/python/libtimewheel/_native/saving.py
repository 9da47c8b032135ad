"""What the package uses of save and load in timewheel.h. A test holds it against the header."""

from __future__ import annotations

from ctypes import CFUNCTYPE, POINTER, Structure, c_int32, c_size_t, c_uint64, c_void_p

from .timers import (
    SIGNATURES,
    constructor,
    fields,
    method,
    tw_timer_info,
    tw_wheel_options,
)


class tw_numbers(Structure):
    _fields_ = fields(c_uint64, "callback release user_data tag")


Encoder = CFUNCTYPE(c_int32, c_void_p, c_uint64, c_void_p, POINTER(tw_numbers))
Writer = CFUNCTYPE(c_int32, c_void_p, c_void_p, c_size_t)
Visitor = CFUNCTYPE(c_int32, c_void_p, POINTER(tw_timer_info))
MovedHook = CFUNCTYPE(None, c_void_p, c_uint64, POINTER(tw_timer_info))

SIGNATURES.update(
    tw_wheel_move_group=method(c_uint64, c_void_p, c_uint64, MovedHook, c_void_p),
    tw_wheel_save_group=method(c_uint64, Encoder, Writer, c_void_p),
    tw_wheel_load_group=method(
        c_uint64, c_void_p, c_size_t, c_void_p, MovedHook, c_void_p
    ),
    tw_wheel_save=method(Encoder, Writer, c_void_p),
    tw_wheel_load=constructor(
        c_void_p, c_size_t, POINTER(tw_wheel_options), c_void_p, c_void_p
    ),
    tw_wheel_walk=method(Visitor, c_void_p),
)
