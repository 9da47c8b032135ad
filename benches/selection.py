"""The part of a suite that the user asked for."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import dataclass

from .errors import BenchError


@dataclass(frozen=True)
class Selection:
    """None leaves the choice to the suite."""

    sizes: Sequence[int] | None = None
    rows: Sequence[str] | None = None
    contenders: Sequence[str] | None = None
    runs: int | None = None

    @property
    def is_full(self) -> bool:
        return self == Selection()


def choose(kind: str, known: Sequence[str], wanted: Sequence[str] | None) -> list[str]:
    """Return the wanted names in the suite's own order, or all of them."""
    for name in wanted or ():
        if name not in known:
            raise BenchError(f"unknown {kind} {name!r}; choose from {', '.join(known)}")
    return [name for name in known if wanted is None or name in wanted]


def report_missing(contender: str, install_command: str) -> None:
    print(f"{contender} is missing and left out: {install_command}", file=sys.stderr)
