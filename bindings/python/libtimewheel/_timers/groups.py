"""The numbers that stand for groups, which are any hashables."""

from __future__ import annotations

import hashlib
from collections.abc import Hashable
from typing import Any

# The numbers that are handed out in turn stay below it.
FIRST_LASTING = 2**63


class Group:
    """A group that has members, or a clock that is not the ordinary one."""

    __slots__ = ("key", "members", "number")

    def __init__(self, key: Hashable, number: int) -> None:
        self.key, self.number = key, number
        self.members: dict[int, Any] = {}


def _is_literal(key: object) -> bool:
    if type(key) is tuple:
        return all(map(_is_literal, key))
    return type(key) in (int, str, bytes)


def lasting_number(key: Hashable) -> int | None:
    """The same in every process, so that a loaded wheel finds the clock of a group with no timers."""
    if not _is_literal(key):
        return None
    digest = hashlib.blake2b(ascii(key).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little") | FIRST_LASTING
