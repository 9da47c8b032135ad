"""The contract, on the manual clock."""

import math
from datetime import datetime, timedelta, timezone

import pytest
from queue_support import at, counts, everything, ids

import libtimewheel as tw

MAX_PAYLOAD = 16 << 20


def test_delivery_is_never_early_and_in_order(queue, clock):
    queue.put("late", b"3", 30)
    queue.put("soon", b"1", timedelta(seconds=10))
    queue.put("dated", b"2", at=at(20).astimezone(timezone(timedelta(hours=9))))
    clock.now += 9.999999
    assert queue.claim() == []
    clock.now += 21
    got = [queue.claim(limit=1)[0] for _ in range(3)]
    assert [(m.id, m.payload, m.due, m.attempt) for m in got] == [
        ("soon", b"1", at(10), 1),
        ("dated", b"2", at(20), 1),
        ("late", b"3", at(30), 1),
    ]


@pytest.mark.parametrize("address", ["sqlite", "server"], indirect=True)
def test_within_a_shard_ties_keep_the_order_of_their_puts(queue):
    order = [str(number * 7919 % 1201) for number in range(1201)]
    queue.put_many((id, b"", 0) for id in order)
    assert ids(queue.claim(limit=2000)) == order


def test_any_time_is_valid(queue, clock):
    queue.put("past", at=datetime(1900, 1, 1, tzinfo=timezone.utc))
    queue.put("negative", delay=-math.inf)
    queue.put("far", at=datetime(9999, 1, 1, tzinfo=timezone.utc))
    queue.put("never", delay=math.inf)
    assert ids(queue.claim(lease=math.inf)) == ["past", "negative"]
    clock.now = 1e15
    assert queue.claim() == []
    assert [m.due.year for m in everything(queue, limit=1)] == [9999, 9999]


def test_a_put_is_idempotent_until_the_message_is_acknowledged(queue):
    assert queue.put("a", b"first")
    assert not queue.put("a", b"second")
    [message] = queue.claim()
    assert not queue.put("a", b"third")
    assert (message.payload, queue.ack(message)) == (b"first", True)
    assert queue.put("a", b"fourth")
    [again] = queue.claim()
    assert not queue.ack(message)
    assert (again.payload, again.attempt, queue.ack(again)) == (b"fourth", 1, True)


def test_put_many_skips_duplicates_and_refuses_as_a_whole(queue):
    queue.put("old", b"kept")
    items = [("old", b"", 0), ("new", b"kept", at(0)), ("new", b"", 0)]
    assert (queue.put_many(items), queue.put_many([])) == (1, 0)
    with pytest.raises(ValueError, match="item 900: id is 513 bytes"):
        queue.put_many([(str(n), b"", 0) for n in range(900)] + [("x" * 513, b"", 0)])
    assert [message.payload for message in queue.claim()] == [b"kept", b"kept"]


def test_a_lapsed_claim_is_valid_until_it_is_delivered_again(queue, clock):
    queue.put_many([("a", b"", -2), ("b", b"", 1), ("c", b"", 2)])
    clock.now += 2
    a, b, c = queue.claim(lease=30)
    clock.now += 29.999999
    assert queue.claim() == []
    clock.now += 1
    assert counts(queue) == (0, 3, 0, 0)
    [again] = queue.claim(limit=1)
    assert (again.id, again.attempt, again.due) == ("a", 2, a.due)
    assert (queue.ack(a), queue.ack(b), queue.extend(c, 5)) == (False, True, True)
    assert counts(queue) == (0, 0, 2, 0)


VOIDING = {
    "cancel": lambda queue, message: queue.cancel(message.id),
    "reschedule": lambda queue, message: queue.reschedule(message.id, 5),
    "replace": lambda queue, message: queue.put(message.id, replace=True),
    "ack": tw.DelayQueue.ack,
    "nack": tw.DelayQueue.nack,
    "release": tw.DelayQueue.release,
    "dead letter": tw.DelayQueue.dead_letter,
}


@pytest.mark.parametrize("action", VOIDING)
def test_what_voids_a_claim(queue, action):
    queue.put("a")
    [message] = queue.claim()
    assert VOIDING[action](queue, message)
    before = counts(queue)
    settlers = queue.ack, queue.nack, queue.extend, queue.dead_letter, queue.release
    assert [settle(message) for settle in settlers] == [False] * 5
    assert (queue.ack_many([message]), counts(queue)) == (0, before)


def test_a_released_message_keeps_its_place_and_its_attempts(queue):
    queue.put_many([("a", b"", at(-2)), ("b", b"", at(-1))])
    assert queue.release(queue.claim(limit=1)[0])
    got = [(m.id, m.due, m.attempt, m.error, m.failed_at) for m in queue.claim()]
    assert got == [("a", at(-2), 1, None, None), ("b", at(-1), 1, None, None)]


