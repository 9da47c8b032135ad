"""When a recurring message is due."""

from __future__ import annotations

from ctypes import c_int64
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone, tzinfo
from typing import Literal, TypedDict, Union

from .._native.values import Moment, Seconds, limit, nanoseconds
from .native import TW_QUEUE_MISSED_LATEST, call, tw_queue_rule
from .values import from_epoch, text, unix_time, when, without_nul

Zone = Union[str, tzinfo]
Missed = Literal["all", "latest"]


class RuleFields(TypedDict, total=False):
    cron: str | None
    every: Seconds | None
    timezone: Zone | None
    start: Moment | None
    end: Moment | None
    count: int | None
    missed: Missed


@dataclass(frozen=True)
class Rule:
    """When a recurring message is due: by ``cron`` in ``timezone`` (UTC unless given), or ``every`` period.

    No occurrence comes before ``start`` or after ``end``, and there are at most ``count``. Those that
    have passed by the time of the put are skipped. After downtime each missed one is delivered, or with
    ``missed="latest"`` only the newest. A put checks the rule.
    """

    cron: str | None = None
    every: Seconds | None = None
    timezone: Zone | None = None
    start: Moment | None = None
    end: Moment | None = None
    count: int | None = None
    missed: Missed = "all"


class Cron:
    """The times that a cron rule names in a zone. Raises ``ValueError`` for a rule that a put would refuse."""

    def __init__(self, rule: str, timezone: Zone = "UTC") -> None:
        self._texts = _c_text(rule, "cron"), _zone_name(timezone)
        self.next_after(0)

    def next_after(self, moment: Moment) -> datetime | None:
        """The first time after an aware datetime or a Unix time, in UTC. None if none comes before 2255."""
        found = c_int64()
        is_found = call("cron_next", *self._texts, unix_time(moment, "moment"), found)
        return from_epoch(found.value) if is_found else None

    def __repr__(self) -> str:
        return f"Cron{tuple(it.decode() for it in self._texts)!r}"


def _c_text(value: str, name: str) -> bytes:
    return without_nul(text(value, name), name)


def _zone_name(zone: Zone) -> bytes:
    if isinstance(zone, tzinfo):
        # Those of zoneinfo and of pytz.
        name = getattr(zone, "key", None) or getattr(zone, "zone", None)
        if name is None and zone != timezone.utc:
            raise ValueError(
                f"timezone {zone!r} has no name; give one such as Europe/Berlin"
            )
        zone = name or "UTC"
    return _c_text(zone, "timezone")


def rule_to_native(rule: Rule, is_real_clock: bool) -> tw_queue_rule:
    if rule.missed not in ("all", "latest"):
        raise ValueError("missed must be 'all' or 'latest'")

    # To C, 0 means none. Below it is the epoch, or for a period a refusal with the reason.
    def time_of(moment: Moment | None, name: str) -> int:
        return 0 if moment is None else when(None, moment, is_real_clock, name)[0] or -1

    return tw_queue_rule(
        flags=TW_QUEUE_MISSED_LATEST if rule.missed == "latest" else 0,
        cron=None if rule.cron is None else _c_text(rule.cron, "cron"),
        timezone=None if rule.timezone is None else _zone_name(rule.timezone),
        every=0 if rule.every is None else nanoseconds(rule.every, "every") or -1,
        start=time_of(rule.start, "start"),
        end=time_of(rule.end, "end"),
        count=limit(rule.count, "count"),
    )


def rule_from_native(native: tw_queue_rule) -> Rule:
    return Rule(
        native.cron and native.cron.decode(),
        timedelta(microseconds=native.every // 1000) or None,
        native.timezone and native.timezone.decode(),
        from_epoch(native.start) if native.start else None,
        from_epoch(native.end) if native.end else None,
        native.count or None,
        "latest" if native.flags else "all",
    )
