"""Moving a scheduler's time by hand."""

import itertools
import math
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from support import PATIENCE, Gate, nothing, throw

import libtimewheel as tw


def test_advance_stops_at_each_deadline_on_this_thread(manual):
    runs = []
    manual.call_every(10, lambda: runs.append((manual.now, threading.get_ident())))
    assert (manual.advance(timedelta(seconds=35)), manual.now) == (3, 35)
    assert runs == [(now, threading.get_ident()) for now in (10, 20, 30)]


def test_advance_follows_a_chain(manual):
    manual.call_later(1, manual.call_later, 0, manual.call_later, 1, nothing)
    assert manual.advance(2) == 3


def test_deadlines_round_up_to_the_tick(manual):
    manual.advance(0.0009)
    manual.call_later(0.001, nothing)
    assert (manual.advance(0.001), manual.advance(0.0001)) == (0, 1)


def test_periods_add_up_exactly():
    scheduler = tw.Scheduler(tick=0.01, manual_clock=True)
    scheduler.call_every(0.025, nothing)
    assert (scheduler.advance(24.999), scheduler.advance(0.001)) == (999, 1)


def test_a_timer_that_keeps_rearming_is_left_for_the_next_call(manual):
    runs = []
    spinner = manual.call_later(0, lambda: spinner.reset(0))
    manual.call_later(3, lambda: runs.append(manual.now))
    manual.advance(5)
    assert (runs, manual.now, spinner.active) == ([3], 5, True)


def test_an_exception_comes_out_of_advance_at_its_deadline(errors):
    scheduler = tw.Scheduler(manual_clock=True, on_error=errors.append)
    scheduler.call_later(2, throw, KeyboardInterrupt)
    scheduler.call_later(2, nothing)
    with pytest.raises(KeyboardInterrupt):
        scheduler.advance(10)
    assert (scheduler.now, scheduler.advance(0)) == (2, 1)


@pytest.mark.parametrize("span", [-1, math.nan, math.inf, 2**64])
def test_bad_spans_leave_the_clock_alone(manual, span):
    for move in (manual.advance, manual.jump):
        with pytest.raises(ValueError, match="seconds"):
            move(span)
    assert manual.now == 0


def test_a_real_clock_cannot_be_moved(scheduler):
    for move in (scheduler.advance, scheduler.jump):
        with pytest.raises(tw.Error, match="manual"):
            move(1)


def test_join_does_not_move_the_clock(manual):
    manual.call_later(0.001, nothing)
    assert not manual.join(0.01)
    manual.advance(1)
    assert manual.join()


def test_a_run_lasts_until_its_executor_task_ends():
    gate = Gate()
    with ThreadPoolExecutor(2) as pool:
        scheduler = tw.Scheduler(manual_clock=True, executor=pool)
        timer = scheduler.call_every(1, gate)
        scheduler.call_later(5, nothing)
        assert scheduler.advance(10) == 2
        assert gate.entered.wait(PATIENCE)
        assert timer.cancel() and timer.active and not scheduler.join(0)
        gate.opened.set()
        assert scheduler.join(PATIENCE) and not timer.active


def test_a_retry_that_spins_does_not_keep_a_lease_from_being_renewed(manual):
    lease = tw.LeaseKeeper(manual, lambda key: True, ttl=30).hold("orders")
    manual.retry(lambda: 1 / 0, tw.Backoff.fixed(0))
    manual.advance(100)
    assert not lease.lost


def test_a_timer_that_spins_leaves_the_others_on_time_and_the_work_linear():
    def calls_for(count):
        manual, runs, calls = tw.Scheduler(manual_clock=True), [], itertools.count()
        spinner = manual.call_later(0, lambda: spinner.reset(0))
        deadlines = [0.125 * number**2 for number in range(1, count + 1)]
        for deadline in deadlines:
            manual.call_at(deadline, lambda: runs.append(manual.now))
        sys.setprofile(lambda *_: next(calls))
        try:
            manual.advance(deadlines[-1])
        finally:
            sys.setprofile(None)
        assert runs == deadlines
        return next(calls)

    assert calls_for(100) < 20 * calls_for(10)
