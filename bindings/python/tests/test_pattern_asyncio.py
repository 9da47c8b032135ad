"""The patterns on asyncio and uvloop."""

import asyncio
import contextvars
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import nothing

import libtimewheel as tw

TWICE = tw.Backoff.fixed(0.001, retries=1)
request_id = contextvars.ContextVar("request_id")


class Awaitable:
    """Neither a coroutine nor a future, like the requests of some clients."""

    def __await__(self):
        yield from asyncio.sleep(0).__await__()
        return "reply"


def test_coroutine_hooks_run_in_the_callers_context(on_loop):
    @on_loop
    async def _(timers):
        seen = {}

        def hook(name):
            async def note(*_):
                await asyncio.sleep(0)
                seen[name] = request_id.get()

            return note

        request_id.set("caller")
        future = timers.retry(hook("retry"), TWICE)
        idle = timers.watch_idle(hook("idle"), read=0.001)
        tw.LeaseKeeper(timers, hook("renew"), 0.03, hook("lost")).hold("a")
        tw.Purgatory(timers).watch(["a"], 0, bool, hook("done"))
        request_id.set("later")
        assert isinstance(future, asyncio.Future)
        while not seen.keys() >= {"retry", "idle", "lost", "done"}:
            await asyncio.sleep(0.001)
        idle.close()
        assert await timers.join()
        assert set(seen.values()) == {"caller"}


def test_any_kind_of_later_answer_is_awaited(on_loop):
    @on_loop
    async def _(timers):
        with ThreadPoolExecutor(1) as pool:
            for fn in (
                Awaitable,
                lambda: pool.submit(str, "reply"),
                lambda: asyncio.get_running_loop().run_in_executor(pool, str, "reply"),
            ):
                assert await timers.retry(fn, TWICE) == "reply"


@pytest.mark.parametrize(("error", "count"), [(OSError, 2), (tw.GiveUp, 1)])
def test_a_failing_coroutine_fails_the_future(on_loop, error, count):
    attempts = []

    async def fail():
        attempts.append(error)
        raise error

    @on_loop
    async def _(timers):
        with pytest.raises(error):
            await timers.retry(fail, TWICE)
        assert len(attempts) == count


def test_a_timeout_cancels_the_attempt(on_loop):
    @on_loop
    async def _(timers):
        with pytest.raises(TimeoutError):
            await timers.retry(asyncio.Event().wait, TWICE, attempt_timeout=0.002)
        assert await timers.join()


def test_cancelling_the_future_cancels_the_attempt(on_loop):
    @on_loop
    async def _(timers):
        async def attempt():
            future.cancel()
            await asyncio.Event().wait()

        future = timers.retry(attempt, TWICE)
        assert await timers.join()
        assert future.cancelled()


def test_a_hooks_exception_goes_to_the_loops_handler(on_loop, errors):
    async def done(expired):
        raise OSError(expired)

    @on_loop
    async def _(timers):
        tw.Purgatory(timers).watch(["a"], 0, bool, done)
        await timers.join()
        await asyncio.sleep(0)
        assert errors.pop().args == (True,)


def test_a_coroutine_hook_does_not_begin_after_its_watch_is_closed(on_loop):
    events = []

    @on_loop
    async def _(timers):
        async def on_idle(kind, first):
            events.append(kind)
            idle.close()

        idle = timers.watch_idle(on_idle, read=0.001, write=0.001)
        await timers.join()
        assert len(events) == 1


def test_a_hook_that_ends_its_own_pattern_is_not_cancelled(on_loop):
    finished = []

    @on_loop
    async def _(timers):
        async def attempt():
            await timers.aclose()
            await asyncio.sleep(0)
            finished.append(True)

        future = timers.retry(attempt, TWICE)
        await timers.join()
        assert finished and future.cancelled()


def test_ready_cannot_be_a_coroutine_function(on_loop):
    @on_loop
    async def _(timers):
        with pytest.raises(TypeError, match="at once"):
            tw.Purgatory(timers).watch(["a"], 1, asyncio.Event().wait, nothing)


@pytest.mark.parametrize("from_thread", [False, True])
def test_closing_tells_every_owner_once_on_the_loop(on_loop, from_thread):
    told = []

    async def tell(what):
        await asyncio.sleep(0)
        told.append(what)

    @on_loop
    async def _(timers):
        future = timers.retry(asyncio.Event().wait, TWICE)
        tw.LeaseKeeper(timers, nothing, 3600, tell).hold("lease")
        tw.Purgatory(timers).watch(["a"], 3600, bool, tell)
        await timers.sleep(0.002)
        if from_thread:
            await asyncio.to_thread(timers.close)
        await timers.aclose()
        assert (future.cancelled(), sorted(told, key=str)) == (True, [True, "lease"])
