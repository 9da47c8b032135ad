"""The C# suite from start to end: build, measure, print, and write the docs."""

from __future__ import annotations

import shlex
import subprocess
from collections.abc import Sequence

from ..errors import BenchError
from ..machine import describe_machine
from ..markdown import figure, table
from ..paths import ROOT
from ..publishing import publish
from ..sampling import Sample, alternate, medians, require_agreement, sample_process
from ..selection import Selection, choose
from ..verdicts import at_least, captioned

CONTENDERS = {
    "wheel": "`Wheel`",
    "scheduler": "`Scheduler`",
    "heap": "`PriorityQueue`",
    "timer": "`System.Threading.Timer`",
}
PEERS = ("heap", "timer")
ROWS = ("respawn", "interrupt")
SIZES = (1_000_000,)
# System.Threading.Timer has to play in real time, which is slow.
RUNS = {"wheel": 3, "scheduler": 3, "heap": 3, "timer": 1}
TARGET = 3


def build() -> list[str]:
    """Return the command that runs the program."""
    make = ["make", "--silent", "--no-print-directory"]
    make += ["--file=bindings/csharp/csharp.mk", "csharp-bench-command"]
    done = subprocess.run(make, cwd=ROOT, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise BenchError(f"benches/csharp did not build\n{done.stderr}")
    return shlex.split(done.stdout.splitlines()[-1])


def measure(
    program: Sequence[str], turns: dict[str, int], row: str, size: int
) -> dict[str, Sample]:
    samples = alternate(
        turns, lambda name: sample_process([*program, name, row, str(size)])
    )
    require_agreement(f"{row}, {size:,} timers", samples, ["fired", "checksum"])
    return {name: medians(taken) for name, taken in samples.items()}


def advantage(results: dict[str, Sample]) -> float | None:
    if not {"wheel", *PEERS} <= results.keys():
        return None
    return min(results[peer]["cpu_ms"] for peer in PEERS) / results["wheel"]["cpu_ms"]


def report(selection: Selection) -> list[str]:
    names = choose("contender", list(CONTENDERS), selection.contenders)
    rows = choose("row", ROWS, selection.rows)
    turns = {name: selection.runs or RUNS[name] for name in names}
    program = build()
    games = {
        f"{row}, {size:,} timers": measure(program, turns, row, size)
        for size in selection.sizes or SIZES
        for row in rows
    }
    runtime = next(iter(games.values()))[names[0]]["runtime"]
    lines = [
        [CONTENDERS[name], *(figure(game[name]["cpu_ms"]) for game in games.values())]
        for name in names
    ]
    verdicts = [at_least(advantage(game), TARGET) for game in games.values()]
    target = [f"`Wheel` takes {TARGET}x less CPU than the better peer", *verdicts]
    return [
        f"Measured on {describe_machine()}, with .NET {runtime:.0f}.",
        table(["CPU for the whole game, ms", *games], lines),
        *captioned("### Against the C# target", ["Target", *games], [target], labels=1),
    ]


def run(selection: Selection) -> None:
    publish("csharp", selection, report)
