"""A scheduler in real time, on its own thread and on an executor."""

import gc
import math
import os
import queue
import threading
import time
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor

import pytest
from support import PATIENCE, Finalizer, Gate, eventually, nothing, output_of, throw

import libtimewheel as tw


@pytest.fixture
def gate(scheduler):
    """A run in progress."""
    gate = Gate()
    scheduler.call_later(0, gate)
    assert gate.entered.wait(PATIENCE)
    yield gate
    gate.opened.set()


def test_a_timer_runs_elsewhere_and_never_early(scheduler):
    runs, before = [], time.monotonic()
    assert scheduler.now >= before
    scheduler.call_at(
        before + 0.02, lambda: runs.append((time.monotonic(), threading.get_ident()))
    )
    assert scheduler.join(PATIENCE)
    [(when, thread)] = runs
    assert when >= before + 0.02 and thread != threading.get_ident()


def test_a_reset_shortens_the_sleep(scheduler):
    timer = scheduler.call_later(3600, nothing)
    assert not scheduler.join(0.01)
    timer.reset(0.001)
    assert scheduler.join(PATIENCE)


def test_runs_of_one_timer_never_overlap(scheduler):
    steps = []

    def slow():
        steps.append("in")
        time.sleep(0.005)
        steps.append("out")

    scheduler.call_every(0.001, slow, cadence=tw.Cadence.CATCH_UP, max_runs=4)
    assert scheduler.join(PATIENCE)
    assert steps == ["in", "out"] * 4


@pytest.mark.parametrize("timeout", [None, math.inf, 2**70])
def test_join_waits_for_a_run(scheduler, gate, timeout):
    assert (len(scheduler), scheduler.join(0)) == (0, False)
    gate.open_soon()
    assert scheduler.join(timeout) and gate.has_left


def test_join_wakes_when_another_thread_cancels_or_closes(scheduler):
    for end in (lambda: scheduler.cancel_group("g"), scheduler.close):
        scheduler.call_later(3600, nothing, group="g")
        threading.Timer(0.01, end).start()
        assert scheduler.join(PATIENCE)


def test_join_from_a_callback_is_refused(scheduler, errors):
    scheduler.call_later(0, scheduler.join)
    assert scheduler.join(PATIENCE)
    assert isinstance(errors.pop(), tw.Error)


@pytest.mark.parametrize("error", [KeyError(), SystemExit(), KeyboardInterrupt()])
def test_on_error_receives_the_exception_and_the_timer_goes_on(
    scheduler, errors, error
):
    scheduler.call_every(0.001, throw, error, max_runs=2)
    assert scheduler.join(PATIENCE)
    assert [errors.pop(), errors.pop()] == [error, error]


@pytest.mark.parametrize("on_error", [None, throw])
def test_unhandled_exceptions_are_logged(executor, caplog, on_error):
    error = KeyError()
    with tw.Scheduler(executor=executor, on_error=on_error) as scheduler:
        scheduler.call_later(0, throw, error)
        assert scheduler.join(PATIENCE)
    assert [record.exc_info[1] for record in caplog.records] == [error]


def test_an_executor_that_refuses_is_reported(errors):
    pool = ThreadPoolExecutor(1)
    pool.shutdown()
    with tw.Scheduler(executor=pool, on_error=errors.append) as scheduler:
        scheduler.call_later(0, nothing)
        assert scheduler.join(PATIENCE)
    assert isinstance(errors.pop(), RuntimeError)


def test_close_waits_for_runs_but_not_for_pending_timers(scheduler, gate):
    pending = scheduler.call_later(3600, nothing)
    gate.open_soon()
    assert scheduler.close() == [pending]
    assert gate.has_left and scheduler.join(0)


def test_close_from_a_callback(scheduler):
    results = queue.Queue()
    pending = scheduler.call_later(3600, nothing)
    scheduler.call_later(0, lambda: results.put(scheduler.close()))
    assert results.get(timeout=PATIENCE) == [pending]


def test_close_from_on_error(executor):
    results = queue.Queue()
    scheduler = tw.Scheduler(
        executor=executor, on_error=lambda _: results.put(scheduler.close())
    )
    scheduler.call_later(0, throw, KeyError)
    assert results.get(timeout=PATIENCE) == []


def test_close_from_a_finalizer(scheduler):
    results = queue.Queue()
    scheduler.call_later(0, nothing, Finalizer(lambda: results.put(scheduler.close())))
    # With no GIL, an object may be freed only once the thread that made it runs again.
    assert eventually(results.qsize) and results.get() == []


def test_executor_tasks_that_close_together_do_not_wait_for_each_other():
    together, results = threading.Barrier(3, timeout=PATIENCE), queue.Queue()
    with ThreadPoolExecutor(3) as pool:
        scheduler = tw.Scheduler(executor=pool)
        for _ in range(3):
            scheduler.call_later(
                0, lambda: (together.wait(), results.put(scheduler.close()))
            )
        assert [results.get(timeout=PATIENCE) for _ in range(3)] == [[]] * 3


def test_close_withdraws_a_run_queued_behind_its_caller():
    gate = Gate()
    with ThreadPoolExecutor(1) as pool:
        scheduler = tw.Scheduler(executor=pool, manual_clock=True)
        closing = pool.submit(lambda: (gate(), scheduler.close()))
        queued = scheduler.call_later(0, nothing)
        scheduler.advance(0)
        gate.opened.set()
        assert closing.result(PATIENCE) == (None, [queued])
    assert queued.callback is nothing


def test_its_only_thread_is_a_python_one():
    source = """
        import os, threading, libtimewheel as tw
        scheduler = tw.Scheduler()
        print(len(os.listdir("/proc/self/task")), threading.active_count())
    """
    assert output_of(source) == "2 2\n"


def resources():
    threads = {it for it in threading.enumerate() if it.name == "timewheel"}
    return threads, len(os.listdir("/proc/self/fd"))


@pytest.mark.parametrize(
    "ending", ["closed", "empty", "fires", "cancelled", "dies in its callback"]
)
def test_a_scheduler_leaves_no_thread_or_descriptor(executor, ending):
    gc.collect()
    assert eventually(lambda: not resources()[0])
    before, runs = resources(), []
    scheduler = tw.Scheduler(executor=executor)
    if ending == "closed":
        scheduler.close()
    elif ending == "fires":
        timer = scheduler.call_every(0.005, runs.append, 1, max_runs=2)
    elif ending == "cancelled":
        timer = scheduler.call_later(3600, nothing)
    elif ending == "dies in its callback":
        timer = scheduler.call_later(0.01, nothing, scheduler)
    del scheduler
    if ending == "cancelled":
        assert timer.cancel()
    assert eventually(lambda: resources() == before)
    assert runs == ([1, 1] if ending == "fires" else [])


def test_a_callback_that_sets_a_timer_during_close_is_not_reported():
    errors = []
    scheduler = tw.Scheduler(on_error=errors.append)

    def close_then_set():
        scheduler.close()
        scheduler.call_later(1, list)

    scheduler.call_later(0, close_then_set)
    assert scheduler.join(PATIENCE)
    assert errors == []


def test_a_run_that_the_executor_drops_is_reported():
    class Dropping:
        def submit(self, *_):
            future = Future()
            future.cancel()
            return future

    errors = []
    with tw.Scheduler(executor=Dropping(), on_error=errors.append) as scheduler:
        scheduler.call_later(0, list)
        assert scheduler.join(PATIENCE)
    assert [type(error) for error in errors] == [CancelledError]
