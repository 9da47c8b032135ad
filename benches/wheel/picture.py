"""The headline size as a chart."""

from __future__ import annotations

from ..chart import Bar, Panel, bar_charts
from .contenders import BATCHED, RELEASE, RELEASE_DISCARD, TIMEWHEEL
from .results import (
    BUFFED,
    CHURNED,
    COSTS,
    HEADLINE_SIZE,
    HEAVIEST_STEP,
    Measure,
    Results,
)

TITLE = f"Timer libraries with {HEADLINE_SIZE:,} live timers"
OUR_COLOURS = {TIMEWHEEL.name: "#4c9be8", BATCHED.name: "#17559c"}
PEER_COLOUR = "#a3abb5"


def panel(results: Results, measure: Measure) -> Panel:
    bars = [
        Bar(each.label, value, OUR_COLOURS.get(each.name, PEER_COLOUR))
        for each in results.contenders
        if each not in (RELEASE, RELEASE_DISCARD)
        if (value := results.value(HEADLINE_SIZE, measure, each)) is not None
    ]
    return Panel(f"{measure.name} ({measure.unit})", bars)


def headline_chart(results: Results) -> str:
    return bar_charts(
        TITLE,
        "Shorter is better. Nanoseconds are per operation and bytes per timer. "
        "Each panel has its own linear scale.",
        [
            panel(results, measure)
            for measure in (*COSTS.values(), HEAVIEST_STEP, CHURNED, BUFFED)
        ],
    )
