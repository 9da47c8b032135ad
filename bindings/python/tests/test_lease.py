"""Lease renewal, on the manual clock."""

import threading
from concurrent.futures import Future

import pytest
from support import throw

import libtimewheel as tw


class Store:
    """Where the locks live. `answer` is how it takes a renewal."""

    def __init__(self, scheduler):
        self.scheduler, self.answer = scheduler, lambda: True
        self.renewals, self.losses = [], []
        self.keeper = tw.LeaseKeeper(scheduler, self.renew, ttl=30, on_lost=self.lose)

    def renew(self, key):
        self.renewals.append(self.scheduler.now)
        return self.answer()

    def lose(self, key):
        self.losses.append((self.scheduler.now, key))

    def answer_later(self):
        future = Future()
        future.set_running_or_notify_cancel()
        self.answer = lambda: future
        return future


@pytest.fixture
def store(manual):
    return Store(manual)


def test_renewal_comes_every_third_of_the_ttl(manual, store):
    with store.keeper.holding("a") as lease:
        manual.advance(45)
    manual.advance(100)
    assert (store.renewals, store.losses, lease.lost) == ([10, 20, 30, 40], [], False)


def test_holds_are_counted_and_text_is_its_bytes(manual, store):
    first, second = store.keeper.hold("é"), store.keeper.hold("é".encode())
    assert [first.release() for _ in range(2)] == [True, False]
    manual.advance(10)
    assert (len(store.keeper), second.lost) == (1, False)
    assert [second.release() for _ in range(2)] == [True, False]
    manual.advance(100)
    assert store.renewals == [10]


@pytest.mark.parametrize("held_for", [5, 15], ids=["before", "during"])
@pytest.mark.parametrize("report", [True, False])
def test_no_renewal_starts_after_the_release(manual, store, held_for, report):
    outstanding = store.answer_later()
    with store.keeper.holding("a"):
        manual.advance(held_for)
    outstanding.set_result(report)
    assert (len(manual), len(store.keeper), manual.join(0)) == (0, 0, True)
    manual.advance(100)
    assert (len(store.renewals), store.losses) == (held_for // 10, [])


def test_renew_may_release_its_key(manual, store):
    store.answer = lambda: not lease.release()
    lease = store.keeper.hold("a")
    manual.advance(100)
    assert (store.renewals, store.losses, len(manual)) == ([10], [], 0)


def test_one_failed_renewal_is_tried_again_sooner(manual, store):
    store.answer = lambda: manual.now != 10 or throw(OSError())
    lease = store.keeper.hold("a")
    manual.advance(100)
    assert 10 < store.renewals[1] < 20
    assert (lease.lost, lease.error, store.losses) == (False, None, [])


class Ambiguous:
    def __bool__(self):
        raise OSError("neither true nor false")


@pytest.mark.parametrize("answer", [lambda: throw(OSError()), Ambiguous])
def test_when_all_renewals_fail_the_lease_is_lost_once(manual, store, answer):
    store.answer = answer
    lease = store.keeper.hold("a")
    manual.advance(100)
    assert (lease.lost, store.losses, len(manual)) == (True, [(30, "a")], 0)
    assert isinstance(lease.error, OSError) and len(store.renewals) > 2


def test_a_stall_loses_the_lease_once(manual, store):
    store.keeper.hold(b"\xff\0")
    manual.jump(40)
    manual.advance(100)
    assert (store.renewals, store.losses) == ([], [(40, b"\xff\0")])


def test_the_ttl_counts_from_when_the_good_renewal_began(manual, store):
    slow = store.answer_later()
    lease = store.keeper.hold("a")
    manual.advance(25)
    assert store.renewals == [10]
    too_slow = store.answer_later()
    slow.set_result(True)
    manual.advance(100)
    too_slow.set_result(True)
    assert (store.renewals, store.losses, lease.lost) == ([10, 25], [(40, "a")], True)


def test_a_hold_counts_as_a_good_renewal(manual, store):
    store.answer_later()
    for _ in range(2):
        lease = store.keeper.hold("a")
        manual.advance(25)
    manual.advance(100)
    assert (store.losses, lease.release()) == ([(55, "a")], False)


def test_a_lost_key_is_renewed_afresh_and_the_old_holder_spares_it(manual, store):
    store.answer = lambda: manual.now != 10
    with store.keeper.holding("a") as old:
        manual.advance(12)
        new = store.keeper.hold("a")
    manual.advance(20)
    assert (old.lost, new.lost) == (True, False)
    assert (store.renewals, store.losses) == ([10, 22, 32], [(10, "a")])


def test_a_lost_hold_cannot_release_the_next_one(manual, store):
    store.answer = lambda: manual.now != 10
    old = store.keeper.hold("a")
    manual.advance(12)
    new = store.keeper.hold("a")
    assert not old.release()
    manual.advance(20)
    assert (old.lost, new.lost, store.renewals) == (True, False, [10, 22, 32])


def test_a_hold_released_inside_its_block_spares_the_others(manual, store):
    other = store.keeper.hold("a")
    with store.keeper.holding("a") as early:
        assert early.release()
    store.answer = lambda: False
    manual.advance(10)
    assert (early.lost, other.lost, store.renewals) == (False, True, [10])


def test_on_lost_may_hold_the_key_again(manual):
    def on_lost(key):
        if manual.now == 10:
            leases.append(keeper.hold(key))

    keeper = tw.LeaseKeeper(manual, lambda _: manual.now > 10, on_lost=on_lost)
    leases = [keeper.hold("a")]
    manual.advance(100)
    assert [lease.lost for lease in leases] == [True, False]


def test_an_interrupt_in_renew_comes_out_of_advance_and_keeps_the_lease(manual, store):
    store.answer = lambda: manual.now != 10 or throw(KeyboardInterrupt())
    lease = store.keeper.hold("a")
    with pytest.raises(KeyboardInterrupt):
        manual.advance(100)
    manual.advance(100)
    assert not lease.lost


def test_ten_thousand_leases_share_one_thread():
    with tw.Scheduler(manual_clock=True) as manual:
        threads, store = set(), Store(manual)
        store.answer = lambda: not threads.add(threading.get_ident())
        for key in range(10_000):
            store.keeper.hold(str(key))
        manual.advance(30)
        assert (len(store.renewals), store.losses) == (30_000, [])
    assert (threads, len(store.losses)) == ({threading.get_ident()}, 10_000)
