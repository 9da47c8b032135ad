"""What timers do on a wheel and on a manual clock alike."""

import gc
import weakref

import pytest
from support import Finalizer, Payload, nothing, throw

import libtimewheel as tw


def answers(timer):
    return [timer.reset(5), timer.pause(), timer.resume(), timer.active, timer.cancel()]


def test_a_timer_runs_once_with_its_arguments_and_never_early(owner, jump):
    runs = []
    timer = owner.call_later(10, lambda *args: runs.append(args), 1, "two")
    assert (jump(9), timer.remaining, timer.args, len(owner)) == (0, 1, (1, "two"), 1)
    assert (jump(1), jump(100), len(owner)) == (1, 0, 0)
    assert runs == [(1, "two")]


def test_order_is_by_deadline_then_by_when_it_was_set(owner, jump):
    runs = []
    jump(100)
    moved = owner.call_later(1, runs.append, "reset")
    owner.call_at(105, runs.append, "at")
    owner.call_later(5, runs.append, "later")
    owner.call_at(3, runs.append, "past")
    moved.reset(5)
    jump(5)
    assert runs == ["past", "at", "later", "reset"]


@pytest.mark.parametrize("ending", ["fired", "cancelled", "closed"])
def test_an_ended_timer_answers_false(owner, jump, ending):
    timer = owner.call_later(1, nothing)
    {"fired": lambda: jump(1), "cancelled": timer.cancel, "closed": owner.close}[
        ending
    ]()
    assert answers(timer) == [False] * 5
    assert timer.remaining is None


def test_a_timer_answers_true_while_waiting_and_during_its_run(owner, jump):
    seen = [answers(owner.call_later(1, nothing))]
    timer = owner.call_later(1, lambda: seen.append(answers(timer)))
    assert (jump(1), jump(100), timer.active) == (1, 0, False)
    assert seen == [[True] * 5] * 2


def test_pause_keeps_the_time_remaining(owner, jump):
    timer = owner.call_later(10, nothing)
    jump(4)
    assert timer.pause() and timer.pause()
    assert (jump(100), timer.remaining, len(owner)) == (0, 6, 1)
    timer.reset(3)
    assert (jump(100), timer.remaining) == (0, 3)
    assert timer.resume() and timer.resume()
    assert (jump(2), jump(1)) == (0, 1)


@pytest.mark.parametrize(
    ("cadence", "runs", "remaining"),
    [
        (tw.Cadence.SKIP, 1, 50),
        (tw.Cadence.CATCH_UP, 3, 50),
        (tw.Cadence.FIXED_DELAY, 1, 100),
    ],
)
def test_cadences_after_a_stall(owner, jump, cadence, runs, remaining):
    timer = owner.call_every(100, nothing, cadence=cadence)
    assert (jump(350), timer.remaining) == (runs, remaining)


def test_first_and_max_runs_whose_count_a_reset_restarts(owner, jump):
    timer = owner.call_every(10, nothing, first=0, max_runs=2)
    assert jump(0) == 1
    timer.reset(10)
    assert [jump(10) for _ in range(3)] == [1, 1, 0]
    assert (timer.active, timer.callback) == (False, None)


def test_a_reset_revives_a_timer_for_the_next_pass(owner, jump):
    timer = owner.call_later(0, lambda: timer.reset(0))
    owner.call_later(0, nothing)
    assert [jump(0) for _ in range(3)] == [2, 1, 1]


def test_a_callback_cancels_and_moves_timers_due_with_it(owner, jump):
    owner.call_later(1, lambda: (cancelled.cancel(), moved.reset(7)))
    cancelled, moved = owner.call_later(1, nothing), owner.call_later(1, nothing)
    assert (jump(1), jump(6), jump(1), len(owner)) == (1, 0, 1, 0)


@pytest.mark.parametrize(
    "kind", [KeyError, KeyboardInterrupt, SystemExit, StopIteration]
)
def test_an_exception_propagates_and_the_rest_run_on_the_next_call(owner, jump, kind):
    runs = []
    failing = owner.call_later(1, throw, kind)
    owner.call_later(1, runs.append, "B")
    with pytest.raises(kind):
        jump(1)
    assert (runs, failing.active) == ([], False)
    assert (jump(0), runs) == (1, ["B"])


def test_a_repeat_survives_its_exception(owner, jump):
    timer = owner.call_every(5, throw, KeyError)
    with pytest.raises(KeyError):
        jump(5)
    assert timer.remaining == 5


def test_time_cannot_be_moved_from_a_callback(owner, jump):
    owner.call_later(1, jump, 1)
    with pytest.raises(tw.Error, match="callback"):
        jump(1)
    assert owner.now == 1


