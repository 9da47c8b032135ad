"""Blocking claims and the consume loop, in real time."""

import threading
import time
from datetime import datetime, timezone

import pytest
from queue_support import at, counts, ids, in_thread
from support import PATIENCE, eventually, nothing, throw

import libtimewheel as tw


def test_a_claim_waits_for_the_due_time(opener):
    queue = opener()
    queue.put("a", delay=0.1)
    [message] = queue.claim(wait=PATIENCE)
    assert datetime.now(timezone.utc) >= message.due


def test_an_empty_claim_waits_out_its_time(opener):
    queue, start = opener(), time.monotonic()
    assert queue.claim(wait=0.12) == []
    assert time.monotonic() - start >= 0.12


@pytest.mark.parametrize("how", ["put", "reschedule"])
def test_a_waiting_claim_notices_another_handle(opener, how):
    queue, other = opener(), opener()
    other.put("far", delay=3600)
    waiting = in_thread(queue.claim, wait=None)
    time.sleep(0.05)
    other.put("near") if how == "put" else other.reschedule("far", 0)
    assert len(waiting.result(PATIENCE)) == 1


def test_a_waiting_claim_follows_the_clock(queue, clock):
    queue.put("a", delay=3600)
    waiting = in_thread(queue.claim, wait=None)
    time.sleep(0.05)
    clock.now += 3600
    assert ids(waiting.result(PATIENCE)) == ["a"]


def test_close_ends_waits_and_consumers(opener):
    queue = opener()
    waiting, consuming = (
        in_thread(queue.claim, wait=None),
        in_thread(queue.consume, nothing),
    )
    time.sleep(0.1)
    queue.close()
    assert isinstance(waiting.exception(PATIENCE), tw.ClosedError)
    assert consuming.result(PATIENCE) is None
    with pytest.raises(tw.ClosedError):
        queue.put("a")


def test_a_close_during_a_handler_loses_no_ack(opener, clock):
    queue = opener(clock=clock)
    queue.put("a")
    queue.consume(lambda _: in_thread(queue.close).result(PATIENCE))
    assert counts(opener()) == (0, 0, 0, 0)


def test_a_generator_is_no_handler(queue):
    with pytest.raises(TypeError, match="generator"):
        queue.consume(lambda _: (yield))


def test_a_claim_that_outlasts_its_lease_takes_nothing_twice(opener):
    queue = opener()
    queue.put_many((str(number), b"", 0) for number in range(600))
    claimed = queue.claim(limit=5000, lease=1e-6)
    assert len(set(ids(claimed))) == len(claimed) > 0
    assert {message.attempt for message in claimed} == {1}


def test_threads_share_a_handle(opener):
    queue = opener()
    puts = [
        in_thread(lambda: sum(queue.put(str(n)) for n in range(100))) for _ in range(8)
    ]
    assert sum(put.result(PATIENCE) for put in puts) == 100

    def drain():
        return [
            m.id
            for batch in iter(lambda: queue.claim(3), [])
            for m in batch
            if queue.ack(m)
        ]

    drains = [in_thread(drain) for _ in range(8)]
    assert sorted(int(id) for it in drains for id in it.result(PATIENCE)) == [
        *range(100)
    ]


def test_a_handler_that_always_fails_is_dead_lettered_and_blocks_nothing(
    opener, caplog
):
    queue, stop, seen = opener(), threading.Event(), []

    def handler(message):
        seen.append((message.id, message.attempt))
        if message.id != "good":
            raise {"poison": KeyError("on purpose"), "hopeless": tw.GiveUp()}[
                message.id
            ]

    queue.put_many([("poison", b"", 0), ("hopeless", b"", 0), ("good", b"", 0)])
    consuming = in_thread(queue.consume, handler, tw.Backoff.ladder([0.01, 0.02]), stop)
    assert eventually(lambda: len(queue) == 0)
    stop.set()
    consuming.result(PATIENCE)
    assert sorted(seen) == [
        ("good", 1),
        ("hopeless", 1),
        *(("poison", n) for n in (1, 2, 3)),
    ]
    assert sorted(ids(queue.dead_letters())) == ["hopeless", "poison"]
    assert [it.exc_info[0] for it in caplog.records if it.exc_info] == [KeyError] * 3


def test_a_failure_waits_for_its_gap(queue):
    stop = threading.Event()
    queue.put("a")
    queue.consume(lambda _: stop.set() or throw(KeyError()), tw.Backoff.fixed(45), stop)
    assert [(message.due, message.attempt) for message in queue.list()] == [(at(45), 1)]


def test_a_slow_handler_keeps_its_lease(queue, clock):
    stop = threading.Event()

    def handler(_):
        clock.now += 3600
        assert eventually(lambda: counts(queue) == (0, 0, 1, 0))
        stop.set()

    queue.put("a")
    queue.consume(handler, tw.Backoff.ladder([]), stop, lease=0.03)
    assert counts(queue) == (0, 0, 0, 0)


def test_an_interrupted_handler_gives_its_message_back(queue):
    queue.put("a")
    with pytest.raises(KeyboardInterrupt):
        queue.consume(lambda _: throw(KeyboardInterrupt()))
    assert [message.attempt for message in queue.claim()] == [1]
