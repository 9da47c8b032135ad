"""Many handlers at once, and what can end or put off each of them."""

import asyncio
import contextlib
import os
import signal
import sqlite3
import threading
import time

import pytest
from queue_support import at, counts, ids, in_thread
from support import PATIENCE, eventually, throw

import libtimewheel as tw

ONCE = tw.Backoff.ladder([])
sqlite_only = pytest.mark.parametrize("address", ["sqlite"], indirect=True)


@pytest.fixture
def on_loop(address, name, clock):
    async def main(scenario):
        async with tw.AsyncDelayQueue(address, name, clock=clock) as queue:
            return await asyncio.wait_for(scenario(queue), PATIENCE)

    return lambda scenario: asyncio.run(main(scenario))


@pytest.fixture(params=["threads", "asyncio"])
def call(request, queue, on_loop):
    """Calls ``consume`` or ``consume_due`` of either class."""

    def call(method, *arguments, **options):
        if request.param == "threads":
            return getattr(queue, method)(*arguments, **options)
        return on_loop(lambda it: getattr(it, method)(*arguments, **options))

    return call


def test_it_holds_what_it_can_start_and_a_stop_finishes_those(queue, call):
    stop, gate, started = threading.Event(), threading.Event(), []
    queue.put_many((number, b"", 0) for number in range(20))

    def handler(message):
        started.append(message.id)
        assert gate.wait(PATIENCE)

    consuming = in_thread(call, "consume", handler, ONCE, stop, concurrency=8)
    assert eventually(lambda: len(started) == 8)
    assert counts(queue) == (0, 12, 8, 0)
    stop.set()
    gate.set()
    consuming.result(PATIENCE)
    assert len(started) == 8 and counts(queue) == (0, 12, 0, 0)
    assert {message.attempt for message in queue.list()} == {0}


def test_each_of_many_is_handled_once(queue, call):
    handled = []
    queue.put_many((number, b"", 0) for number in range(500))
    assert call("consume_due", handled.append, concurrency=32) == 500
    assert sorted(map(int, ids(handled))) == [*range(500)] and len(queue) == 0


def test_a_ladder_runs_in_fake_time(queue, clock, call):
    dead, ladder = [], tw.Backoff.ladder([60, 3600])
    queue.put("a", b"lamp")
    attempts = []
    for step in 0, 59, 1, 3599, 1, 10**6:
        clock.now += step
        fail = lambda _: throw(OSError("down"))  # noqa: E731
        attempts.append(call("consume_due", fail, ladder, on_dead=dead.append))
    assert attempts == [1, 0, 1, 0, 1, 0]
    assert dead == queue.dead_letters()
    [letter] = dead
    assert (letter.payload, letter.state, letter.attempt) == (b"lamp", "dead", 3)
    assert (letter.error, letter.failed_at) == ("OSError: down", at(3660))


def test_a_handler_names_its_delay_or_snoozes(queue, clock, call):
    def state():
        message = queue.get("a")
        return message.state, message.due, message.attempt, message.error

    def raising(error):
        assert call("consume_due", lambda _: throw(error), tw.Backoff.ladder([1])) == 1

    queue.put("a")
    raising(tw.Snooze(30))
    assert state() == ("unclaimed", at(30), 0, None)
    clock.now += 30
    raising(tw.RetryAfter(500))
    assert state() == ("unclaimed", at(530), 1, "RetryAfter: 500")
    clock.now += 500
    raising(tw.Snooze(1))
    clock.now += 1
    raising(tw.RetryAfter(500))
    assert state()[0] == "dead"


@sqlite_only
@pytest.mark.parametrize("delay", ["soon", float("nan"), time.time()], ids=type)
def test_a_snooze_that_makes_no_sense_is_a_failure(queue, delay):
    queue.put("a")
    queue.consume_due(lambda _: throw(tw.Snooze(delay)), ONCE)
    assert queue.get("a").error.startswith(("TypeError", "ValueError"))


