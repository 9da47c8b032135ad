"""What a wheel or a scheduler says about itself."""

from __future__ import annotations

from fractions import Fraction
from typing import NamedTuple


class GroupInfo(NamedTuple):
    """The state of a group and its clock."""

    members: int
    """Its timers, running ones included."""
    freezes: int
    """The freezes that have not been thawed."""
    rate: Fraction


class Counters(NamedTuple):
    """Totals since a wheel or a scheduler was made."""

    pending: int
    peak: int
    """The highest that ``pending`` has been."""
    scheduled: int
    refused: int
    runs: int
    fired: int
    """Timers that ended with their last run."""
    cancelled: int
    bytes: int
    """The memory that the native library holds."""
    wakeups: int
    """Times that a scheduler's thread came out of a sleep."""
    lateness: tuple[int, ...]
    """A scheduler's runs by lateness: item ``n`` counts those under ``2**n`` microseconds."""
