"""The rows of the suite: the work, who does it, and what is read from it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ..scheduler.rows import Measure
from ..wheel.release import COMMIT

TIMEWHEEL = "timewheel"
RELEASE = "release"
CLOCK = "clock"
LABELS = {
    TIMEWHEEL: "libtimewheel",
    RELEASE: f"release {COMMIT}",
    CLOCK: "bare clock_gettime",
}

CALL_CPU = Measure("CPU per call, ns", "cpu_ns")
RATE = Measure("rate held, per second", "per_second")
LATENESS = Measure("p99 lateness of expiries, µs", "p99_ns", 1e-3)
OPERATION_CPU = Measure("CPU per operation, ns", "cpu_ns")
EXPIRED = Measure("expired, %", "expired_share", 100)


@dataclass(frozen=True)
class Row:
    name: str
    label: str
    count: int
    # The workload of main.c that each contender runs.
    workloads: Mapping[str, str]
    measures: tuple[Measure, ...]


ACTIVITY = Row(
    "activity",
    "mark activity",
    50_000_000,
    {TIMEWHEEL: "mark", CLOCK: "clock"},
    (CALL_CPU,),
)
DELAYED = Row(
    "delayed",
    "delayed operations",
    1_000_000,
    {TIMEWHEEL: "delayed", RELEASE: "delayed"},
    (RATE, LATENESS, OPERATION_CPU, EXPIRED),
)

ROWS = {row.name: row for row in (ACTIVITY, DELAYED)}
