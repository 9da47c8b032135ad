"""Holding figures against their targets."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from .markdown import table


def quotient(above: float | None, below: float | None) -> float | None:
    return None if above is None or below is None else above / below


def shown(value: float, rounding: Callable[[float], int]) -> str:
    """Round against ourselves, so that a near miss never prints as the target."""
    return f"{rounding(round(value * 100, 6)) / 100:.2f}"


def verdict(is_met: bool) -> str:
    return "met" if is_met else "**missed**"


def at_least(ratio: float | None, least: float) -> str:
    if ratio is None:
        return ""
    return f"{shown(ratio, math.floor)}x {verdict(ratio >= least)}"


def at_most(value: float | None, most: float, unit: str) -> str:
    if value is None:
        return ""
    return f"{shown(value, math.ceil)}{unit} {verdict(value <= most)}"


def captioned(
    caption: str, header: Sequence[str], rows: Sequence[Sequence[str]], labels: int
) -> list[str]:
    """Drop the rows that were not measured, and the table if that is all of them."""
    measured = [row for row in rows if any(row[labels:])]
    return [caption, table(header, measured, labels)] if measured else []
