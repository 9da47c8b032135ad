"""One measurement, printed as JSON: ``python3 -m benches.python.worker contender row``."""

from __future__ import annotations

import asyncio
import json
import sys
from importlib import import_module

from .contenders import TIMEWHEEL, UVLOOP
from .rows import ROWS, Row
from .timers import LoopTimers, Timers, WheelTimers


async def cpu_seconds(contender: str, row: Row) -> float:
    timers: Timers = WheelTimers() if contender == TIMEWHEEL else LoopTimers()
    return await row.workload(timers, row.is_random)


def main(contender: str, row: str) -> None:
    # By name, so that the type check does not need uvloop either.
    loop = (import_module(UVLOOP) if contender == UVLOOP else asyncio).new_event_loop()
    # The environment can turn on debugging, which takes a traceback for every timer.
    loop.set_debug(False)
    seconds = loop.run_until_complete(cpu_seconds(contender, ROWS[row]))
    print(json.dumps({"cpu_ns": seconds * 1e9}))
    loop.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