def test_dead_letters_keep_their_ids_until_requeued_or_cancelled(queue, clock):
    queue.put_many([("a", b"body", 0), ("b", b"", 0)])
    assert not queue.requeue("a")
    for message in sorted(queue.claim(), key=lambda message: message.id):
        clock.now += 1
        queue.dead_letter(message)
    assert [(m.id, m.attempt) for m in queue.dead_letters()] == [("a", 1), ("b", 1)]
    assert (len(queue), queue.put("a"), queue.reschedule("a")) == (0, False, False)
    assert queue.requeue("a", delay=5) and queue.cancel("b")
    clock.now += 5
    assert [(m.id, m.payload, m.attempt) for m in queue.claim()] == [("a", b"body", 1)]


def test_pages_neither_skip_nor_repeat_among_ties_and_removals(queue):
    names = {f"m{number}" for number in range(1300)}
    queue.put_many((name, b"", 60 + len(name)) for name in names)
    assert len(queue.list(limit=1200)) == 1200
    seen, page = [], queue.list(limit=97)
    while page:
        seen += page
        queue.cancel(page[-1].id)
        page = queue.list(limit=97, after=page[-1])
    assert sorted(ids(seen)) == sorted(names)
    assert [m.due for m in seen] == sorted(m.due for m in seen)


def test_a_listed_message_is_no_claim(queue):
    queue.put("a")
    queue.claim()
    with pytest.raises(ValueError, match="listed, not claimed"):
        queue.ack(queue.list("claimed")[0])


def test_ids_and_names_are_only_data(opener):
    odd = ["", "'; DROP TABLE messages; --", '"', "a\0b", "a\0c", "a", "A", "{x}:y"]
    odd += ["订单", "заказ", "🕰" * 128, "é", "e\u0301", "1", "01", "1e0", " \r\n", "%"]
    suffixes = ["", ":0", "%3A0", "}", "{}", ":0/1}:head", "'", "é"]
    queues = {suffix: opener(suffix) for suffix in suffixes}
    for suffix, queue in queues.items():
        assert all(queue.put(id, f"{suffix}\0{id}".encode()) for id in odd)
    for suffix, queue in queues.items():
        messages = queue.claim()
        wanted = {id: f"{suffix}\0{id}".encode() for id in odd}
        assert {message.id: message.payload for message in messages} == wanted
        assert queue.ack_many(messages + messages) == len(odd)


def test_a_payload_at_the_limit_round_trips_and_one_over_is_refused(queue):
    payload = bytes(range(256)) * (MAX_PAYLOAD // 256)
    with pytest.raises(ValueError, match="payload is 16777217 bytes"):
        queue.put("over", payload + b"!")
    queue.put("at", payload)
    [message] = queue.claim()
    assert message.payload == payload and queue.ack(message)


@pytest.mark.parametrize("address", ["sqlite", "server"], indirect=True)
def test_a_batch_is_bounded_in_bytes(opener):
    queue = opener(relaxed_sync=True)
    queue.put_many((str(number), bytes(MAX_PAYLOAD), 0) for number in range(5))
    assert len(queue.list()) == 4
    first, second = queue.claim(), queue.claim()
    assert (len(first), len(second), queue.ack_many(first + second)) == (4, 1, 5)


@pytest.mark.parametrize("reopened_at", [20, 60])
def test_a_message_outlives_its_handle_and_needs_no_later_put(
    opener, clock, reopened_at
):
    with opener(clock=clock) as queue:
        queue.put("a", delay=30)
    clock.now += reopened_at
    queue = opener(clock=clock)
    if reopened_at < 30:
        assert queue.claim() == []
        clock.now += 10
    assert ids(queue.claim()) == ["a"]


def test_the_wall_clock_steps_both_ways(queue, clock):
    queue.put_many([("now", b"", 0), ("later", b"", 60)])
    queue.claim(lease=30)
    clock.now -= 3600
    queue.put("meanwhile", delay=10)
    assert queue.claim() == []
    clock.now += 86400
    assert ids(queue.claim()) == ["meanwhile", "now", "later"]


def test_more_lapsed_claims_than_one_step_moves(queue, clock):
    queue.put_many((str(number), b"", 0) for number in range(9000))
    assert len(queue.claim(limit=10**30)) == 9000
    clock.now += 30
    again = queue.claim(limit=10**30)
    assert {message.attempt for message in again} == {2}
    assert (queue.ack_many(again), len(queue)) == (9000, 0)
