"""Saving and loading a wheel. The user's code runs before or after the native call, never inside."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterable
from ctypes import string_at
from typing import Any

from ._core import Core, Group
from ._native import Handle, check, library, tw_timer_info
from ._native_saving import Encoder, Visitor, Writer
from ._timer import Timer
from ._values import whole

_save = library.quick("tw_wheel_save")
_load = library.quick("tw_wheel_load")
_walk = library.quick("tw_wheel_walk")

Decode = Callable[[int], tuple[Callable[..., object], Iterable[Any], Hashable]]


def _number(value: int) -> int:
    number = whole(value, "what encode returns")
    if not 0 <= number < 2**64:
        raise ValueError("what encode returns must be from 0 to 2**64 - 1")
    return number


def save(core: Core, encode: Callable[[Timer], int]) -> bytes:
    numbers: dict[int, int] = {}
    saved: list[bytes] = []

    def fill_in(_: object, timer_id: int, __: object, out: Any) -> int:
        out[0].user_data = numbers[timer_id]
        encoded.append(timer_id)
        return 0

    def write(_: object, address: int, length: int) -> int:
        saved.append(string_at(address, length))
        return 0

    encoded: list[int] = []
    while True:
        with core.lock:
            missing = [
                timer for timer in core.timers.values() if timer._id not in numbers
            ]
            if not missing:
                core.check(_save(core.handle, Encoder(fill_in), Writer(write), None))
                # ctypes prints an exception in a hook, such as an interrupt, and carries on.
                if not saved or len(encoded) != len(core.timers):
                    raise InterruptedError("the save was interrupted")
                return saved[0]
        # Another thread may add more meanwhile.
        numbers.update({timer._id: _number(encode(timer)) for timer in missing})


def load(
    core: Core, data: bytes, decode: Decode, new_timer: Callable[[Any, Any], Timer]
) -> dict[int, Timer]:
    """Replace the native wheel of a new core."""
    handle, data = Handle(core.calls.free), bytes(memoryview(data))
    check(_load(data, len(data), None, None, None, handle))
    core.handle = handle
    infos: list[tw_timer_info] = []

    def note(_: object, info: Any) -> int:
        infos.append(tw_timer_info.from_buffer_copy(info[0]))
        return 0

    check(_walk(handle, Visitor(note), None))
    if len(infos) != core.calls.pending(handle):
        raise InterruptedError("the load was interrupted")
    timers: dict[int, Timer] = {}
    keys: dict[int, Hashable] = {0: None}
    for info in infos:
        fn, args, key = decode(info.user_data or 0)
        timer = timers[info.user_data or 0] = core.timers[info.id] = new_timer(
            fn, tuple(args)
        )
        timer._id, timer._may_repeat = info.id, True
        if key is not None:
            timer._group = core.groups.setdefault(key, Group(key, info.group))
            timer._group.members[info.id] = timer
        number = 0 if timer._group is None else timer._group.number
        if keys.setdefault(info.group, key) != key or number != info.group:
            raise ValueError(
                "decode must put the timers in the groups that they were saved in"
            )
    core.group_numbers = itertools.count(max(keys) + 1)
    return timers
