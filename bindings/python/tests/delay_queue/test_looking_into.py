"""Finding a message by id, the queues of a store, and dead letters in bulk."""

import pytest
from queue_support import at, counts, ids

import libtimewheel as tw


def test_get_shows_each_state(queue, clock):
    assert queue.get("a") is None and "a" not in queue
    queue.put("a", b"lamp", 5)
    assert [queue.get("a")] == queue.list() and queue.get("a").state == "unclaimed"
    clock.now += 5
    [claimed] = queue.claim()
    assert [queue.get("a")] == queue.list("claimed")
    assert claimed.state == queue.get("a").state == "claimed"
    with pytest.raises(ValueError, match="not claimed"):
        queue.ack(queue.get("a"))
    assert not queue.is_void(claimed) and queue.dead_letter(claimed)
    assert queue.is_void(claimed) and "a" in queue
    assert [queue.get("a")] == queue.dead_letters() and queue.get("a").state == "dead"


def test_the_queues_with_messages_are_listed(queue, opener, name):
    suffixes = ["", " {é}:*", "/dead"]
    for suffix in suffixes:
        opener(suffix).put("a")
    opener("/dead").dead_letter(*opener("/dead").claim())
    opener(" emptied").put("a")
    opener(" emptied").cancel("a")
    names = [it for it in queue.queue_names() if it.startswith(name)]
    assert names == [name + suffix for suffix in suffixes]


@pytest.mark.parametrize("address", ["sqlite", "cluster"], indirect=True)
def test_dead_letters_are_requeued_and_purged_in_bulk(opener, clock):
    def kill(_):
        raise tw.GiveUp

    queue = opener(clock=clock, relaxed_sync=True)
    queue.put_many((number, b"", 0) for number in range(600))
    queue.put("alive", delay=3600)
    assert queue.consume_due(kill, concurrency=8) == queue.requeue_dead(60) == 600
    assert counts(queue) == (601, 0, 0, 0)
    assert (queue.get(7).due, queue.get(7).attempt) == (at(60), 0)
    clock.now += 60
    for message in queue.claim(3):
        queue.dead_letter(message)
    assert (queue.purge_dead(), queue.purge_dead(), len(queue)) == (3, 0, 598)
    assert ids([queue.get("alive")]) == ["alive"]
