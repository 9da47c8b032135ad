"""Moving slots, failovers and nodes that leave."""

import contextlib
import itertools
import os
import random
import signal
import threading
import zlib

import pytest
from queue_support import counts, everything, ids, in_thread
from servers import Cluster
from support import PATIENCE, eventually

import libtimewheel as tw


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path) as started:
        yield started


@contextlib.contextmanager
def migrating(cluster, name):
    """One shard's slot is about to move, and no key has yet."""
    source = next(it for it in cluster.primaries if it("KEYS", f"*{name}*:records"))
    target = next(it for it in cluster.primaries if it is not source)
    key = source("KEYS", f"*{name}*:records").split()[0]
    slot, size = source("CLUSTER", "KEYSLOT", key), int(source("HLEN", key))
    source("CLUSTER", "SETSLOT", slot, "MIGRATING", target.id)
    try:
        yield size
    finally:
        source("CLUSTER", "SETSLOT", slot, "STABLE")


def test_a_shard_with_every_key_is_not_half_changed_while_it_moves(
    shared_cluster, name, clock
):
    names = (str(number) for number in itertools.count())
    dead, held, waiting = itertools.islice(
        (it for it in names if zlib.crc32(it.encode()) % 16 == 0), 3
    )
    with tw.DelayQueue(shared_cluster.address, name, clock=clock) as queue:
        queue.put_many((id, b"", 0) for id in [dead, held, waiting])
        first, second = queue.claim(limit=2)
        queue.dead_letter(first)
        clock.now += 60
        hasty = tw.DelayQueue(shared_cluster.address, name, clock=clock, timeout=0.1)
        with migrating(shared_cluster, name):
            assert hasty.claim() == []
            for call in [
                lambda: hasty.extend(second),
                lambda: hasty.reschedule(waiting, 1),
                lambda: hasty.requeue(dead),
                # A move that does not end is not kept quiet for ever.
                hasty.claim,
            ]:
                with pytest.raises(tw.UnavailableError, match="being moved"):
                    call()
        assert counts(queue) == (0, 2, 0, 1)
        assert ids(queue.claim()) == [held, waiting]


def test_claims_go_on_around_a_shard_that_is_moving(shared_cluster, name):
    with tw.DelayQueue(shared_cluster.address, name) as queue:
        queue.put_many((str(number), b"", 0) for number in range(320))
        with migrating(shared_cluster, name) as stuck:
            with tw.DelayQueue(shared_cluster.address, name) as other:
                assert len(other.claim(limit=1000)) == 320 - stuck
                assert other.claim(wait=0.1) == []
        assert len(queue.claim(limit=1000, wait=PATIENCE)) == stuck


def test_a_node_that_has_left_is_passed_over_and_one_that_is_down_is_reported(cluster):
    old = cluster.primaries[0]
    idle = tw.DelayQueue(cluster.address)
    idle.put_many((str(number), b"", 0) for number in range(100))
    cluster.fail_over(old)
    cluster.remove(old)
    assert len(idle.claim(limit=1000)) == 100
    with pytest.raises(tw.UnavailableError, match="left its cluster"):
        tw.DelayQueue(cluster.address)
    seeds = f"{cluster.address},{cluster.primaries[0].place}"
    with tw.DelayQueue(seeds, timeout=0.5) as queue:
        assert len(queue) == 100
        cluster.primaries[-1].kill()
        with pytest.raises(tw.UnavailableError):
            queue.claim()


def test_a_silent_primary_leaves_time_to_find_its_heir(cluster):
    with tw.DelayQueue(cluster.address, timeout=12) as queue:
        assert len(queue) == 0
        cluster.primaries[0].process.send_signal(signal.SIGSTOP)
        assert len(queue) == 0


def move_a_shard(cluster, chance):
    source, target = chance.sample(cluster.primaries, 2)
    if keys := sorted(source("KEYS", "*:head").split()):
        cluster.move_slot(
            source("CLUSTER", "KEYSLOT", chance.choice(keys)), source, target
        )


def kill_a_primary(cluster, chance):
    victim = chance.choice(cluster.primaries)
    victim.kill()
    assert eventually(lambda: cluster.has_replaced(victim))
    victim.start()


def fail_over(cluster, chance):
    cluster.fail_over(chance.choice(cluster.primaries))


def replace_a_primary(cluster, chance):
    leaver = chance.choice(cluster.primaries)
    heir = cluster.fail_over(leaver)
    cluster.remove(leaver)
    cluster.add_replica_of(heir)


SEED = int(os.environ.get("TW_SEED", "1"))


@pytest.mark.parametrize(
    "seed", range(SEED, SEED + int(os.environ.get("TW_SOAK", "1")))
)
def test_every_put_that_returned_is_delivered(cluster, seed):
    returned, delivered = set(), set()
    stop_putting, stop_consuming = threading.Event(), threading.Event()
    address = "redis+cluster://" + ",".join(node.place for node in cluster.nodes)

    def produce(number):
        chance = random.Random(f"{seed} {number}")
        with tw.DelayQueue(address, timeout=2) as queue:
            for turn in itertools.count():
                if stop_putting.wait(0.005):
                    return
                batch = [
                    f"{number}-{turn}-{it}" for it in range(chance.choice([1, 1, 4]))
                ]
                with contextlib.suppress(tw.UnavailableError, tw.UnknownOutcomeError):
                    queue.put_many((id, id.encode(), chance.random()) for id in batch)
                    returned.update(batch)

    def handle(message):
        assert message.payload == message.id.encode()
        if message.attempt == 1 and message.id.endswith("7-0"):
            raise RuntimeError("a first attempt fails")
        delivered.add(message.id)

    def consume():
        with tw.DelayQueue(address, timeout=2) as queue:
            queue.consume(handle, tw.Backoff.fixed(0.05), stop_consuming, lease=1)

    def makes_progress():
        put, handled = len(returned), len(delivered)
        return eventually(lambda: len(returned) > put + 30 and len(delivered) > handled)

    chance = random.Random(seed)
    faults = [move_a_shard] * 4 + [kill_a_primary, fail_over, replace_a_primary]
    producers = [in_thread(produce, number) for number in range(2)]
    consumers = [in_thread(consume) for _ in range(3)]
    try:
        for fault in chance.sample(faults, len(faults)):
            assert makes_progress()
            fault(cluster, chance)
            cluster.settle()
        assert makes_progress()
        stop_putting.set()
        assert [it.result(PATIENCE) for it in producers] == [None] * 2
        with tw.DelayQueue(address) as queue:
            assert eventually(lambda: len(queue) == 0)
            assert returned - delivered == set() and everything(queue, "dead") == []
    finally:
        stop_putting.set()
        stop_consuming.set()
    assert [it.result(PATIENCE) for it in consumers] == [None] * 3
