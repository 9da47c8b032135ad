"""Idle detection, on the manual clock."""

import pytest

import libtimewheel as tw

READ, WRITE, BOTH = tw.Idle.READ, tw.Idle.WRITE, tw.Idle.BOTH


@pytest.fixture
def events():
    return []


@pytest.fixture
def watch(manual, events):
    def on_idle(kind, first):
        events.append((manual.now, kind, first))

    return lambda **thresholds: manual.watch_idle(on_idle, **thresholds)


def test_an_event_repeats_and_first_marks_the_one_after_activity(manual, watch, events):
    idle = watch(read=10)
    manual.advance(25)
    idle.read()
    manual.advance(20)
    assert events == [
        (10, READ, True),
        (20, READ, False),
        (35, READ, True),
        (45, READ, False),
    ]


@pytest.mark.parametrize(("activity", "silent"), [("read", WRITE), ("wrote", READ)])
def test_either_activity_keeps_both_quiet(manual, watch, events, activity, silent):
    idle = watch(read=10, write=10, both=10)
    for _ in range(3):
        manual.advance(5)
        getattr(idle, activity)()
    assert events == [(10, silent, True)]


def test_a_stall_gives_one_event(manual, watch, events):
    watch(both=10)
    manual.jump(95)
    assert events == [(95, BOTH, True)]


def test_a_closed_watch_is_silent_and_harmless(manual, watch, events):
    with watch(read=1, write=2, both=3) as idle:
        assert (len(manual), manual.join(0)) == (1, False)
    idle.read()
    idle.wrote()
    idle.close()
    manual.advance(10)
    assert (events, len(manual), manual.join(0)) == ([], 0, True)


def test_closing_from_the_hook_stops_the_events_due_with_it(manual, events):
    def on_idle(kind, first):
        events.append(kind)
        idle.close()

    idle = manual.watch_idle(on_idle, read=5, write=5, both=5)
    manual.advance(20)
    assert (len(events), len(manual)) == (1, 0)


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_a_hook_that_raises_leaves_its_watch_armed(manual, events, error):
    def on_idle(kind, first):
        events.append(manual.now)
        if first:
            raise error

    manual.watch_idle(on_idle, read=10)
    with pytest.raises(error):
        manual.advance(100)
    manual.advance(20)
    assert events == [10, 20, 30]
