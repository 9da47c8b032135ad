"""Under a task factory that runs each task's first step inside `create_task`."""

import asyncio

import pytest
from support import PATIENCE, throw

import libtimewheel as tw

ONCE = tw.Backoff.fixed(0, retries=0)


def start_eagerly(loop, coroutine, **options):
    """Stands in for `asyncio.eager_task_factory` before Python 3.12."""
    task, outer = (
        asyncio.Task(coroutine, loop=loop, **options),
        asyncio.current_task(loop),
    )
    for step in loop._ready.copy():
        if getattr(step._callback, "__self__", None) is task:
            loop._ready.remove(step)
            if outer:
                asyncio._leave_task(loop, outer)
            step._run()
            if outer:
                asyncio._enter_task(loop, outer)
    return task


@pytest.fixture
def eagerly(errors):
    async def main(scenario):
        loop, timers = asyncio.get_running_loop(), tw.AsyncScheduler()
        loop.set_exception_handler(lambda _, it: errors.append(it.get("exception", it)))
        loop.set_task_factory(getattr(asyncio, "eager_task_factory", start_eagerly))
        await asyncio.wait_for(scenario(timers), PATIENCE)
        timers.close()

    return lambda scenario: asyncio.run(main(scenario))


@pytest.fixture(params=["timer", "attempt", "done"])
def start(request):
    """Has a scheduler call a function soon, in each of the ways that make a task."""
    return {
        "timer": lambda timers, fn: timers.call_later(0, fn),
        "attempt": lambda timers, fn: timers.retry(fn, ONCE),
        "done": lambda timers, fn: tw.Purgatory(timers).watch(["a"], 0, None, fn),
    }[request.param]


def test_callbacks_that_close_do_not_wait_for_each_other(eagerly, start):
    @eagerly
    async def _(timers):
        closed = []

        async def close_later():
            start(timers, close_at_once)
            await asyncio.sleep(0.02)
            await close_at_once()

        async def close_at_once(*_):
            await timers.aclose()
            closed.append(True)

        timers.call_later(0, close_later)
        await timers.join()
        assert closed == [True, True]


def test_join_in_a_first_step_is_refused(eagerly, start):
    @eagerly
    async def _(timers):
        refusals = []

        async def join(*_):
            with pytest.raises(tw.Error, match="callback") as refusal:
                await timers.join()
            refusals.append(refusal)

        start(timers, join)
        await timers.join()
        assert len(refusals) == 1


def test_a_task_that_a_callback_starts_waits_for_it_in_aclose(eagerly):
    @eagerly
    async def _(timers):
        children, was_done = [], []

        async def parent():
            children.append(asyncio.create_task(timers.aclose()))
            await asyncio.sleep(0.005)
            was_done.append(children[0].done())

        timers.call_later(0, parent)
        await timers.join()
        await children[0]
        assert was_done == [False]


def test_runs_that_end_in_their_first_step(eagerly, errors):
    @eagerly
    async def _(timers):
        runs, error = [], KeyError()

        async def call(fn, *args):
            return fn(*args)

        timers.call_every(0.001, call, runs.append, 1, max_runs=3)
        timers.call_later(0, call, throw, error)
        assert await timers.retry(lambda: call(str, 7), ONCE) == "7"
        await timers.join()
        assert (runs, errors.pop()) == ([1, 1, 1], error)


def test_a_timeout_entered_in_a_first_step(eagerly):
    @eagerly
    async def _(timers):
        async def attempt():
            async with timers.timeout(0):
                await timers.sleep(3600)

        with pytest.raises(TimeoutError):
            await timers.retry(attempt, ONCE)


def test_consume(eagerly, tmp_path):
    @eagerly
    async def _(_):
        stop = asyncio.Event()

        async def handler(message):
            if message.attempt == 1:
                raise KeyError("on purpose")
            stop.set()

        async with tw.AsyncDelayQueue(tmp_path / "queue.db") as queue:
            await queue.put("a")
            await queue.consume(handler, tw.Backoff.fixed(0.001), stop)
            assert await queue.stats() == tw.QueueStats(0, 0, 0, 0, 0)
