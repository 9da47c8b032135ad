"""Work that waits for an executor or a loop: it counts as pending, and ends with its owner."""

import asyncio
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
from support import PATIENCE, Gate, eventually, nothing

import libtimewheel as tw

ONCE = tw.Backoff.ladder([])


class BlockedPool(ThreadPoolExecutor):
    """Its one thread is busy until `drain`."""

    def __init__(self):
        super().__init__(1)
        self.gate, self.runs = Gate(), []
        self.submit(self.gate)

    def work(self, *_):
        return self.submit(self.runs.append, "ran")

    def drain(self):
        self.gate.opened.set()
        self.submit(nothing).result(PATIENCE)
        return self.runs


@pytest.fixture
def pool():
    with BlockedPool() as made:
        yield made
        made.gate.opened.set()


@pytest.mark.parametrize("route", ["cancel", "close", "drop", "timeout", "outer"])
def test_a_queued_attempt_ends_with_its_retry(manual, pool, route):
    retrier = tw.Retrier(manual, max_in_flight=1, drop_oldest=True)
    future = retrier.retry(pool.work, ONCE, attempt_timeout=5)
    outer = manual.retry(lambda: future, ONCE)
    manual.advance(1)
    {
        "cancel": future.cancel,
        "close": manual.close,
        "drop": lambda: retrier.retry(nothing, ONCE),
        "timeout": lambda: manual.advance(5),
        "outer": outer.cancel,
    }[route]()
    assert (future.done(), pool.drain()) == (True, [])


def test_only_the_attempt_that_has_not_timed_out_runs(manual, pool):
    future = manual.retry(pool.work, tw.Backoff.fixed(1), attempt_timeout=1)
    manual.advance(10)
    assert (pool.drain(), future.result(0)) == (["ran"], None)


def test_an_attempt_that_ends_its_retry_withdraws_its_own_work(manual, pool):
    future = manual.retry(lambda: future.cancel() and pool.work(), ONCE)
    manual.advance(0)
    assert (future.cancelled(), pool.drain()) == (True, [])


@pytest.mark.parametrize("route", ["release", "close", "expiry"])
def test_a_queued_renewal_ends_with_its_lease(manual, pool, route):
    lease = tw.LeaseKeeper(manual, pool.work).hold("a")
    manual.advance(10)
    {
        "release": lease.release,
        "close": manual.close,
        "expiry": lambda: manual.advance(20),
    }[route]()
    assert pool.drain() == []


def test_a_lease_that_is_seen_lost_before_its_timer_runs_starts_no_renewal(
    manual, pool
):
    lease, seen = tw.LeaseKeeper(manual, pool.work).hold("a"), []
    manual.advance(10)
    manual.call_later(1, lambda: seen.extend([lease.lost, *pool.drain()]))
    manual.jump(30)
    assert seen == [True]


def test_closing_withdraws_all_work_before_it_tells_any_owner(manual, pool):
    keeper = tw.LeaseKeeper(manual, pool.work, on_lost=lambda _: pool.drain())
    for key in "abc":
        keeper.hold(key)
    manual.advance(10)
    manual.close()
    assert pool.runs == []


def test_no_attempt_begins_after_a_cancel_from_another_thread(scheduler):
    late = []
    for number in range(200):
        cancelled = []
        future = scheduler.retry(
            lambda it=cancelled: late.extend(it) or 1 / 0, tw.Backoff.fixed(0)
        )
        time.sleep(number % 8 * 0.0002)
        cancelled.append(future.cancel())
    assert (scheduler.join(PATIENCE), late) == (True, [])


@pytest.mark.parametrize("route", ["cancel", "close from a thread"])
def test_a_queued_attempt_does_not_wait_for_the_loop_to_end(on_loop, pool, route):
    @on_loop
    async def _(timers):
        future = timers.retry(pool.work, ONCE)
        await timers.sleep(0.002)
        if route == "cancel":
            future.cancel()
        else:
            closer = threading.Thread(target=timers.close)
            closer.start()
            closer.join()
        assert pool.drain() == []


@pytest.mark.parametrize("route", ["cancel", "close", "release"])
def test_a_task_that_has_not_begun_never_does(on_loop, route):
    begun = []

    async def work():
        begun.append(route)

    @on_loop
    async def _(timers):
        def hook(*_):
            asyncio.get_running_loop().call_soon(end)
            return work()

        if route == "release":
            end = tw.LeaseKeeper(timers, hook, ttl=0.3).hold("a").release
        else:
            future = timers.retry(hook, ONCE)
            end = future.cancel if route == "cancel" else timers.close
        assert await timers.join()
        assert begun == []


@pytest.mark.parametrize("by_group", [False, True])
def test_a_cancelled_timer_leaves_the_executors_queue(pool, errors, by_group):
    scheduler = tw.Scheduler(executor=pool, manual_clock=True, on_error=errors.append)
    timer = scheduler.call_later(0, pool.runs.append, "ran", group="g")
    scheduler.advance(0)
    assert scheduler.cancel_group("g") if by_group else timer.cancel()
    assert (timer.active, scheduler.join(0), pool.drain()) == (False, True, [])


def fill(scheduler, *callback):
    """How many timers it accepts, when each is handed to the executor at once."""
    for count in range(100):
        try:
            scheduler.call_later(0, *callback)
        except tw.FullError:
            return count
        scheduler.advance(0)


def test_max_pending_counts_the_runs_that_wait_for_the_executor(pool):
    with tw.Scheduler(max_pending=5, executor=pool, manual_clock=True) as scheduler:
        assert fill(scheduler, pool.runs.append, "ran") == 5
        assert len(pool.drain()) == 5 and scheduler.join(PATIENCE)
        assert scheduler.call_later(1, nothing).active


def test_max_pending_counts_the_runs_that_wait_for_a_process_pool():
    with ProcessPoolExecutor(1) as pool:
        pool.submit(time.sleep, 0.5)
        scheduler = tw.Scheduler(max_pending=5, executor=pool, manual_clock=True)
        assert fill(scheduler, int) == 5
        assert scheduler.join(PATIENCE) and scheduler.call_later(1, int).active


def test_a_run_that_has_started_leaves_room_for_its_successor(executor, errors):
    runs = []

    def run():
        runs.append(time.sleep(0.001))
        if len(runs) < 20:
            scheduler.call_later(0, run)

    with tw.Scheduler(
        max_pending=1, executor=executor, on_error=errors.append
    ) as scheduler:
        scheduler.call_later(0, run)
        assert eventually(lambda: len(runs) == 20 or errors)


def test_a_task_leaves_room_for_its_successor(on_loop):
    @on_loop
    async def _(_):
        async with tw.AsyncScheduler(max_pending=1) as timers:
            timers.call_later(0, timers.sleep, 0.001)
            assert await timers.join()
