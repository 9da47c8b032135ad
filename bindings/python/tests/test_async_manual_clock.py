"""Async code in fake time."""

import asyncio

import pytest
import uvloop
from support import PATIENCE, nothing, throw

import libtimewheel as tw


@pytest.fixture
def in_fake_time(errors):
    async def main(scenario):
        asyncio.get_running_loop().set_exception_handler(
            lambda _, context: errors.append(context.get("exception", context))
        )
        async with tw.AsyncScheduler(manual_clock=True) as timers:
            await asyncio.wait_for(scenario(timers), PATIENCE)

    return lambda scenario: asyncio.run(main(scenario))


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


def test_a_task_that_spins_on_the_scheduler_does_not_hold_up_the_clock(in_fake_time):
    @in_fake_time
    async def _(timers):
        spinner, runs = asyncio.create_task(spin(timers.sleep)), []
        timers.call_later(3, lambda: runs.append(timers.now))
        await timers.advance(5)
        spinner.cancel()
        assert runs == [3]


def test_time_waits_for_a_busy_task_and_names_one_that_never_waits(in_fake_time):
    @in_fake_time
    async def _(timers):
        async def busy():
            await timers.sleep(1)
            for _ in range(1000):
                await asyncio.sleep(0)
            return timers.now

        task = asyncio.create_task(busy())
        await timers.advance(60)
        assert task.result() == 1
        spinner = asyncio.create_task(spin(asyncio.sleep))
        with pytest.raises(tw.Error, match="has not waited"):
            await timers.advance(1)
        spinner.cancel()
        assert timers.now == 60


def test_a_close_ends_a_timeout_whose_time_could_never_come(in_fake_time, errors):
    @in_fake_time
    async def _(timers):
        async def wait():
            async with timers.timeout(3600):
                await asyncio.Event().wait()

        timers.call_later(1, wait)
        await timers.advance(2)
        await timers.aclose()
        assert isinstance(errors.pop(), TimeoutError)


def test_another_loop_is_refused():
    async def main():
        with pytest.raises(tw.Error, match="asyncio's own loop"):
            tw.AsyncScheduler(manual_clock=True)

    uvloop.run(main())


async def spin(sleep):
    while True:
        await sleep(0)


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