def test_a_replaced_handler_is_told_and_runs_alone(queue, opener, clock, call):
    other, steps = opener(clock=clock), []

    def handler(message):
        steps.append(message.payload)
        if message.payload == b"old":
            assert not other.is_void(message)
            in_thread(other.put, "a", b"new", replace=True).result(PATIENCE)
            other.put("b", b"nudge")
            # Claimed, but not started.
            assert eventually(lambda: other.get("a").state == "claimed")
            time.sleep(0.05)
            steps.append(other.is_void(message))

    queue.put("a", b"old")
    stop = threading.Event()
    consuming = in_thread(call, "consume", handler, ONCE, stop, concurrency=4)
    assert eventually(lambda: b"new" in steps and len(other) == 0)
    stop.set()
    consuming.result(PATIENCE)
    assert [step for step in steps if step != b"nudge"] == [b"old", True, b"new"]


@pytest.mark.parametrize("verb", ["cancel", "reschedule"])
def test_a_task_is_cancelled_when_its_claim_becomes_void(queue, on_loop, verb):
    ends = []

    async def handler(_):
        in_thread(getattr(queue, verb), "a", *[3600][: verb == "reschedule"])
        try:
            await asyncio.sleep(PATIENCE)
        except asyncio.CancelledError:
            ends.append("cancelled")
            raise

    queue.put("a")
    assert on_loop(lambda it: it.consume_due(handler, ONCE)) == 1
    assert ends == ["cancelled"] and queue.stats().dead == 0


@sqlite_only
def test_a_task_is_not_cancelled_for_its_own_replace(queue, on_loop):
    async def scenario(it):
        async def handler(message):
            await it.put(message.id, delay=60, replace=True)
            await asyncio.sleep(0.1)
            ends.append(await it.is_void(message))

        await it.consume_due(handler, lease=0.03)

    ends = []
    queue.put("a")
    on_loop(scenario)
    assert ends == [True] and queue.get("a").due == at(60)


def test_a_thread_that_times_out_has_failed_whatever_it_returns(queue, call):
    def handler(message):
        assert eventually(lambda: queue.is_void(message))

    queue.put("a")
    call("consume_due", handler, ONCE, timeout=0.02)
    assert queue.get("a").error == "it timed out after 20ms"


@sqlite_only
def test_a_task_that_times_out_is_cancelled_and_its_hook_awaited(queue, on_loop):
    async def handler(_):
        await asyncio.sleep(3600)

    async def on_dead(message):
        await asyncio.sleep(0.01)
        dead.append((message.attempt, message.error))

    dead, again = [], tw.Backoff.ladder([0])
    queue.put("a")
    on_loop(lambda it: it.consume_due(handler, again, timeout=0.02, on_dead=on_dead))
    assert dead == [(2, "it timed out after 20ms")]


@sqlite_only
def test_a_plain_handler_leaves_the_loop_free(queue, on_loop):
    async def scenario(it):
        loop = asyncio.get_running_loop()

        def handler(_):
            asyncio.run_coroutine_threadsafe(asyncio.sleep(0), loop).result(PATIENCE)

        return await it.consume_due(handler, ONCE)

    queue.put("a")
    assert on_loop(scenario) == 1 and "a" not in queue


@sqlite_only
def test_a_hook_that_raises_is_logged(queue, call, caplog):
    queue.put_many([("a", b"", 0), ("b", b"", 0)])
    give_up, hook = lambda _: throw(tw.GiveUp()), lambda _: throw(KeyError())
    assert call("consume_due", give_up, on_dead=hook) == 2
    assert caplog.text.count("on_dead raised") == 2


@sqlite_only
def test_ctrl_c_lets_the_threads_finish(queue):
    together = threading.Barrier(3, lambda: os.kill(os.getpid(), signal.SIGINT))

    def handler(_):
        together.wait(PATIENCE)
        time.sleep(0.2)

    queue.put_many((number, b"", 0) for number in range(5))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        queue.consume(handler, concurrency=3)
    signal.signal(signal.SIGINT, previous)
    assert counts(queue) == (0, 2, 0, 0)


