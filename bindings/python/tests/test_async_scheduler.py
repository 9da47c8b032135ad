"""A scheduler on asyncio's loop and on uvloop's."""

import asyncio
import contextlib
import contextvars
import gc
import math
import os
import time

import pytest
from support import nothing, throw

import libtimewheel as tw

request_id = contextvars.ContextVar("request_id", default="unset")


def test_it_needs_a_running_loop():
    with pytest.raises(RuntimeError, match="loop"):
        tw.AsyncScheduler()


def test_the_common_calls(on_loop):
    @on_loop
    async def _(timers):
        runs = []
        timers.call_at(timers.now - 1, runs.append, "at")
        timers.call_every(0.001, runs.append, "every", max_runs=2)
        timers.call_later(0, runs.append, "cancelled", group="g")
        assert len(timers) == 3 and "pending=3" in repr(timers)
        assert timers.cancel_group("g") == 1
        assert await timers.join()
        assert runs == ["at", "every", "every"]


def test_bad_arguments(on_loop):
    @on_loop
    async def _(timers):
        with pytest.raises(TypeError):
            timers.call_later(1, None)
        with pytest.raises(ValueError):
            await timers.sleep(math.nan)
        async with tw.AsyncScheduler(max_pending=1) as small:
            assert small.call_later(1e30, nothing).remaining == math.inf
            with pytest.raises(tw.FullError):
                await small.sleep(0)


def test_callbacks_run_in_a_copy_of_the_callers_context(on_loop):
    seen = []

    def plain():
        seen.append(request_id.get())
        request_id.set("leaked")

    async def coroutine():
        plain()

    @on_loop
    async def _(timers):
        for fn in (plain, plain, coroutine):
            timers.call_later(0, fn)
        await timers.join()
        for fn in (plain, coroutine):
            request_id.set(fn.__name__)
            timers.call_later(0, fn)
        await timers.join()
        assert seen == ["unset"] * 3 + ["plain", "coroutine"]
        assert request_id.get() == "coroutine"


def test_a_coroutines_run_lasts_until_it_ends_and_delays_no_other(on_loop):
    @on_loop
    async def _(timers):
        runs, release = [], asyncio.Event()

        async def slow():
            runs.append(1)
            await release.wait()

        timer = timers.call_every(0.001, slow)
        await timers.sleep(0.02)
        assert timer.cancel() and not await timers.join(0.005)
        release.set()
        assert await timers.join(math.inf)
        assert (runs, timer.active) == ([1], False)


def test_exceptions_go_to_the_loops_handler(on_loop, errors):
    plain, awaited = KeyError(), ValueError()

    async def fail(error):
        raise error

    @on_loop
    async def _(timers):
        timers.call_later(0, throw, plain)
        timers.call_later(0, fail, awaited)
        timers.call_later(0, fail, asyncio.CancelledError())
        await timers.join()
        assert [errors.pop(), errors.pop()] == [awaited, plain]


def test_join_from_a_callback_is_refused(on_loop, errors):
    @on_loop
    async def _(timers):
        timers.call_later(0, timers.join)
        await timers.join()
        assert isinstance(errors.pop(), tw.Error)


def test_sleep_is_never_short_and_a_cancelled_one_leaves_no_timer(on_loop):
    @on_loop
    async def _(timers):
        sleeper, before = asyncio.create_task(timers.sleep(3600)), time.monotonic()
        await timers.sleep(0.01)
        assert time.monotonic() - before >= 0.01 and len(timers) == 1
        sleeper.cancel()
        await asyncio.wait([sleeper])
        assert len(timers) == 0


@pytest.mark.parametrize("kind", [TimeoutError, asyncio.TimeoutError])
def test_a_timeout_expires_after_its_reset(on_loop, kind):
    @on_loop
    async def _(timers):
        with pytest.raises(kind):
            async with timers.timeout(None) as timeout:
                assert repr(timeout) == "<Timeout remaining=inf>"
                assert timeout.reset(0.001)
                await asyncio.Event().wait()
        assert timeout.expired and not timeout.reset(1)
        assert repr(timeout) == "<Timeout expired>"
        await timers.sleep(0)


def test_a_timeout_that_is_met_leaves_nothing_and_cannot_be_reused(on_loop):
    @on_loop
    async def _(timers):
        async with timers.timeout(0) as timeout:
            pass
        await timers.sleep(0.002)
        assert (timeout.expired, len(timers)) == (False, 0)
        with pytest.raises(tw.Error):
            await timeout.__aenter__()


def test_an_outer_timeout_passes_through_an_inner_one(on_loop):
    @on_loop
    async def _(timers):
        with pytest.raises(TimeoutError):
            async with timers.timeout(0) as outer, timers.timeout(3600) as inner:
                await timers.sleep(3600)
        assert (outer.expired, inner.expired, len(timers)) == (True, False, 0)


