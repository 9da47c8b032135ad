"""What is measured, and what it must reach."""

from __future__ import annotations

from dataclasses import dataclass

BACKLOG = 10_000_000
CROWD = 1_000_000
SMALL_CROWD = 10_000
MOST_MEGABYTES = 64
MOST_OPEN_MS = 1000


@dataclass(frozen=True)
class Side:
    """The arguments of one sample.

    Its store is "file", "backlog", "redis", or "crowd", a file that its samples share.
    """

    work: str
    contender: str
    store: str
    count: int


@dataclass(frozen=True)
class Row:
    label: str
    peer_label: str
    ours: Side
    peer: Side
    least_ratio: float | None


def _ours(work: str, count: int, store: str = "file") -> Side:
    return Side(work, "timewheel", store, count)


_BARE_SINGLE = Side("single", "sqlite", "file", 3000)
_CYCLE = _ours("cycle", 200_000)

ROWS = {
    "batches": Row(
        "put in batches",
        "bare SQLite",
        _ours("batches", 300_000),
        Side("batches", "sqlite", "file", 300_000),
        0.75,
    ),
    "single": Row(
        "single puts, 1 thread", "bare SQLite", _ours("single", 3000), _BARE_SINGLE, 0.8
    ),
    "threads": Row(
        "single puts, 16 threads",
        "bare SQLite, 1 thread",
        _ours("threads", 24_000),
        _BARE_SINGLE,
        3,
    ),
    "apart": Row(
        "the same, ids in 16 series",
        "bare SQLite, 1 thread",
        _ours("threads-apart", 24_000),
        Side("single-apart", "sqlite", "file", 3000),
        3,
    ),
    "cycle": Row(
        "put, claim and ack",
        "directories",
        _CYCLE,
        Side("cycle", "directories", "file", 5000),
        10,
    ),
    "syncfs": Row(
        "put, claim and ack",
        "directories with syncfs",
        _CYCLE,
        Side("cycle", "syncfs", "file", 20_000),
        None,
    ),
    "redis": Row(
        "the same on Redis",
        "bare pipelines",
        _ours("cycle", 200_000, "redis"),
        Side("cycle", "redis", "redis", 200_000),
        0.5,
    ),
    "backlog": Row(
        "the same on SQLite with a backlog",
        "an empty queue",
        _ours("cycle", 200_000, "backlog"),
        _CYCLE,
        0.5,
    ),
    "uuids": Row(
        "the same with UUID ids",
        "an empty queue",
        _ours("uuid-cycle", 100_000, "backlog"),
        _ours("uuid-cycle", 100_000),
        0.4,
    ),
    "waiting": Row(
        "put UUID ids that stay in the backlog",
        "an empty queue",
        _ours("uuid-waiting", 50_000, "backlog"),
        _ours("uuid-waiting", 50_000),
        None,
    ),
    "recurring": Row(
        f"claim and ack among {CROWD:,} by a cron rule",
        "as many plain ones",
        _ours("deliver-cron", CROWD),
        _ours("deliver-plain", CROWD),
        0.5,
    ),
    "recurring-redis": Row(
        "the same on Redis, among 100,000",
        "as many plain ones",
        _ours("deliver-cron", 100_000, "redis"),
        _ours("deliver-plain", 100_000, "redis"),
        0.5,
    ),
    **{
        f"{call}-{state}-{timing}": Row(
            f"{label}, {CROWD:,} {state} {when}",
            f"the same with {SMALL_CROWD:,}",
            _ours(f"{call}:{state}-{timing}", CROWD, "crowd"),
            _ours(f"{call}:{state}-{timing}", SMALL_CROWD),
            None,
        )
        for call, label in [("stats", "stats"), ("claim", "claim(1)")]
        for state in ["due", "lapsed"]
        for timing, when in [("together", "at one instant"), ("spread", "in turn")]
    },
    "claim-lapsed-against-due": Row(
        f"claim(1), {CROWD:,} lapsed in turn",
        "as many due",
        _ours("claim:lapsed-spread", CROWD, "crowd"),
        _ours("claim:due-spread", CROWD, "crowd"),
        None,
    ),
}
