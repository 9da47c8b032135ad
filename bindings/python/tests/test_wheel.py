"""What only a wheel has."""

import math
from datetime import timedelta

import pytest
from support import nothing

import libtimewheel as tw


def test_time_begins_at_start_and_never_goes_back():
    wheel = tw.Wheel(start=2**62 + 1)
    wheel.call_later(2, nothing)
    assert (wheel.advance(5), wheel.advance(-(2**70)), wheel.now) == (0, 0, 2**62 + 1)
    assert (wheel.advance(2**62 + 2), wheel.advance(2**62 + 3)) == (0, 1)


def test_a_budget_splits_a_pass_and_keeps_its_order():
    wheel, runs = tw.Wheel(), []
    wheel.call_later(0, wheel.call_later, 0, runs.append, "next pass")
    for tick in range(4):
        wheel.call_later(tick, runs.append, tick)
    assert [wheel.advance(10, budget=2) for _ in range(3)] == [2, 2, 1]
    assert runs == [0, 1, 2, 3]
    assert wheel.advance(10) == 1


def test_next_wakeup_leads_to_the_deadline():
    wheel = tw.Wheel()
    wheel.call_later(math.inf, nothing)
    wheel.call_later(10**12, nothing)
    while wheel.next_wakeup is not None:
        wheel.advance(wheel.next_wakeup)
    assert (wheel.now, len(wheel)) == (10**12, 1)
    assert wheel.advance(2**63 - 1) == 0


@pytest.mark.parametrize("start", [-1, -(2**64), 2**63, 2**64])
def test_a_start_out_of_range(start):
    with pytest.raises(ValueError, match="start"):
        tw.Wheel(start=start)


def test_a_now_out_of_range():
    with pytest.raises(ValueError, match="now"):
        tw.Wheel().advance(2**64 + 1)


@pytest.mark.parametrize("ticks", [1.5, None, timedelta(1)])
def test_ticks_are_integers(ticks):
    wheel = tw.Wheel()
    for call in (tw.Wheel, wheel.advance, wheel.call_later(1, nothing).reset):
        with pytest.raises(TypeError, match="integer"):
            call(ticks)


def test_a_budget_that_is_just_enough_does_not_hold_up_the_next_pass():
    wheel = tw.Wheel()
    wheel.call_later(1, list)
    assert wheel.advance(1, budget=1) == 1
    wheel.call_later(0, list)
    assert wheel.advance(1) == 1