def test_an_inner_timeout_cannot_swallow_an_outer_one_due_with_it(on_loop):
    @on_loop
    async def _(timers):
        with pytest.raises(TimeoutError):
            async with timers.timeout(0):
                with contextlib.suppress(TimeoutError):
                    async with timers.timeout(0):
                        await timers.sleep(3600)


def test_a_cancellation_does_not_become_a_timeout(on_loop):
    @on_loop
    async def _(timers):
        timers.call_later(0, asyncio.current_task().cancel)
        with pytest.raises(asyncio.CancelledError):
            async with timers.timeout(3600):
                await timers.sleep(3600)


def test_close_from_another_thread_fails_sleeps_and_returns_only_timers(on_loop):
    @on_loop
    async def _(timers):
        timer, sleeper = (
            timers.call_later(3600, nothing),
            asyncio.create_task(timers.sleep(3600)),
        )
        async with timers.timeout(3600):
            await asyncio.sleep(0)
            assert await asyncio.to_thread(timers.close) == [timer]
        with pytest.raises(tw.ClosedError):
            await sleeper


def test_another_thread_can_add_a_timer(on_loop):
    @on_loop
    async def _(timers):
        ran = asyncio.Event()
        await asyncio.to_thread(timers.call_later, 0.005, ran.set)
        assert await ran.wait()


def test_aclose_waits_for_coroutines_which_may_close_too(on_loop):
    @on_loop
    async def _(timers):
        ended, started = [], asyncio.Event()

        async def close_slowly():
            started.set()
            await asyncio.sleep(0.005)
            ended.append(await timers.aclose())

        timers.call_later(0, close_slowly)
        timers.call_later(0, close_slowly)
        await started.wait()
        await timers.aclose()
        assert ended == [[], []]


def test_a_dropped_scheduler_fires_and_then_leaves_no_descriptor(on_loop):
    @on_loop
    async def _(timers):
        gc.collect()
        before, ran = len(os.listdir("/proc/self/fd")), asyncio.Event()
        tw.AsyncScheduler().call_later(0.005, ran.set)
        assert await ran.wait()
        while len(os.listdir("/proc/self/fd")) > before:
            await timers.sleep(0.001)


def test_a_scheduler_whose_loop_has_closed_refuses_timers():
    async def make():
        return tw.AsyncScheduler()

    with pytest.raises(tw.ClosedError, match="loop"):
        asyncio.run(make()).call_later(1, list)


BACKLOGS = {
    "timers": lambda timers, fn: [timers.call_later(0, fn) for _ in range(30)],
    "catching up": lambda timers, fn: timers.call_every(
        1e-6, fn, cadence=tw.Cadence.CATCH_UP, max_runs=30
    ),
    "hooks": lambda timers, fn: [
        timers.retry(fn, tw.Backoff.fixed(0)) for _ in range(30)
    ],
}


@pytest.mark.parametrize("backlog", BACKLOGS)
def test_the_loop_gets_turns_during_a_backlog(on_loop, backlog):
    @on_loop
    async def _(timers):
        runs, most_in_a_turn = [], 0
        BACKLOGS[backlog](timers, lambda: runs.append(time.sleep(0.002)))
        time.sleep(0.002)
        while (before := len(runs)) < 30:
            await asyncio.sleep(0)
            most_in_a_turn = max(most_in_a_turn, len(runs) - before)
        assert most_in_a_turn <= 2


def test_a_backlog_keeps_its_order_and_needs_nothing_else_to_wake_the_loop(on_loop):
    @on_loop
    async def _(timers):
        runs = []

        def run(number):
            time.sleep(0.004)
            runs.append(number)
            timers.call_later(3600, nothing).cancel()
            if number < 5:
                timers.call_later(0, run, number + 5)

        for number in range(5):
            timers.call_later(0, run, number)
        await timers.join()
        assert runs == list(range(10))


@pytest.mark.parametrize("from_thread", [False, True])
def test_a_timeout_outlasts_a_close(on_loop, from_thread):
    @on_loop
    async def _(timers):
        before = time.monotonic()
        with pytest.raises(TimeoutError):
            async with timers.timeout(0.05):
                await (
                    asyncio.to_thread(timers.close) if from_thread else timers.aclose()
                )
                await asyncio.Event().wait()
        assert time.monotonic() - before >= 0.05


def test_after_a_close_a_timeout_can_be_reset_or_met(on_loop):
    @on_loop
    async def _(timers):
        with pytest.raises(TimeoutError):
            async with timers.timeout(None) as outer:
                async with timers.timeout(0) as met:
                    timers.close()
                await asyncio.sleep(0.005)
                assert not met.reset(0) and outer.reset(0.001)
                await asyncio.Event().wait()
        assert (outer.expired, met.expired, outer.reset(1)) == (True, False, False)
