"""The consuming suite from start to end: measure, print, and write the docs."""

from __future__ import annotations

import contextlib
import sys
import tempfile
from pathlib import Path

from ..compiler import build
from ..machine import describe_machine
from ..markdown import figure, table
from ..paths import EXECUTABLES
from ..publishing import publish
from ..queue.running import redis_server
from ..sampling import RUNS, Sample, alternate, medians, sample_process
from ..selection import Selection, choose

PEERS = {"SQLite": "huey", "Redis": "dramatiq"}
OURS = {
    "c 1": "C, concurrency 1",
    "c 64": "C, concurrency 64",
    "threads 1": "Python, concurrency 1",
    "threads 64": "Python threads, concurrency 64",
    "tasks 64": "Python asyncio, concurrency 64",
}


def rates(store: str, program: Path, runs: int) -> dict[str, float]:
    def sample(contender: str) -> Sample:
        name, width = contender.split()
        count = 20_000 if contender in OURS and width != "1" else 1000
        python = [sys.executable, "-m", f"{__package__}.worker", name]
        with contextlib.ExitStack() as stack:
            folder = stack.enter_context(tempfile.TemporaryDirectory(dir=EXECUTABLES))
            address = f"{folder}/queue.db"
            if store == "Redis":
                address = stack.enter_context(redis_server(folder))
            command = [str(program)] if name == "c" else python
            return sample_process([*command, address, width, str(count)])

    peers = [f"{PEERS[store]} {width}" for width in (1, 8, 64)]
    samples = alternate(dict.fromkeys([*OURS, *peers], runs), sample)
    found = {name: medians(runs)["rate"] for name, runs in samples.items()}
    return {**found, "peer": max(found[name] for name in peers)}


def report(selection: Selection) -> list[str]:
    program = build(Path(__file__).with_name("main.c"), "consume", "timewheel_queue")
    stores = choose("row", list(PEERS), selection.rows)
    found = [rates(store, program, selection.runs or RUNS) for store in stores]
    labels = {**OURS, "peer": "huey on SQLite, Dramatiq on Redis"}
    lines = [
        [label, *(figure(it[name]) for it in found)] for name, label in labels.items()
    ]
    return [
        f"Measured on {describe_machine()}.",
        table(["Messages a second", *stores], lines),
    ]


def run(selection: Selection) -> None:
    publish("consume", selection, report)
