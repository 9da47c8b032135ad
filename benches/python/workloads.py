"""The timed work. Each workload returns the process's CPU seconds per operation."""

from __future__ import annotations

import asyncio
import contextlib
import random
import time

from .timers import Timers

TIMERS = 100_000
SEED = 1

TIMEOUT_SECONDS = 30.0
# Several for each timer, so that asyncio has to purge its heap of cancelled ones.
PUSHES = 3 * TIMERS
PUSHES_PER_YIELD = 1_000

SPREAD_SECONDS = 1.0
PATIENCE_SECONDS = 30


async def push(timers: Timers, is_random: bool) -> float:
    # Independent draws: one shuffle, repeated, would take the timers in turn again.
    order = (
        random.Random(SEED).choices(range(TIMERS), k=PUSHES)
        if is_random
        else [step % TIMERS for step in range(PUSHES)]
    )
    fired: list[int] = []
    note = fired.append
    handles = [timers.call_later(TIMEOUT_SECONDS, note, each) for each in range(TIMERS)]
    await asyncio.sleep(0)

    began = time.process_time()
    for first in range(0, PUSHES, PUSHES_PER_YIELD):
        chosen = order[first : first + PUSHES_PER_YIELD]
        timers.push_back(handles, chosen, TIMEOUT_SECONDS, note)
        await asyncio.sleep(0)
    spent = time.process_time() - began

    if fired:
        raise SystemExit(f"{len(fired):,} timeouts fired; is the machine busy?")
    return spent / PUSHES


async def fire(timers: Timers, is_random: bool) -> float:
    delays = [SPREAD_SECONDS * step / TIMERS for step in range(1, TIMERS + 1)]
    if is_random:
        random.Random(SEED).shuffle(delays)
    fired: list[int] = []
    finished = asyncio.Event()
    call_later = timers.call_later

    def note(index: int) -> None:
        fired.append(index)
        if len(fired) == TIMERS:
            finished.set()

    began = time.process_time()
    for index, delay in enumerate(delays):
        call_later(delay, note, index)
    with contextlib.suppress(asyncio.TimeoutError):
        await asyncio.wait_for(finished.wait(), PATIENCE_SECONDS)
    spent = time.process_time() - began

    if sorted(fired) != list(range(TIMERS)):
        raise SystemExit(
            f"{len(set(fired)):,} of {TIMERS:,} timers fired, in {len(fired):,} calls"
        )
    return spent / TIMERS


async def cancel(timers: Timers, _: bool) -> float:
    """Each call sets a timeout, and its reply cancels it, with all the others in flight."""
    fired: list[int] = []
    note, call_later = fired.append, timers.call_later
    handles = [call_later(TIMEOUT_SECONDS, note, each) for each in range(TIMERS)]
    await asyncio.sleep(0)

    began = time.process_time()
    for first in range(0, PUSHES, PUSHES_PER_YIELD):
        first %= TIMERS
        for index in range(first, first + PUSHES_PER_YIELD):
            handles[index].cancel()
            handles[index] = call_later(TIMEOUT_SECONDS, note, index)
        await asyncio.sleep(0)
    spent = time.process_time() - began

    if fired:
        raise SystemExit(f"{len(fired):,} timeouts fired; is the machine busy?")
    return spent / PUSHES


async def guard(timers: Timers, _: bool) -> float:
    """Blocks that end in time, beside the other timers."""
    fired: list[int] = []
    timeout = timers.timeout
    for each in range(TIMERS):
        timers.call_later(TIMEOUT_SECONDS, fired.append, each)
    await asyncio.sleep(0)

    began = time.process_time()
    for _turn in range(PUSHES // PUSHES_PER_YIELD):
        for _block in range(PUSHES_PER_YIELD):
            async with timeout(TIMEOUT_SECONDS):
                pass
        await asyncio.sleep(0)
    spent = time.process_time() - began

    if fired:
        raise SystemExit(f"{len(fired):,} timeouts fired; is the machine busy?")
    return spent / PUSHES
