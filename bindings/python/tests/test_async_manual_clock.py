"""Async code in fake time."""

import asyncio

import pytest
from support import nothing, throw

import libtimewheel as tw


@pytest.fixture
def in_fake_time(on_loop):
    def run(scenario):
        @on_loop
        async def _(_):
            async with tw.AsyncScheduler(manual_clock=True) as timers:
                await scenario(timers)

    return run


def test_a_task_sleeps_from_one_deadline_to_the_next(in_fake_time):
    @in_fake_time
    async def _(timers):
        woke = []

        async def sleeper():
            for delay in (3600, 0, 60):
                await asyncio.gather(timers.sleep(delay))
                woke.append(timers.now)

        task = asyncio.create_task(sleeper())
        assert (await timers.advance(3659), woke) == (2, [3600, 3600])
        assert (await timers.advance(1), task.done(), timers.now) == (1, True, 3660)


def test_nothing_runs_until_time_is_moved(in_fake_time):
    @in_fake_time
    async def _(timers):
        timers.call_later(0, nothing)
        timers.call_every(10, nothing)
        assert not await timers.join(0.005)
        assert (await timers.jump(35), timers.now) == (2, 35)


def test_a_timeout_expires_after_its_reset(in_fake_time):
    @in_fake_time
    async def _(timers):
        async def work():
            with pytest.raises(TimeoutError):
                async with timers.timeout(30) as timeout:
                    await timers.sleep(20)
                    assert repr(timeout) == "<Timeout remaining=10.0>"
                    timeout.reset(30)
                    await asyncio.Event().wait()
            return timers.now

        task = asyncio.create_task(work())
        await timers.advance(100)
        assert task.result() == 50


def test_after_a_close_a_timeout_waits_out_the_rest_in_real_time(in_fake_time):
    @in_fake_time
    async def _(timers):
        with pytest.raises(TimeoutError):
            async with timers.timeout(3600.005):
                await timers.advance(3600)
                timers.close()
                await asyncio.Event().wait()


def test_a_retry_of_a_coroutine_that_times_out(in_fake_time):
    @in_fake_time
    async def _(timers):
        began = []

        async def attempt():
            began.append(timers.now)
            await timers.sleep(1 if len(began) == 3 else 3600)
            return "reply"

        future = timers.retry(attempt, tw.Backoff.fixed(10), attempt_timeout=5)
        await timers.advance(60)
        assert (began, future.result(), len(timers)) == ([0, 15, 30], "reply", 0)


def test_a_coroutines_run_takes_fake_time(in_fake_time):
    @in_fake_time
    async def _(timers):
        began = []

        async def slow():
            began.append(timers.now)
            await timers.sleep(5)

        timers.call_every(10, slow, cadence=tw.Cadence.FIXED_DELAY, max_runs=3)
        await timers.advance(100)
        assert began == [10, 25, 40]


def test_tasks_that_spin_do_not_hold_up_the_clock(in_fake_time):
    @in_fake_time
    async def _(timers):
        async def spin(sleep):
            while True:
                await sleep(0)

        for sleep in (asyncio.sleep, timers.sleep):
            spinner, runs = asyncio.create_task(spin(sleep)), []
            timers.call_later(3, lambda it=runs: it.append(timers.now % 5))
            await timers.advance(5)
            spinner.cancel()
            assert runs == [3]


def test_exceptions_go_to_the_loop_and_time_goes_on(in_fake_time, errors):
    @in_fake_time
    async def _(timers):
        timers.call_later(1, throw, KeyError())
        timers.call_later(2, timers.advance, 1)
        assert (await timers.advance(5), timers.now) == (2, 5)
        assert [type(errors.pop()) for _ in range(2)] == [tw.Error, KeyError]


def test_a_real_clock_cannot_be_moved(on_loop):
    @on_loop
    async def _(timers):
        for move in (timers.advance, timers.jump):
            with pytest.raises(tw.Error, match="manual"):
                await move(1)
