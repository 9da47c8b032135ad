"""Calls that overlap: from several threads, and from the middle of another call."""

import contextlib
import itertools
import random
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import PATIENCE, eventually, nothing, throw

import libtimewheel as tw


def hammer(owner, unit, accepted, fired, seed):
    """Make calls until `owner` is closed. `accepted` gets the timers that must end exactly once."""
    choose = random.Random(seed).choice
    with contextlib.suppress(tw.ClosedError):
        for count in itertools.count():
            delay, token = choose([0, 1, 3]) * unit, (seed, count)
            kept = owner.call_later(
                delay, fired.append, token, group=choose([None, "kept"])
            )
            accepted.append(token)
            churned = owner.call_every(
                unit, nothing, first=delay, max_runs=2, group="churned"
            )
            churned.reset(delay)
            choose([kept.pause, churned.cancel, churned.pause, owner.__repr__])()
            kept.resume()
            if count % 8 == 0:
                owner.cancel_group("churned")
            if isinstance(owner, tw.Wheel):
                try:
                    owner.advance(owner.now + 1, choose([None, 2]))
                except tw.Error as error:
                    assert "another thread" in str(error) or "closed" in str(error)


def assert_each_timer_ends_once(owner, unit):
    accepted, fired = [], []
    with ThreadPoolExecutor(6) as pool, owner:
        hammers = [
            pool.submit(hammer, owner, unit, accepted, fired, seed) for seed in range(4)
        ]
        assert eventually(lambda: len(fired) > 200)
        closes = [pool.submit(owner.close) for _ in range(2)]
        unfired = [timer for close in closes for timer in close.result(PATIENCE)]
        for each in hammers:
            each.result(PATIENCE)
    returned = [timer.args[0] for timer in unfired if timer.args]
    assert Counter(fired + returned) == Counter(accepted)


@pytest.mark.parametrize("repeat", range(5))
def test_threads_hammer_a_wheel(eager_switching, repeat):
    assert_each_timer_ends_once(tw.Wheel(), 1)


@pytest.mark.parametrize("repeat", range(5))
def test_threads_hammer_a_scheduler(eager_switching, scheduler, repeat):
    assert_each_timer_ends_once(scheduler, 0.001)


@contextlib.contextmanager
def interrupted(step, action):
    """Call `action` as a signal handler would be: at the `step`th call, or return from a built-in."""
    steps, previous = itertools.count(), sys.getprofile()

    def profile(frame, event, _):
        if event in ("call", "c_return") and next(steps) == step:
            action()

    sys.setprofile(profile)
    try:
        yield
    finally:
        sys.setprofile(previous)


def each_interruption_by_close(operation):
    """Yields a scheduler, closed at each step of `operation` in turn."""
    for step in itertools.count():
        scheduler = tw.Scheduler(manual_clock=True)
        timer = scheduler.call_every(1, nothing, group="g")
        with contextlib.suppress(tw.ClosedError), interrupted(step, scheduler.close):
            operation(scheduler, timer)
        if "closed" not in repr(scheduler):
            assert step > 1
            return
        yield scheduler


OPERATIONS = {
    "call_later": lambda scheduler, _: scheduler.call_later(1, nothing),
    "call_every": lambda scheduler, _: scheduler.call_every(1, nothing, group="g"),
    "cancel": lambda _, timer: timer.cancel(),
    "reset": lambda _, timer: timer.reset(1),
    "cancel_group": lambda scheduler, _: scheduler.cancel_group("g"),
    "advance": lambda scheduler, _: scheduler.advance(2),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_close_in_the_middle_of_a_call_leaves_nothing_to_wait_for(name):
    for scheduler in each_interruption_by_close(OPERATIONS[name]):
        assert (scheduler.join(0), len(scheduler), scheduler.cancel_group("g")) == (
            True,
            0,
            0,
        )


def test_an_exception_anywhere_in_a_pass_costs_at_most_the_run_that_it_hits():
    for step in itertools.count():
        scheduler, runs = tw.Scheduler(manual_clock=True), []
        for number in range(3):
            scheduler.call_later(1, runs.append, number, group=number or None)
        with contextlib.suppress(KeyboardInterrupt):
            with interrupted(step, lambda: throw(KeyboardInterrupt)):
                scheduler.jump(1)
            break
        scheduler.jump(1)
        assert scheduler.join(0) and len(runs) == len(set(runs)) >= 2
    assert step > 1


@pytest.mark.parametrize("repeat", range(5))
def test_a_plain_timer_is_run_cancelled_or_handed_back(
    eager_switching, scheduler, repeat
):
    accepted, fired, cancelled = [], [], []

    def work(thread):
        with contextlib.suppress(tw.ClosedError):
            for count in itertools.count():
                token = thread, count
                timer = scheduler.call_later(count % 2 * 3600, fired.append, token)
                accepted.append(token)
                if count % 4 == 1 and timer.reset(3600.0) and timer.cancel():
                    cancelled.append(token)

    with ThreadPoolExecutor(3) as pool:
        workers = [pool.submit(work, thread) for thread in range(3)]
        assert eventually(lambda: len(fired) > 100)
        returned = [timer.args[0] for timer in scheduler.close()]
        for each in workers:
            each.result(PATIENCE)
    assert Counter(fired + cancelled + returned) == Counter(accepted)


def test_a_refusal_is_counted_once():
    manual = tw.Scheduler(manual_clock=True, max_pending=1)
    manual.call_later(1.0, nothing)
    with pytest.raises(tw.FullError, match="max_pending"):
        manual.call_later(1.0, nothing)
    assert (manual.counters().refused, manual.advance(1), manual.join(0)) == (
        1,
        1,
        True,
    )


def test_a_close_in_the_middle_of_a_cancel_leaves_the_timer_to_just_one():
    gate, handed_back = threading.Event(), []

    def close_at_the_withdrawal(frame, *_):
        if frame.f_code.co_name == "withdraw":
            sys.settrace(None)
            handed_back.extend(scheduler.close())

    with ThreadPoolExecutor(1) as pool:
        pool.submit(gate.wait, PATIENCE)
        scheduler = tw.Scheduler(executor=pool, manual_clock=True)
        timer = scheduler.call_later(1, int)
        scheduler.advance(1)
        sys.settrace(close_at_the_withdrawal)
        is_cancelled = timer.cancel()
        gate.set()
    assert (is_cancelled, handed_back) == (False, [timer])
