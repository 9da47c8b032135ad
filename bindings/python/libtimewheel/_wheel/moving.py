"""Taking a group to another wheel."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import Any

from .._base.cut_off import awaited_at_exit
from .._base.signals import call_user, shielded
from .._native.saving import MovedHook
from .._native.timers import library, tw_timer_info
from .._timers.core import Core
from .._timers.groups import required
from .._timers.timer import Timer

_move_group = library.quick("tw_wheel_move_group")
_load_group = library.quick("tw_wheel_load_group")

Decode = Callable[[int], tuple[Callable[..., object], Iterable[Any]]]


def _arrivals(core: Core, call: Any, *arguments: object) -> dict[int, tw_timer_info]:
    """The timers that a call brings to ``core``, by their old ids."""
    infos: dict[int, tw_timer_info] = {}

    def note(_: object, old_id: int, info: Any) -> None:
        infos[old_id] = tw_timer_info.from_buffer_copy(info[0])

    core.require_usable()
    with awaited_at_exit():
        core.check(call(*arguments, MovedHook(note), None))
    core.groups.may_have_clocks = True
    return infos


@shielded
def move(core: Core, key: Hashable, to: Core) -> int:
    if to is core:
        raise ValueError("to is the same wheel")
    first, second = sorted((core, to), key=id)
    with first.lock, second.lock:
        core.require_usable()
        old, new = core.groups.find(required(key)), to.groups.find(key)
        infos = _arrivals(
            to, _move_group, core.handle, old.number, to.handle, new.number
        )
        for old_id, info in infos.items():
            timer = core.timers[old_id]
            core.forget(timer)
            timer._runs_once = False
            to.note(timer, info.id)
            to.groups.join(new, timer)
        core.groups.review(old)
        to.groups.review(new)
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
        group = core.groups[key] = core.groups.find(required(key))
        try:
            arguments = core.handle, group.number, data, len(data), None
            infos = _arrivals(core, _load_group, *arguments)
            try:
                for info in infos.values():
                    fn, args = call_user(decode, (info.user_data or 0,))
                    timer = new_timer(fn, tuple(args))
                    timer._runs_once = not info.period
                    core.note(timer, info.id)
                    core.groups.join(group, timer)
                    timers.setdefault(info.user_data or 0, timer)
            except BaseException:
                core.cancel_group(key)
                raise
        finally:
            core.groups.review(group)
    return timers
