"""Stuns and haste."""

import enum
from fractions import Fraction

import pytest

import libtimewheel as tw


def stun(owner, group, length):
    began = owner.freeze_group(group)
    owner.call_at(began + length, owner.thaw_group, group, group=group, unscaled=True)


def run(wheel, until, step=1):
    for now in range(wheel.now + step, until + 1, step):
        wheel.advance(now)


def test_stuns_stack_and_cover_later_timers_and_leave_pauses_alone():
    wheel, log = tw.Wheel(), []

    def note(name):
        log.append((name, wheel.now))

    wheel.call_later(50, note, "cast", group="orc")
    paused = wheel.call_later(10, note, "paused", group="orc")
    paused.pause()
    stun(wheel, "orc", 100)
    stun(wheel, "orc", 300)
    run(wheel, 200)
    late = wheel.call_later(20, note, "joined", group="orc")
    assert wheel.group_info("orc") == (4, 1, 1) and "frozen" in repr(late)
    run(wheel, 1000)
    assert log == [("joined", 320), ("cast", 350)] and paused.remaining == 10
    assert wheel.thaw_group("orc") is None


@pytest.mark.parametrize("kind", ["wheel", "scheduler"])
def test_a_stun_begins_when_it_was_due_however_long_the_step(kind):
    owner = tw.Wheel() if kind == "wheel" else tw.Scheduler(manual_clock=True)
    cast = owner.call_later(500, pytest.fail, "cast while stunned", group=1)
    owner.call_later(100, owner.freeze_group, 1)
    assert (owner.advance if kind == "wheel" else owner.jump)(600) == 1
    assert cast.remaining == 400


def test_haste_on_and_off_never_drifts():
    wheel, swings = tw.Wheel(), []
    wheel.call_every(1000, lambda: swings.append(wheel.now), group="orc")
    for _ in range(1000):
        for rate in (1.3, 1, Fraction(7, 10), 1):
            wheel.set_group_rate("orc", rate)
            run(wheel, wheel.now + 7, 7)
    assert len(swings) == 28 and swings[-1] == 28_000
    run(wheel, 30_000)
    assert swings[-2:] == [29_000, 30_000]


def test_a_clock_outlives_its_timers_until_the_group_is_cancelled():
    wheel, orc = tw.Wheel(), object()
    wheel.set_group_rate(orc, 2)
    wheel.call_later(10, int, group=orc)
    assert wheel.advance(5) == 1 and wheel.group_info(orc).rate == 2
    with pytest.raises(tw.Error, match="has a clock but no timer"):
        wheel.save(id)
    wheel.cancel_group(orc)
    assert wheel.group_info(orc) == (0, 0, 1) and wheel.save(id)


def test_the_clock_of_a_group_with_no_timers_is_saved():
    wheel = tw.Wheel()
    wheel.freeze_group(("orc", 7))
    loaded, _ = tw.Wheel.load(wheel.save(id), pytest.fail)
    loaded.call_later(1, int, group=("orc", 7))
    loaded.call_later(1, int, group=("orc", 8))
    assert loaded.advance(100) == 1 and loaded.thaw_group(("orc", 7)) == 100


@pytest.mark.parametrize("rate", [0, -1, float("nan"), 1e7, Fraction(10**7 + 1, 10**7)])
def test_a_rate_out_of_range_is_refused(rate):
    wheel = tw.Wheel()
    with pytest.raises(ValueError, match="rate"):
        wheel.set_group_rate("orc", rate)
    assert wheel.group_info("orc").rate == 1


def test_a_clock_needs_a_group():
    with pytest.raises(ValueError, match="no group"):
        tw.Wheel().freeze_group(None)
    with pytest.raises(ValueError, match="no group"):
        tw.Wheel().call_later(1, int, unscaled=True)


def test_a_save_in_a_last_run_refuses_a_clock_that_would_be_orphaned():
    wheel, orc = tw.Wheel(), object()
    wheel.call_later(1, lambda: (wheel.freeze_group(orc), wheel.save(id)), group=orc)
    with pytest.raises(tw.Error, match="has a clock but no timer"):
        wheel.advance(1)


Kind = enum.IntEnum("Kind", "ORC")
Side = enum.Enum("Side", "RED")


@pytest.mark.parametrize(("key", "equal"), [(Kind.ORC, 1), (Side.RED, Side.RED)])
def test_an_enum_names_a_clock_across_a_save(key, equal):
    wheel = tw.Wheel()
    wheel.freeze_group(key)
    loaded, _ = tw.Wheel.load(wheel.save(id), pytest.fail)
    assert loaded.group_info(equal).freezes == 1


def test_a_group_renamed_by_a_load_keeps_its_clock_in_the_next_save():
    wheel = tw.Wheel()
    wheel.call_later(1, int, group=object())
    loaded, _ = tw.Wheel.load(wheel.save(id), lambda _: (int, (), "orc"))
    loaded.set_group_rate("orc", 2)
    assert loaded.advance(1) == 1
    loaded.freeze_group("orc")
    again, _ = tw.Wheel.load(loaded.save(id), pytest.fail)
    assert again.group_info("orc") == loaded.group_info("orc") == (0, 1, 2)
    again.call_later(1, int, group=object())
    assert again.advance(2) == 1


def test_a_frozen_callback_that_is_due_again_saves_its_group():
    def run():
        wheel.freeze_group("orc")
        timer.reset(0)
        saves.append(wheel.save_group("orc", lambda _: 7))

    wheel, saves = tw.Wheel(), []
    timer = wheel.call_every(10, run, group="orc")
    wheel.advance(10)
    assert [*tw.Wheel().load_group("orc", saves[0], lambda _: (int, ()))] == [7]
