"""The queue suite from start to end: measure, print, and write the docs."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path

from ..errors import BenchError
from ..machine import describe_machine
from ..markdown import figure, table
from ..paths import EXECUTABLES
from ..publishing import publish
from ..sampling import RUNS, Sample, alternate, medians
from ..selection import Selection, choose, report_missing
from ..verdicts import at_least, at_most, shown
from .rows import BACKLOG, MOST_MEGABYTES, MOST_OPEN_MS, ROWS, Row
from .running import Runner


def measure(runner: Runner, row: Row, runs: int) -> dict[str, list[Sample]]:
    sides = {"ours": row.ours, "peer": row.peer}
    return alternate(
        dict.fromkeys(sides, runs), lambda side: runner.sample(sides[side])
    )


def rate_line(row: Row, samples: dict[str, list[Sample]]) -> list[str]:
    ours, peer = (medians(samples[side])["rate"] for side in ("ours", "peer"))
    if row.least_ratio is None:
        judged = ["", f"{shown(ours / peer, int)}x"]
    else:
        judged = [f"{row.least_ratio}x", at_least(ours / peer, row.least_ratio)]
    return [row.label, row.peer_label, figure(ours), figure(peer), *judged]


def backlog_table(size: int, filling: Sample, samples: list[Sample]) -> str:
    peak = max(sample["peak_mb"] for sample in [filling, *samples])
    opening = max(sample["open_ms"] for sample in samples)
    lines = [
        [
            "resident memory",
            f"{MOST_MEGABYTES} MB",
            at_most(peak, MOST_MEGABYTES, " MB"),
        ],
        ["time to open", f"{MOST_OPEN_MS} ms", at_most(opening, MOST_OPEN_MS, " ms")],
    ]
    return table([f"With a backlog of {size:,}", "Limit", "Worst run"], lines)


def report(selection: Selection) -> list[str]:
    if selection.contenders or len(selection.sizes or ()) > 1:
        raise BenchError(
            "the queue suite takes --rows, --runs, and one backlog in --sizes"
        )
    names = choose("row", list(ROWS), selection.rows)
    on_redis = [name for name in names if ROWS[name].ours.store == "redis"]
    if on_redis and not shutil.which("redis-server"):
        report_missing("Redis", "apt-get install redis-server")
        names = [name for name in names if name not in on_redis]
    size = (selection.sizes or [BACKLOG])[0]
    lines, on_backlog, notes = [], [], []
    EXECUTABLES.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=EXECUTABLES) as folder:
        runner = Runner(Path(folder), size)
        for row in (ROWS[name] for name in names):
            samples = measure(runner, row, selection.runs or RUNS)
            lines.append(rate_line(row, samples))
            if row.ours.store == "backlog":
                on_backlog += samples["ours"]
            if row is ROWS["recurring"]:
                ours, plain = (medians(it)["idle_percent"] for it in samples.values())
                notes.append(
                    f"A consumer that waits beside those recurring messages takes {figure(ours)}% "
                    f"of a core, and {figure(plain)}% beside the plain ones."
                )
    header = [
        "Messages or calls a second",
        "Peer",
        "libtimewheel",
        "peer",
        "Target",
        "Measured",
    ]
    blocks = [f"Measured on {describe_machine()}.", table(header, lines, labels=2)]
    if runner.filling is not None:
        blocks.append(backlog_table(size, runner.filling, on_backlog))
    return blocks + notes


def run(selection: Selection) -> None:
    publish("queue", selection, report)