def test_a_full_owner_refuses_until_there_is_room(make_owner):
    owner = make_owner(max_pending=1)
    timer = owner.call_later(1, nothing)
    for add in (owner.call_later, owner.call_at, owner.call_every):
        with pytest.raises(tw.FullError):
            add(1, nothing, group="refused")
    with pytest.raises(tw.FullError):
        owner.call_later(1, nothing)
    timer.cancel()
    assert owner.call_later(1, nothing).active
    assert owner.cancel_group("refused") == 0


@pytest.mark.parametrize("key", [0, "", (), False, -1, 2**64, ("room", 7), Payload()])
def test_a_group_is_any_hashable(owner, jump, key):
    for add in (owner.call_later, owner.call_at, owner.call_every):
        add(1, throw, AssertionError, group=key)
    owner.call_later(1, nothing, group="other")
    assert (owner.cancel_group(key), owner.cancel_group(key), jump(1)) == (3, 0, 1)


def test_groups_with_equal_hashes_stay_apart(owner):
    timers = [owner.call_later(1, nothing, group=key) for key in (-1, -2)]
    owner.cancel_group(-1)
    assert [timer.active for timer in timers] == [False, True]


def test_group_pause_acts_on_the_present_members(owner, jump):
    owner.call_later(5, nothing, group="g")
    assert owner.pause_group("g") == 1
    owner.call_later(5, nothing, group="g")
    assert (jump(50), owner.resume_group("g"), jump(4), jump(1)) == (1, 1, 0, 1)
    assert (owner.pause_group("g"), owner.resume_group("g")) == (0, 0)


def test_a_repeat_cancels_its_own_group(owner, jump):
    timers = [owner.call_every(1, owner.cancel_group, "g", group="g") for _ in range(2)]
    assert (jump(1), jump(1), len(owner)) == (1, 0, 0)
    assert [timer.callback for timer in timers] == [None, None]


def test_a_dropped_lambda_runs_once_and_is_then_freed(owner, jump):
    runs = []
    watched = weakref.ref(owner.call_later(1, lambda: runs.append(1)).callback)
    gc.collect()
    jump(1)
    assert (runs, watched()) == ([1], None)


@pytest.mark.parametrize("ending", ["fired", "cancelled", "group"])
def test_an_ended_timer_lets_go_of_its_arguments_and_group(owner, jump, ending):
    payload = Payload()
    timer = owner.call_later(1, nothing, payload, group=payload)
    watched = weakref.ref(payload)
    del payload

    def by_group():
        owner.cancel_group(watched())

    {"fired": lambda: jump(1), "cancelled": timer.cancel, "group": by_group}[ending]()
    assert watched() is None


def test_a_finalizer_may_add_a_timer(owner, jump):
    owner.call_later(1, nothing, Finalizer(lambda: owner.call_later(1, nothing)))
    assert (jump(1), jump(1)) == (1, 1)


def test_close_returns_the_pending_timers_and_refuses_more(owner, jump):
    waiting, paused = owner.call_later(5, print, "a"), owner.call_every(5, nothing)
    paused.pause()
    jump(2)
    assert owner.close() == [waiting, paused]
    assert (waiting.callback, waiting.args) == (print, ("a",))
    assert (owner.close(), len(owner), owner.now, owner.cancel_group(1)) == (
        [],
        0,
        2,
        0,
    )
    for add in (owner.call_later, owner.call_at, owner.call_every):
        with pytest.raises(tw.ClosedError):
            add(1, nothing)
    with pytest.raises(tw.ClosedError):
        jump(1)


def test_close_from_a_callback_ends_the_pass(owner, jump):
    unfired = []
    repeat = owner.call_every(1, lambda: unfired.extend(owner.close()))
    due_too = owner.call_later(1, throw, AssertionError)
    assert (jump(1), unfired) == (1, [repeat, due_too])
    assert repeat.callback is not None


def test_leaving_with_closes(make_owner):
    with make_owner() as owner:
        timer = owner.call_later(1, nothing)
    assert not timer.active


def test_an_owner_in_a_cycle_with_its_timer_is_collected(make_owner):
    owner = make_owner()
    owner.call_later(1, nothing, owner)
    watched = weakref.ref(owner)
    del owner
    gc.collect()
    assert watched() is None


def test_reprs(owner):
    name, five = type(owner).__name__, owner.now + 5
    timer = owner.call_every(5, nothing)
    assert repr(owner) == f"<{name} now={owner.now} pending=1>"
    assert repr(timer) == f"<Timer nothing remaining={five} every={five}>"
    timer.pause()
    assert "paused" in repr(timer)
    timer.cancel()
    owner.close()
    assert (repr(timer), repr(owner)) == ("<Timer ended>", f"<{name} closed>")


def test_a_pass_that_ends_with_an_exception_does_not_hold_up_the_next(owner, jump):
    runs = []
    owner.call_later(1, lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        jump(1)
    owner.call_later(0, runs.append, "next")
    assert jump(0) == 1
    assert runs == ["next"]
