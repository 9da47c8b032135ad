"""Saving and loading a wheel."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterable
from ctypes import c_char
from typing import Any

from .._base.cut_off import awaited_at_exit, is_cut_off
from .._base.errors import Error
from .._native.saving import Encoder, Visitor, Writer
from .._native.timers import Handle, check, library, tw_timer_info
from .._native.values import unsigned
from .._timers.groups import Group
from .._timers.timer import Timer
from .core import FIRST_LASTING, WheelCore, lasting_number

_save = library.quick("tw_wheel_save")
_save_group = library.quick("tw_wheel_save_group")
_load = library.quick("tw_wheel_load")
_walk = library.quick("tw_wheel_walk")

Decode = Callable[[int], tuple[Callable[..., object], Iterable[Any], Hashable]]


def _make_clocks_lasting(core: WheelCore) -> None:
    """A load finds the clock of a group with no timer left only by the group's lasting number."""
    groups = core.groups
    for key, group in [*groups.items()]:
        number = lasting_number(key)
        if group.number == number or any(map(core.has_run_to_begin, group.members)):
            continue
        if not groups.has_clock(group):
            continue
        if number is None or number in groups.renamed:
            raise Error(
                f"the group {key!r} has a clock but no timer, so a load could not find it; "
                "name groups by text, bytes, integers, enums or tuples of those"
            )
        clock, group.number, old = groups.info(group), number, group.number
        terms = clock.numerator, clock.denominator
        groups.change_clock(core.calls.set_group_rate, key, *terms)
        for _ in range(clock.freezes):
            groups.change_clock(core.calls.freeze_group, key)
        core.found(core.calls.cancel_group(core.handle, old, None))


def save(
    core: WheelCore, encode: Callable[[Timer], int], key: Hashable = None
) -> bytes:
    """The group ``key``, or else the whole wheel."""
    saved: list[bytes] = []
    errors: list[BaseException] = []

    def fill_in(_: object, timer_id: int, __: object, out: Any) -> int:
        try:
            out[0].user_data = unsigned(
                encode(waiting[timer_id]), "what encode returns"
            )
            del waiting[timer_id]
        except BaseException as error:
            errors.append(error)
        return bool(errors) or is_cut_off()

    def write(_: object, address: int, length: int) -> int:
        # Not `string_at`, whose length is a C int.
        saved.append(bytes((c_char * length).from_address(address)))
        return 0

    # Held around `encode`, or other threads could end its timers, and add more than it keeps up with.
    with core.lock, awaited_at_exit():
        hooks = Encoder(fill_in), Writer(write), None
        if key is None:
            _make_clocks_lasting(core)
            waiting = core.timers.copy()
            status = _save(core.handle, *hooks)
        else:
            group = core.groups.find(key)
            waiting = {it._id: it for it in group.members}
            status = _save_group(core.handle, group.number, *hooks)
        if errors:
            raise errors.pop()
        core.check(status)
        # ctypes prints an exception that leaves a hook, such as an interrupt, and carries on.
        if not saved or any(map(core.has_run_to_begin, waiting.values())):
            raise InterruptedError("the save was interrupted")
    return saved[0]


def _in_firing_order(core: WheelCore) -> list[tw_timer_info]:
    infos: list[tw_timer_info] = []

    def note(_: object, info: Any) -> int:
        infos.append(tw_timer_info.from_buffer_copy(info[0]))
        return is_cut_off()

    with awaited_at_exit():
        check(_walk(core.handle, Visitor(note), None))
    if len(infos) != core.calls.pending(core.handle):
        raise InterruptedError("the load was interrupted")
    return infos


def load(
    core: WheelCore, data: bytes, decode: Decode, new_timer: Callable[[Any, Any], Timer]
) -> dict[int, Timer]:
    """Replace the native wheel of a new core."""
    core.handle, data = Handle(core.calls.free), bytes(memoryview(data))
    check(_load(data, len(data), None, None, None, core.handle))
    # It may have been saved so, and otherwise this costs only an empty pass.
    core.is_mid_pass = True
    timers: dict[int, Timer] = {}
    keys: dict[int, Hashable] = {0: None}
    for info in _in_firing_order(core):
        number = info.user_data or 0
        fn, args, key = decode(number)
        timer = new_timer(fn, tuple(args))
        timer._runs_once = not info.period
        core.note(timer, info.id)
        timers.setdefault(number, timer)
        if key is not None:
            core.groups.join(core.groups.get(key) or Group(key, info.group), timer)
        group = 0 if timer._group is None else timer._group.number
        if keys.setdefault(info.group, key) != key or group != info.group:
            raise ValueError(
                "decode must put the timers in the groups that they were saved in"
            )
    counted = (number for number in keys if number < FIRST_LASTING)
    groups = core.groups
    groups.numbers, groups.may_have_clocks = itertools.count(max(counted) + 1), True
    groups.renamed = frozenset(it for it in keys if it != lasting_number(keys[it]))
    return timers
