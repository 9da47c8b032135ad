"""The rows of the suite: the work, who does it, and what is read from it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..sampling import RUNS, Sample, sample_process
from .contenders import JDK, NANOSLEEP, NETTY, TIMEWHEEL, Contender
from .watching import WATCH_SECONDS, sample_idle_process

IN_FLIGHT = 100_000
PAIRS = 2_400_000
SPREAD_NS = 2_000_000_000
IDLE_TIMERS = 1_000_000


@dataclass(frozen=True)
class Measure:
    """One figure of a sample, and how it is shown."""

    label: str
    key: str
    scale: float = 1
    # A count that should be zero shows its worst run, which a median would hide.
    is_count: bool = False


CPU = Measure("CPU per pair, ns", "cpu_ns")
WALL = Measure("wall time per pair, ns", "wall_ns")
P50 = Measure("p50, µs", "p50_ns", 1e-3)
P99 = Measure("p99, µs", "p99_ns", 1e-3)
EARLY = Measure("timers early", "early", is_count=True)
CORE_SHARE = Measure("share of a core, %", "core_share", 100)
TIMER_SWITCHES = Measure("switches, timer thread", "timer_switches", is_count=True)
ALL_SWITCHES = Measure("switches, whole process", "process_switches", is_count=True)
OWN_WAKEUPS = Measure("wake-ups by its own counter", "own_wakeups", is_count=True)
BYTES = Measure("bytes per timer", "bytes_per_timer")


@dataclass(frozen=True)
class Row:
    name: str
    label: str
    arguments: tuple[object, ...]
    measures: tuple[Measure, ...]
    contenders: tuple[Contender, ...] = (TIMEWHEEL, NETTY, JDK)
    same_for_all: tuple[str, ...] = ("timers", "checksum")
    sample: Callable[[Sequence[str]], Sample] = sample_process
    runs: int = RUNS


def rpc_row(producers: int) -> Row:
    label = f"rpc, {producers} producer{'s' if producers > 1 else ''}"
    arguments = ("rpc", producers, IN_FLIGHT, PAIRS)
    return Row(f"rpc{producers}", label, arguments, (CPU, WALL))


def lateness_arguments(timers: int, tick_ns: int) -> tuple[object, ...]:
    return ("lateness", timers, SPREAD_NS // timers, tick_ns)


RPC_1, RPC_2, RPC_8 = map(rpc_row, (1, 2, 8))
LATENESS = Row(
    "lateness",
    "lateness, 1 ms tick",
    lateness_arguments(100_000, tick_ns=1_000_000),
    (P50, P99, EARLY),
)
FINE_LATENESS = Row(
    "fine",
    "lateness, 10 µs tick",
    lateness_arguments(4_000, tick_ns=10_000),
    (P50, P99, EARLY),
    contenders=(TIMEWHEEL, NANOSLEEP),
)
IDLE = Row(
    "idle",
    f"idle for {WATCH_SECONDS} s",
    ("idle", IDLE_TIMERS),
    (CORE_SHARE, TIMER_SWITCHES, ALL_SWITCHES, OWN_WAKEUPS, BYTES),
    same_for_all=("timers",),
    sample=sample_idle_process,
    runs=3,
)

ROWS = {row.name: row for row in (RPC_1, RPC_2, RPC_8, LATENESS, FINE_LATENESS, IDLE)}