@sqlite_only
def test_an_exit_on_a_thread_ends_consume(queue):
    queue.put("a")
    with pytest.raises(SystemExit):
        queue.consume(lambda _: throw(SystemExit(3)), ONCE, concurrency=2)
    assert queue.get("a").error == "SystemExit: 3"


@sqlite_only
@pytest.mark.parametrize(
    "option",
    [{"concurrency": it} for it in (0, -1, 10_001, 2**70, 1.5)]
    + [{"timeout": 0}, {"on_dead": 5}, {"concurency": 2}],
    ids=str,
)
def test_a_bad_option_is_named(call, option):
    with pytest.raises((TypeError, ValueError), match=next(iter(option))):
        call("consume_due", print, **option)


@sqlite_only
def test_a_message_that_waits_its_turn_does_not_time_out(queue, call, caplog):
    handled, stop = [], threading.Event()

    def handler(message):
        if message.payload == b"old":
            queue.put("a", b"new", replace=True)
            time.sleep(0.6)
        else:
            stop.set()
        handled.append((message.payload, message.attempt))

    queue.put("a", b"old")
    call("consume", handler, ONCE, stop, concurrency=2, timeout=0.2)
    assert handled == [(b"old", 1), (b"new", 1)] and "timed out" in caplog.text


@sqlite_only
def test_slow_hooks_hold_up_no_handler(queue, call):
    def handler(message):
        if message.id != "healthy":
            raise tw.GiveUp
        has_run.set()

    has_run, waits = threading.Event(), []
    queue.put_many((id, b"", 0) for id in ("a", "b", "c", "d", "healthy"))
    hook = lambda _: waits.append(has_run.wait(PATIENCE))  # noqa: E731
    call("consume_due", handler, concurrency=2, on_dead=hook)
    assert waits == [True] * 4


@sqlite_only
def test_a_task_that_replaces_itself_still_times_out(queue, on_loop):
    async def scenario(it):
        async def handler(message):
            await it.put(message.id, delay=60, replace=True)
            await asyncio.sleep(3600)

        return await it.consume_due(handler, lease=0.03, timeout=0.3)

    queue.put("a")
    assert on_loop(scenario) == 1 and queue.get("a").due == at(60)


@sqlite_only
def test_a_failed_check_in_a_task_comes_out_of_consume(queue, on_loop):
    async def handler(_):
        pytest.fail("on purpose")

    queue.put("a")
    with pytest.raises(pytest.fail.Exception):
        on_loop(lambda it: it.consume_due(handler))
    assert queue.get("a").attempt == 1


@sqlite_only
def test_cancelling_again_and_again_still_gives_the_message_back(queue, on_loop):
    async def scenario(it):
        async def handler(_):
            began.set()
            await asyncio.sleep(3600)

        began, consuming = asyncio.Event(), asyncio.create_task(it.consume(handler))
        await began.wait()
        while consuming.cancel():
            await asyncio.sleep(0)

    queue.put("a")
    on_loop(scenario)
    assert eventually(lambda: counts(queue) == (0, 1, 0, 0))
    assert queue.get("a").attempt == 0


@sqlite_only
def test_work_that_ends_in_an_outage_is_not_done_again(address, opener):
    def handler(message):
        handled.append(message.id)
        other.execute("BEGIN IMMEDIATE")
        threading.Timer(0.5, other.rollback).start()

    queue, stop, handled = opener(timeout=0.05), threading.Event(), []
    with contextlib.closing(sqlite3.connect(address, check_same_thread=False)) as other:
        queue.put("a")
        options = {"lease": 0.15, "concurrency": 4}
        consuming = in_thread(queue.consume, handler, ONCE, stop, **options)
        assert eventually(lambda: len(queue) == 0)
        stop.set()
        consuming.result(PATIENCE)
        assert handled == ["a"] and "a" not in queue

        queue.put("b")
        with pytest.raises(tw.UnavailableError):
            queue.consume_due(handler)
        assert eventually(lambda: not other.in_transaction)
