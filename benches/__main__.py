"""The command line: ``python3 -m benches [suite ...]``."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable

from .consume import suite as consume
from .csharp import suite as csharp
from .errors import BenchError
from .patterns import suite as patterns
from .python import suite as python
from .queue import suite as queue
from .runtimes import suite as runtimes
from .saving import suite as saving
from .scheduler import suite as scheduler
from .selection import Selection
from .wheel import suite as wheel

SUITES: dict[str, Callable[[Selection], None]] = {
    "wheel": wheel.run,
    "scheduler": scheduler.run,
    "runtimes": runtimes.run,
    "patterns": patterns.run,
    "saving": saving.run,
    "python": python.run,
    "csharp": csharp.run,
    "queue": queue.run,
    "consume": consume.run,
}


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def names(text: str) -> list[str]:
    return text.split(",")


def sizes(text: str) -> list[int]:
    return sorted({positive(part) for part in names(text)})


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python3 -m benches",
        description="A full run rewrites its section of docs/performance.md. "
        "Any option narrows the run, which then only prints.",
    )
    parser.add_argument("suites", nargs="*", metavar="suite", help=", ".join(SUITES))
    parser.add_argument("--sizes", type=sizes, help="such as 1000,1000000")
    parser.add_argument("--rows", type=names, help="such as expire,game")
    parser.add_argument("--contenders", type=names, help="such as timewheel,libev")
    parser.add_argument("--runs", type=positive, help="runs behind each median")
    options = parser.parse_args()
    for name in options.suites:
        if name not in SUITES:
            parser.error(f"unknown suite {name!r}; choose from {', '.join(SUITES)}")
    names_parts = options.sizes or options.rows or options.contenders
    if names_parts and len(options.suites) != 1:
        parser.error("--sizes, --rows and --contenders need exactly one suite")

    selection = Selection(options.sizes, options.rows, options.contenders, options.runs)
    try:
        for name in options.suites or SUITES:
            SUITES[name](selection)
    except BenchError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
