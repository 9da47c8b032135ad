"""Calling a generator function runs none of it, so it is no callback."""

import asyncio
import functools
import threading

import pytest
from support import nothing

import libtimewheel as tw

ONCE = tw.Backoff.fixed(0, retries=0)


def generator(*_):
    yield


async def async_generator(*_):
    yield


@pytest.fixture(params=[generator, async_generator])
def disguises(request):
    class Holder:
        __call__ = method = request.param

    bare = [request.param, Holder(), Holder().method]
    return bare + [functools.partial(fn, 1) for fn in bare]


def assert_refused(uses, disguises):
    for use in uses:
        for fn in disguises:
            with pytest.raises(TypeError, match="generator function"):
                use(fn)


def uses_on(scheduler):
    return [
        lambda fn: scheduler.call_later(1, fn),
        lambda fn: scheduler.call_at(1, fn),
        lambda fn: scheduler.call_every(1, fn),
        lambda fn: scheduler.retry(fn, ONCE),
        lambda fn: scheduler.watch_idle(fn, read=1),
        lambda fn: tw.LeaseKeeper(scheduler, fn),
        lambda fn: tw.LeaseKeeper(scheduler, nothing, on_lost=fn),
        lambda fn: tw.Purgatory(scheduler).watch(["a"], 1, fn, nothing),
        lambda fn: tw.Purgatory(scheduler).watch(["a"], 1, None, fn),
    ]


def test_on_a_wheel_and_a_scheduler(manual, disguises):
    wheel = tw.Wheel()
    others = [lambda fn: wheel.call_later(1, fn), lambda fn: tw.Scheduler(on_error=fn)]
    assert_refused(uses_on(manual) + others, disguises)
    assert len(wheel) == 0 and manual.join(0)


def test_on_a_loop(on_loop, disguises):
    @on_loop
    async def _(timers):
        assert_refused(uses_on(timers), disguises)
        assert len(timers) == 0


def test_as_a_handler(tmp_path, disguises):
    async def consume(fn):
        async with tw.AsyncDelayQueue(tmp_path / "queue.db") as queue:
            await queue.consume(fn)

    with tw.DelayQueue(tmp_path / "queue.db") as queue:
        assert_refused([queue.consume, lambda fn: asyncio.run(consume(fn))], disguises)


def test_a_decorator_may_drive_one(owner, jump):
    runs = []
    owner.call_later(0, functools.wraps(generator)(lambda: runs.extend(generator())))
    jump(0)
    assert runs == [None]


@pytest.mark.parametrize("hidden", [generator, async_generator])
class TestAHiddenOneIsRefusedWhenItShows:
    def test_in_a_pass(self, owner, jump, hidden):
        owner.call_later(0, lambda: hidden())
        with pytest.raises(TypeError, match="generator"):
            jump(0)

    def test_on_a_loop(self, on_loop, errors, hidden):
        @on_loop
        async def _(timers):
            timers.call_later(0, lambda: hidden())
            await timers.join()
            assert "generator" in str(errors.pop())

    def test_as_a_renewal(self, manual, hidden):
        lease = tw.LeaseKeeper(manual, lambda _: hidden(), 3).hold("a")
        manual.advance(3)
        assert lease.lost and "generator" in str(lease.error)

    def test_as_ready_and_done(self, errors, hidden):
        with tw.Scheduler(manual_clock=True, on_error=errors.append) as manual:
            purgatory = tw.Purgatory(manual)
            purgatory.watch(["a"], 1, lambda: hidden(), lambda _: hidden())
            assert len(purgatory) == 1 and "generator" in str(errors[0])
            errors.clear()
        assert "generator" in str(errors.pop())

    def test_without_acknowledging_its_message(self, tmp_path, hidden):
        stop = threading.Event()

        def handler(_):
            stop.set()
            return hidden()

        async def consume():
            async with tw.AsyncDelayQueue(tmp_path / "queue.db") as queue:
                await queue.consume(handler, ONCE, stop)

        with tw.DelayQueue(tmp_path / "queue.db") as queue:
            queue.put_many([("a", b"", 0), ("b", b"", 0)])
            queue.consume(handler, ONCE, stop)
            stop.clear()
            asyncio.run(consume())
            assert queue.stats().dead == 2


def test_an_awaitable_that_is_built_on_one_is_awaited(on_loop):
    runs = []

    class Request:
        def __await__(self):
            yield
            runs.append("sent")

    @on_loop
    async def _(timers):
        timers.call_later(0, Request)
        await timers.join()
        assert runs == ["sent"]
