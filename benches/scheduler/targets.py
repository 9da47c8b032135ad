"""The scheduler's targets, and a table of how a run stands against them."""

from __future__ import annotations

from dataclasses import dataclass

from ..verdicts import at_most, captioned, quotient, verdict
from . import rows
from .contenders import NANOSLEEP, NETTY, TIMEWHEEL, Contender
from .results import Results


@dataclass(frozen=True)
class Target:
    row: rows.Row
    measure: rows.Measure
    most: float
    # With a peer, the limit is on our figure divided by the peer's.
    peer: Contender | None = None

    def describe(self) -> str:
        if self.peer:
            return f"at most {self.most}x {self.peer.label}"
        return f"at most {self.most}" if self.most else "none"

    def judge(self, results: Results) -> str:
        ours = results.value(self.row, self.measure, TIMEWHEEL)
        if self.peer:
            theirs = results.value(self.row, self.measure, self.peer)
            return at_most(quotient(ours, theirs), self.most, "x")
        if ours is not None and self.measure.is_count:
            return f"{ours:,.0f} {verdict(ours <= self.most)}"
        return at_most(ours, self.most, "")


TARGETS = (
    Target(rows.RPC_1, rows.CPU, 0.33, NETTY),
    Target(rows.RPC_2, rows.CPU, 0.5, NETTY),
    Target(rows.RPC_8, rows.CPU, 0.5, NETTY),
    Target(rows.LATENESS, rows.P50, 0.6, NETTY),
    Target(rows.LATENESS, rows.P99, 0.6, NETTY),
    Target(rows.LATENESS, rows.EARLY, 0),
    Target(rows.FINE_LATENESS, rows.P99, 2, NANOSLEEP),
    Target(rows.FINE_LATENESS, rows.EARLY, 0),
    Target(rows.IDLE, rows.ALL_SWITCHES, 0),
    Target(rows.IDLE, rows.BYTES, 48),
)


def target_blocks(results: Results) -> list[str]:
    lines = [
        [each.row.label, each.measure.label, each.describe(), each.judge(results)]
        for each in TARGETS
    ]
    header = ["Row", "Measure", "Target", "Measured"]
    return captioned("### Against the scheduler's targets", header, lines, labels=3)
