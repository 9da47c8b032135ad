"""The runtimes suite from start to end: build, measure, print, and write the docs."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ..compiler import build, has_header
from ..errors import BenchError
from ..machine import describe_machine
from ..markdown import figure, table
from ..paths import EXECUTABLES
from ..publishing import publish
from ..sampling import RUNS, alternate, medians, require_agreement, sample_process
from ..selection import Selection, choose, report_missing
from ..verdicts import at_least

HERE = Path(__file__).parent
ROWS = {"churn": "set and drop", "reset": "reset", "fire": "fire"}


@cache
def rust_program() -> Path:
    manifest, folder = HERE / "tokio" / "Cargo.toml", EXECUTABLES / "tokio"
    command = [os.environ.get("CARGO", "cargo"), "build", "--release", "--quiet"]
    command += [f"--manifest-path={manifest}", f"--target-dir={folder}"]
    if subprocess.run(command, check=False).returncode != 0:
        raise BenchError(f"{manifest} did not build")
    return folder / "release" / "beside-tokio"


@cache
def cpp_program() -> Path:
    return build(HERE / "asio.cpp", "beside-asio", "timewheel")


class Match(NamedTuple):
    label: str
    peer_label: str
    peer: str
    target: float | None
    program: Callable[[], Path]


MATCHES = {
    "futures": Match("Rust `Sleep`", "tokio `Sleep`", "tokio", 1, rust_program),
    "wheel": Match(
        "Rust `Wheel`", "tokio-util `DelayQueue`", "delay_queue", None, rust_program
    ),
    "cpp": Match("C++ `Timer`", "Asio `steady_timer`", "asio", 2, cpp_program),
}


def measure(name: str, row: str, runs: int) -> list[str]:
    match = MATCHES[name]
    program = str(match.program())
    turns = dict.fromkeys((name, match.peer), runs)
    samples = alternate(turns, lambda who: sample_process([program, who, row]))
    require_agreement(f"{name}, {row}", samples, ["operations"])
    ours, theirs = (medians(taken)["cpu_ns"] for taken in samples.values())
    ratio = theirs / ours
    verdict = at_least(ratio, match.target) if match.target else f"{ratio:.2f}x"
    labels = [match.label, match.peer_label, ROWS[row]]
    return [*labels, figure(ours), figure(theirs), verdict]


def report(selection: Selection) -> list[str]:
    if selection.sizes:
        raise BenchError("these rows have a fixed size: leave out --sizes")
    names = choose("contender", list(MATCHES), selection.contenders)
    if "cpp" in names and not has_header("asio.hpp"):
        report_missing("Asio", "apt-get install libasio-dev")
        names.remove("cpp")
    rows = choose("row", list(ROWS), selection.rows)
    lines = [measure(it, row, selection.runs or RUNS) for it in names for row in rows]
    header = ["Ours", "Peer", "Row", "ours, ns", "peer, ns", "Times faster"]
    return [f"Measured on {describe_machine()}.", table(header, lines, labels=3)]


def run(selection: Selection) -> None:
    publish("runtimes", selection, report)
