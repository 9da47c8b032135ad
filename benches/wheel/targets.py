"""The wheel's targets, and tables of how a run stands against them."""

from __future__ import annotations

from ..verdicts import at_least, at_most, captioned, quotient
from .contenders import BATCHED, LIBEV, OURS, TIMEWHEEL, Contender
from .results import (
    CHURNED,
    COSTS,
    FILLED,
    HEADLINE_SIZE,
    LARGEST_SIZE,
    HEAVIEST_STEP,
    SLOWEST_STEP,
    TIMES,
    Measure,
    Results,
)

LEAST_SPEED_UPS = (
    (TIMEWHEEL, COSTS["schedule"], 1.1),
    (TIMEWHEEL, COSTS["cancel"], 1.8),
    (TIMEWHEEL, COSTS["expire"], 12),
    (TIMEWHEEL, COSTS["rpc"], 1.5),
    (TIMEWHEEL, COSTS["heartbeat"], 1.3),
    (TIMEWHEEL, COSTS["game"], 7),
    (TIMEWHEEL, SLOWEST_STEP, 2.5),
    (TIMEWHEEL, HEAVIEST_STEP, 2.5),
    (BATCHED, COSTS["cancel"], 3.5),
    (BATCHED, COSTS["rpc"], 2.7),
    (BATCHED, COSTS["heartbeat"], 3),
)
MOST_BYTES = ((TIMEWHEEL, FILLED, 40), (TIMEWHEEL, CHURNED, 56), (BATCHED, CHURNED, 56))
LEAST_SPEED_UP_ELSEWHERE = 1
MOST_GROWTH = 2


def speed_up(results: Results, size: int, of: Measure, ours: Contender) -> float | None:
    return quotient(results.value(size, of, LIBEV), results.value(size, of, ours))


def growth(results: Results, of: Measure, ours: Contender) -> float | None:
    return quotient(
        results.value(LARGEST_SIZE, of, ours), results.value(HEADLINE_SIZE, of, ours)
    )


def headline_targets(results: Results) -> list[str]:
    rows = [
        [
            ours.label,
            measure.name,
            f"{least}x or more",
            at_least(speed_up(results, HEADLINE_SIZE, measure, ours), least),
        ]
        for ours, measure, least in LEAST_SPEED_UPS
    ] + [
        [
            ours.label,
            f"memory {measure.name}",
            f"{most} bytes or less",
            at_most(results.value(HEADLINE_SIZE, measure, ours), most, " bytes"),
        ]
        for ours, measure, most in MOST_BYTES
    ]
    caption = f"With {HEADLINE_SIZE:,} timers, as times faster than libev:"
    return captioned(caption, ["Calls", "Row", "Target", "Measured"], rows, labels=3)


def other_size_targets(results: Results) -> list[str]:
    rows = [
        [ours.label, f"{size:,}"]
        + [
            at_least(speed_up(results, size, measure, ours), LEAST_SPEED_UP_ELSEWHERE)
            for measure in TIMES
        ]
        for ours in OURS
        for size in results.sizes
        if size != HEADLINE_SIZE
    ]
    caption = "At the other sizes no row should be slower than libev. Times faster:"
    header = ["Calls", "Timers", *(measure.name for measure in TIMES)]
    return captioned(caption, header, rows, labels=2)


def growth_targets(results: Results) -> list[str]:
    rows = [
        [ours.label]
        + [
            at_most(growth(results, of, ours), MOST_GROWTH, "x")
            for of in COSTS.values()
        ]
        for ours in OURS
    ]
    caption = (
        f"From {HEADLINE_SIZE:,} to {LARGEST_SIZE:,} timers the cost of an operation "
        f"should grow {MOST_GROWTH}x or less:"
    )
    return captioned(caption, ["Calls", *COSTS], rows, labels=1)


def target_blocks(results: Results) -> list[str]:
    blocks = (
        headline_targets(results)
        + other_size_targets(results)
        + growth_targets(results)
    )
    return ["### Against the targets", *blocks] if blocks else []
