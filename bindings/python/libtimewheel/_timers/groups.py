"""The numbers that stand for groups, which are any hashables. The groups themselves are the library's."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Hashable
from ctypes import c_int64, c_size_t
from typing import Any

from .._native.timers import TW_NOT_FOUND, tw_group_info
from .owned import Owned


class Group:
    """``members`` are the timers to let go of when it is cancelled."""

    __slots__ = ("key", "members", "number")

    def __init__(self, key: Hashable, number: int) -> None:
        self.key, self.number = key, number
        self.members: dict[Any, None] = {}


def required(key: Hashable) -> Hashable:
    if key is None:
        raise ValueError("group is None, which means no group")
    return key


class Groups(dict[Hashable, Group]):
    """Those whose numbers the library knows, by members or by a clock. Used under the owner's lock."""

    def __init__(self, owner: Owned) -> None:
        self.owner: Owned = weakref.proxy(owner)
        self.numbers = itertools.count(1)
        self.may_have_clocks = False

    def find(self, key: Hashable) -> Group:
        """A new one is not kept until it is joined or reviewed."""
        return self.get(key) or Group(key, self.number_for(key))

    def number_for(self, key: Hashable) -> int:
        return next(self.numbers)

    def join(self, group: Group, timer: Any) -> None:
        timer._group = group
        group.members[timer], self[group.key] = None, group

    def leave(self, group: Group, timer: Any) -> None:
        if group.members.pop(timer, self) is None and not group.members:
            self.review(group)

    def review(self, group: Group) -> None:
        if group.members or self.may_have_clocks and self.has_clock(group):
            self[group.key] = group
        else:
            self.pop(group.key, None)

    def has_clock(self, group: Group) -> bool:
        info = self.info(group)
        return bool(info.freezes or info.numerator != info.denominator)

    def info(self, group: Group) -> tw_group_info:
        owner, info = self.owner, tw_group_info()
        if not owner.found(owner.calls.group_info(owner.handle, group.number, info)):
            info.numerator = info.denominator = 1
        return info

    def act(self, call: Any, key: Hashable) -> int:
        owner, count = self.owner, c_size_t()
        with owner.lock:
            group = self.find(key)
            owner.found(call(owner.handle, group.number, count))
            self.review(group)
        return count.value

    def change_clock(self, call: Any, key: Hashable, *terms: int) -> float | None:
        owner, at = self.owner, c_int64()
        with owner.lock:
            group, self.may_have_clocks = self.find(required(key)), True
            status = owner.check(call(owner.handle, group.number, *terms, at))
            self.review(group)
        return None if status == TW_NOT_FOUND else owner.from_time(at.value)
