"""Changing a timer's time remaining and period."""

import asyncio
import math
import threading
import time
from datetime import timedelta

import pytest
from support import PATIENCE, nothing


def test_it_keeps_the_run_count_and_a_pause(owner, jump):
    runs = []
    timer = owner.call_every(10, lambda: runs.append(owner.now), max_runs=3)
    jump(10)
    assert timer.pause() and timer.retime(2, period=3)
    assert (jump(40), timer.remaining, timer.resume()) == (0, 2, True)
    for _ in range(20):
        jump(1)
    assert (runs, timer.retime(1)) == ([10, 52, 55], False)


def test_without_a_period_the_old_one_stays(owner, jump):
    timer = owner.call_every(10, nothing)
    assert timer.retime(math.inf) and timer.remaining == math.inf
    assert (timer.retime(-1), jump(0), timer.remaining) == (True, 1, 10)


def test_during_a_run_it_sets_the_next_but_revives_nothing(owner, jump):
    answers = []
    timer = owner.call_every(10, lambda: answers.append(timer.retime(1)), max_runs=2)
    assert [jump(10), jump(1), jump(1)] == [1, 1, 0]
    assert (answers, timer.active, timer.callback) == ([True, True], False, None)


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ((1, 0), ValueError),
        ((1, -1), ValueError),
        ((1, math.nan), ValueError),
        ((math.nan,), ValueError),
        (("1",), TypeError),
        ((1, "1"), TypeError),
    ],
)
def test_bad_values_change_nothing(owner, arguments, error):
    timer = owner.call_every(10, nothing)
    with pytest.raises(error):
        timer.retime(*arguments)
    assert timer.remaining == 10


def test_a_one_shot_timer_takes_no_period(owner):
    timer = owner.call_later(10, nothing)
    with pytest.raises(ValueError, match="does not repeat"):
        timer.retime(1, period=1)
    assert (owner.close(), timer.retime(1)) == ([timer], False)


def test_it_wakes_a_sleeping_scheduler(scheduler):
    ran = threading.Event()
    timer = scheduler.call_every(3600, ran.set, max_runs=2)
    time.sleep(0.02)
    assert timer.retime(timedelta(milliseconds=1), period=0.001)
    assert ran.wait(PATIENCE) and scheduler.join(PATIENCE)


def test_it_wakes_a_sleeping_loop(on_loop):
    @on_loop
    async def _(timers):
        runs = asyncio.Queue()
        timer = timers.call_every(3600, runs.put_nowait, "run", max_runs=2)
        await asyncio.sleep(0.02)
        assert timer.retime(0.001, period=0.001)
        assert [await runs.get(), await runs.get()] == ["run", "run"]
