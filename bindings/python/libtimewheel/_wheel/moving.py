"""Taking a group to another wheel."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import Any

from .._base.signals import call_user, shielded
from .._driving.exit import awaited_at_exit
from .._native.saving import MovedHook
from .._native.timers import library, tw_timer_info
from .._timers.core import Core
from .._timers.groups import Group
from .._timers.timer import Timer

_move_group = library.quick("tw_wheel_move_group")
_load_group = library.quick("tw_wheel_load_group")

Decode = Callable[[int], tuple[Callable[..., object], Iterable[Any]]]


def required(key: Hashable) -> Hashable:
    if key is None:
        raise ValueError("group is None, which means no group")
    return key


def _arrivals(core: Core, call: Any, *arguments: object) -> dict[int, tw_timer_info]:
    """The timers that a call brings to ``core``, by their old ids."""
    infos: dict[int, tw_timer_info] = {}

    def note(_: object, old_id: int, info: Any) -> None:
        infos[old_id] = tw_timer_info.from_buffer_copy(info[0])

    core.require_usable()
    with awaited_at_exit():
        core.check(call(*arguments, MovedHook(note), None))
    core.may_have_clocks = True
    return infos


def _settle_in(core: Core, group: Group, timer: Timer, info: tw_timer_info) -> None:
    timer._core, timer._id, timer._group = core, info.id, group
    timer._may_repeat = info.period != 0
    core.timers[info.id] = group.members[info.id] = timer


@shielded
def move(core: Core, key: Hashable, to: Core) -> int:
    if to is core:
        raise ValueError("to is the same wheel")
    first, second = sorted((core, to), key=id)
    with first.lock, second.lock:
        core.require_usable()
        old, new = core.group(required(key)), to.group(key)
        infos = _arrivals(
            to, _move_group, core.handle, old.number, to.handle, new.number
        )
        for old_id, info in infos.items():
            timer = core.timers[old_id]
            core.forget(timer)
            _settle_in(to, new, timer, info)
            if core.held is timer:
                core.held, timer._may_repeat = None, True
        core.review(old)
        to.review(new)
    return len(infos)


@shielded
def load(
    core: Core,
    key: Hashable,
    data: bytes,
    decode: Decode,
    new_timer: Callable[[Any, Any], Timer],
) -> dict[int, Timer]:
    data, timers = bytes(memoryview(data)), dict[int, Timer]()
    with core.lock:
        group = core.groups[key] = core.group(required(key))
        try:
            arguments = core.handle, group.number, data, len(data), None
            infos = _arrivals(core, _load_group, *arguments)
            try:
                for info in infos.values():
                    fn, args = call_user(decode, (info.user_data or 0,))
                    timer = new_timer(fn, tuple(args))
                    _settle_in(core, group, timer, info)
                    timers.setdefault(info.user_data or 0, timer)
            except BaseException:
                core.cancel_group(key)
                raise
        finally:
            core.review(group)
    return timers
