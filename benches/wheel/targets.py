"""The wheel's targets, and tables of how a run stands against them."""

from __future__ import annotations

from ..verdicts import at_least, at_most, captioned, quotient
from .contenders import (
    BATCHED,
    INTRUSIVE,
    LIBEV,
    RELEASE,
    RELEASE_DISCARD,
    TIMEWHEEL,
    Contender,
)
from .results import (
    BUFFED,
    CHURNED,
    COSTS,
    FILLED,
    HEADLINE_SIZE,
    TIMES,
    Measure,
    Results,
)

# Times faster than the release, by size and in the order of the rows. Elsewhere: 1.
LEAST_SPEED_UPS = {
    1_000: (1.3, 3, 1.3, 1.5, 1.4, 1),
    100_000: (1.1, 3, 1.8, 2, 1.5, 1.5),
    HEADLINE_SIZE: (1, 4, 1.2, 1.8, 1.1, 1.1),
}
MOST_BYTES = {FILLED: 42, CHURNED: 62, BUFFED: 88}
BATCHED_ROWS = ("cancel", "rpc", "heartbeat")


def speed_up(
    results: Results, size: int, of: Measure, ours: Contender, peer: Contender
) -> float | None:
    return quotient(results.value(size, of, peer), results.value(size, of, ours))


def single_call_targets(results: Results, peer: Contender) -> list[str]:
    rows = []
    for size in results.sizes:
        least = dict(
            zip(TIMES, LEAST_SPEED_UPS.get(size, ()) if peer is RELEASE else ())
        )
        cells = [
            at_least(speed_up(results, size, of, TIMEWHEEL, peer), least.get(of, 1))
            for of in TIMES
        ]
        rows.append([f"{size:,}", *cells])
    caption = f"Single calls, as times faster than {peer.label}:"
    return captioned(caption, ["Timers", *(of.name for of in TIMES)], rows, labels=1)


def batch_targets(results: Results) -> list[str]:
    rows = [
        [peer.label]
        + [
            at_least(speed_up(results, HEADLINE_SIZE, COSTS[row], BATCHED, peer), 1)
            for row in BATCHED_ROWS
        ]
        for peer in (INTRUSIVE, RELEASE_DISCARD)
    ]
    caption = f"Batch calls with {HEADLINE_SIZE:,} timers, as times faster than:"
    return captioned(caption, ["Contender", *BATCHED_ROWS], rows, labels=1)


def memory_targets(results: Results) -> list[str]:
    rows = [
        [
            of.name,
            str(most),
            at_most(results.value(HEADLINE_SIZE, of, TIMEWHEEL), most, ""),
        ]
        for of, most in MOST_BYTES.items()
    ]
    caption = f"Bytes for each of {HEADLINE_SIZE:,} timers:"
    return captioned(caption, ["Timers", "Target", "Measured"], rows, labels=2)


def target_blocks(results: Results) -> list[str]:
    blocks = (
        single_call_targets(results, RELEASE)
        + single_call_targets(results, LIBEV)
        + batch_targets(results)
        + memory_targets(results)
    )
    return ["### Against the targets", *blocks] if blocks else []
