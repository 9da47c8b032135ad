"""The patterns on real threads."""

import concurrent.futures
import sys
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor

import pytest
from support import PATIENCE, Gate, eventually, throw

import libtimewheel as tw

ONCE = tw.Backoff.ladder([])


@pytest.fixture
def pool():
    """Threads that the interpreter switches between as often as it can."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    with ThreadPoolExecutor(4) as made:
        yield made
    sys.setswitchinterval(interval)


def test_an_attempt_reports_from_another_thread(scheduler, pool):
    divisors = iter([0, 0, 2])
    future = scheduler.retry(
        lambda: pool.submit(divmod, 7, next(divisors)), tw.Backoff.fixed(0.001)
    )
    assert scheduler.join(PATIENCE)
    assert future.result(0) == (3, 1)


@pytest.mark.parametrize("error", [OSError(), KeyboardInterrupt(), SystemExit()])
def test_a_hook_that_raises_leaves_the_thread_running(scheduler, errors, error):
    # Not from this thread, which would run `done` itself if the timeout came during `ready`.
    watch = tw.Purgatory(scheduler).watch
    scheduler.call_later(0, watch, ["a"], 0, bool, lambda _: throw(error))
    assert scheduler.join(PATIENCE)
    assert scheduler.retry(int, ONCE).result(PATIENCE) == 0
    assert errors.pop() is error


def test_a_futures_callback_that_exits_leaves_the_thread_running(scheduler, errors):
    gate = Gate()
    scheduler.retry(gate, ONCE).add_done_callback(sys.exit)
    gate.opened.set()
    assert scheduler.retry(int, ONCE).result(PATIENCE) == 0
    assert scheduler.join(PATIENCE)
    assert isinstance(errors.pop(), SystemExit)


def test_closing_frees_a_callback_that_waits_for_a_retry(scheduler):
    future, waiting, finished = scheduler.retry(Future, ONCE), threading.Event(), []

    def wait_for_it():
        waiting.set()
        finished.extend(concurrent.futures.wait([future], PATIENCE).done)

    scheduler.call_later(0, wait_for_it)
    assert waiting.wait(PATIENCE)
    scheduler.close()
    assert finished == [future]


def test_join_from_a_hook_is_refused_on_any_thread(scheduler, errors):
    purgatory = tw.Purgatory(scheduler)
    purgatory.watch(["a"], 3600, bool, lambda _: scheduler.join(PATIENCE)).complete()
    assert "join" in str(errors.pop())


def test_a_check_during_another_threads_ready_is_not_lost(scheduler, pool):
    purgatory, gate, arrived, ends = tw.Purgatory(scheduler), Gate(), [], []

    def ready():
        answer = bool(arrived)
        if threading.current_thread() is not threading.main_thread():
            gate()
        return answer

    purgatory.watch(["a"], 3600, ready, ends.append)
    slow_check = pool.submit(purgatory.check, "a")
    assert gate.entered.wait(PATIENCE)
    arrived.append("reply")
    completed = purgatory.check("a")
    gate.opened.set()
    assert (completed + slow_check.result(PATIENCE), ends) == (1, [False])


def test_a_report_races_its_timeout(scheduler, pool):
    def retry(number):
        reply = Future()
        reply.set_running_or_notify_cancel()
        future = scheduler.retry(lambda: reply, ONCE, attempt_timeout=0.0005)
        time.sleep(number % 8 * 0.0003)
        reply.set_result(number)
        error = future.exception(PATIENCE)
        return isinstance(error, TimeoutError) or future.result() == number

    assert all(pool.map(retry, range(300)))
    assert scheduler.join(PATIENCE)


def test_a_release_races_its_renewal(scheduler, pool):
    released, lost, late = set(), [], []

    def renew(key):
        if key in released:
            late.append(key)
        return True

    def hold_briefly(key):
        lease = keeper.hold(key)
        time.sleep(int(key) % 8 * 0.0004)
        if lease.release():
            released.add(key)

    keeper = tw.LeaseKeeper(scheduler, renew, ttl=0.002, on_lost=lost.append)
    keys = [str(number) for number in range(300)]
    list(pool.map(hold_briefly, keys))
    assert scheduler.join(PATIENCE)
    assert (late, sorted([*released, *lost])) == ([], sorted(keys))


@pytest.mark.parametrize("closes", [False, True], ids=["expiry", "close"])
def test_checks_race_the_end_of_their_operations(scheduler, pool, closes):
    purgatory, ends, accepted = tw.Purgatory(scheduler), [], []

    def race(number):
        arrived = []
        try:
            operation = purgatory.watch(
                [number, "all"],
                0.0005,
                lambda: arrived,
                lambda it: ends.append((number, it)),
            )
        except tw.ClosedError:
            return 0
        accepted.append(number)
        time.sleep(number % 8 * 0.0002)
        arrived.append("reply")
        if closes and number == 200:
            scheduler.close()
        return purgatory.check("all") + operation.complete()

    completed = sum(pool.map(race, range(400)))
    assert scheduler.join(PATIENCE)
    assert sorted(number for number, _ in ends) == sorted(accepted)
    assert completed == sum(not expired for _, expired in ends)


def test_closing_a_watch_races_its_activity_and_its_events(scheduler, pool):
    late = []

    def watch_briefly(number):
        closed = []
        with scheduler.watch_idle(lambda *_: late.extend(closed), both=0.0005) as idle:
            idle.read()
            time.sleep(number % 8 * 0.0003)
        closed.append(number)

    list(pool.map(watch_briefly, range(200)))
    assert (scheduler.join(PATIENCE), late) == (True, [])


def test_ten_thousand_leases_start_no_thread():
    renewers = {}

    def renew(key):
        renewers[key] = threading.get_ident()
        return True

    def lose(key):
        renewers.setdefault(key, threading.get_ident())

    with tw.Scheduler() as scheduler:
        keeper = tw.LeaseKeeper(scheduler, renew, ttl=1.5, on_lost=lose)
        for key in range(10_000):
            keeper.hold(str(key))
        assert eventually(lambda: len(renewers) == 10_000)
    assert len(set(renewers.values())) == 1


def test_ending_a_pattern_waits_for_its_hook_however_long(scheduler):
    gate = Gate()
    idle = scheduler.watch_idle(lambda *_: gate(), read=0.001)
    assert gate.entered.wait(PATIENCE)
    threading.Timer(0.6, gate.opened.set).start()
    idle.close()
    assert gate.has_left


def test_hooks_that_end_each_others_patterns_do_not_deadlock():
    together, watches = threading.Barrier(3, timeout=PATIENCE), []

    def close_all(*_):
        together.wait()
        for watch in watches:
            watch.close()

    with tw.Scheduler() as first, tw.Scheduler() as second:
        watches += [it.watch_idle(close_all, read=0.001) for it in (first, second)]
        together.wait()
        assert first.join(PATIENCE) and second.join(PATIENCE)


def test_a_run_may_end_a_pattern_whose_hook_is_closing_the_scheduler(pool):
    scheduler, gate, closed = tw.Scheduler(executor=pool), Gate(), threading.Event()

    def on_idle(*_):
        gate.opened.set()
        scheduler.close()
        closed.set()

    scheduler.call_later(0, lambda: (gate(), idle.close()))
    assert gate.entered.wait(PATIENCE)
    idle = scheduler.watch_idle(on_idle, read=0.02)
    assert closed.wait(PATIENCE)
