"""For `mypy --strict`, which fails on an `ignore` that is not needed. Nothing runs it."""

import asyncio
from concurrent.futures import Future

from typing_extensions import assert_type

import libtimewheel as tw


def greet(name: str, times: int = 1) -> str:
    return name * times


async def fetch() -> bytes:
    return b""


def submit() -> Future[int]:
    return Future()


def timers(wheel: tw.Wheel, threads: tw.Scheduler, loop: tw.AsyncScheduler) -> None:
    wheel.call_later(1, greet, "a")
    threads.call_at(1, greet, "a", 2, group="g")
    loop.call_every(1, fetch, max_runs=2)
    loop.call_later(1, print, 1, "two", 3.0)

    wheel.call_later(1, greet, 5)  # type: ignore[arg-type]
    wheel.call_at(1, greet)  # type: ignore[arg-type]
    wheel.call_every(1, greet, "a", 2, 3)  # type: ignore[arg-type]
    threads.call_later(1, greet, "a", "b")  # type: ignore[arg-type]
    threads.call_at(1, greet, None)  # type: ignore[arg-type]
    threads.call_every(1, greet)  # type: ignore[arg-type]
    loop.call_later(1, fetch, 1)  # type: ignore[arg-type]
    loop.call_at(1, greet, 5)  # type: ignore[arg-type]
    loop.call_every(1, greet, b"a")  # type: ignore[arg-type]
    loop.call_later("soon", fetch)  # type: ignore[arg-type]


def retries(threads: tw.Scheduler, loop: tw.AsyncScheduler, gaps: tw.Backoff) -> None:
    assert_type(threads.retry(lambda: greet("a"), gaps), Future[str])
    assert_type(threads.retry(submit, gaps, timeout=5), Future[int])
    assert_type(tw.Retrier(threads).retry(submit, gaps), Future[int])
    assert_type(loop.retry(fetch, gaps, retry_on=OSError), asyncio.Future[bytes])
    assert_type(loop.retry(submit, gaps), asyncio.Future[int])
    assert_type(loop.retry(lambda: greet("a"), gaps), asyncio.Future[str])
    assert_type(tw.Retrier(loop).retry(fetch, gaps), asyncio.Future[bytes])

    threads.retry(greet, gaps)  # type: ignore[arg-type]
    threads.retry(submit, gaps, timeuot=5)  # type: ignore[call-overload]
