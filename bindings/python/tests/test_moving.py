"""Taking a group to another wheel."""

import threading

import pytest

import libtimewheel as tw


def test_timers_follow_their_group_with_all_their_state():
    here, there, log = tw.Wheel(), tw.Wheel(start=5000), []
    poison = here.call_every(10, log.append, "poison", max_runs=3, group="orc", tag=4)
    paused = here.call_later(70, log.append, "paused", group="orc")
    paused.pause()
    here.advance(14)
    here.set_group_rate("orc", 2)
    assert here.move_group("orc", there) == 2
    assert (len(here), here.group_info("orc")) == (0, (0, 0, 1))
    assert (poison.remaining, poison.tag, paused.remaining) == (6, 4, 70)
    assert [there.advance(now) for now in (5002, 5003, 5008, 6000)] == [0, 1, 1, 0]
    assert log == ["poison"] * 3 and not poison.active
    assert paused.cancel() and len(there) == 0


@pytest.mark.parametrize(("max_runs", "left"), [(1, 0), (3, 2)])
@pytest.mark.parametrize("raises", [False, True])
def test_a_callback_can_move_its_own_group(max_runs, left, raises):
    here, there = tw.Wheel(), tw.Wheel()

    def walk():
        if here.group_info("orc").members and here.move_group("orc", there) >= 0:
            if raises:
                raise KeyError

    timer = here.call_every(10, walk, max_runs=max_runs, group="orc")
    bystander = here.call_later(99, int)
    try:
        here.advance(10)
    except KeyError:
        assert raises
    assert sum(there.advance(now) for now in range(10, 100, 10)) == left
    assert timer.callback is None and bystander.active and here.advance(99) == 1


def test_nothing_moves_unless_all_can():
    here, there = tw.Wheel(), tw.Wheel(max_pending=1)
    timers = [here.call_later(10, int, group="orc") for _ in range(2)]
    with pytest.raises(tw.FullError):
        here.move_group("orc", there)
    there = tw.Wheel()
    there.freeze_group("orc")
    with pytest.raises(tw.Error, match="already"):
        here.move_group("orc", there)
    with pytest.raises(ValueError, match="same wheel"):
        here.move_group("orc", here)
    assert [timer.remaining for timer in timers] == [10, 10] and len(there) == 0


def test_a_timer_can_be_used_while_another_thread_moves_it(eager_switching):
    zones = [tw.Wheel(), tw.Wheel()]
    timer = zones[0].call_later(10, int, group="orc")

    def shuttle():
        for turn in range(1000):
            zones[turn % 2].move_group("orc", zones[1 - turn % 2])

    mover = threading.Thread(target=shuttle)
    mover.start()
    while mover.is_alive():
        assert timer.reset(10) and timer.remaining == 10
    assert timer.cancel() and [len(zone) for zone in zones] == [0, 0]


def test_a_group_is_saved_and_loaded_alone():
    here, there, log = tw.Wheel(), tw.Wheel(start=100), []
    here.call_every(10, log.append, 7, max_runs=2, group="orc", tag=9)
    here.call_later(50, int, group="troll")
    here.advance(13)
    here.freeze_group("orc")
    saved = here.save_group("orc", lambda timer: timer.args[0])

    with pytest.raises(ZeroDivisionError):
        there.load_group("guest", saved, lambda number: 1 / 0)
    assert (len(there), there.group_info("guest")) == (0, (0, 0, 1))
    with pytest.raises(tw.FormatError, match="a saved group, not a saved wheel"):
        tw.Wheel.load(saved, pytest.fail)

    timers = there.load_group("guest", saved, lambda number: (log.append, [number]))
    assert (timers[7].remaining, timers[7].tag, timers[7].group) == (7, 9, "guest")
    there.thaw_group("guest")
    assert there.advance(107) == 1 and (len(there), len(here), log) == (0, 2, [7, 7])
