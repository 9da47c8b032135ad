"""What each version stored opens whole. The fixtures were written by that version, and never change."""

import contextlib
import shutil
import sqlite3
import struct
import zlib

import pytest
from queue_support import START, at, counts, everything, ids, in_thread
from servers import Proxy, Server
from support import PATIENCE, ROOT, run_python

import libtimewheel as tw

FIXTURES = ROOT / "tests/fixtures"


@pytest.fixture(params=sorted(it.name for it in FIXTURES.glob("queue-*")))
def stored(request, tmp_path):
    path = shutil.copy(FIXTURES / request.param, tmp_path)
    if request.param.endswith(".db"):
        yield path
        return
    snapshot = "--dir", tmp_path, "--dbfilename", request.param, "--appendonly", "no"
    with Server(tmp_path, *snapshot) as server:
        yield server.address


def described(messages):
    return [(m.id, m.payload, m.due, m.attempt) for m in messages]


def test_a_fixture_opens_whole(stored, clock):
    with tw.DelayQueue(stored, clock=clock) as queue:
        assert counts(queue) == (2, 0, 1, 1)
        assert described(queue.dead_letters()) == [("dead", b"d", at(0), 1)]
        clock.now += 60
        assert described(queue.claim()) == [
            ("claimed", b"c", at(0), 2),
            ("订单\0'", bytes(range(256)) * 20, at(60), 1),
        ]
        assert ids(queue.list()) == ["never"]
    with tw.DelayQueue(stored, "other", clock=clock, relaxed_sync=True) as queue:
        assert not queue.put("claimed") and queue.put("new", b"n")
        assert described(queue.claim()) == [
            ("claimed", b"", at(5), 1),
            ("new", b"n", at(60), 1),
        ]


def version_of(path):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0]


def test_many_can_upgrade_a_file_at_once_and_it_gains_checksums(tmp_path, clock):
    path = shutil.copy(FIXTURES / "queue-v1.db", tmp_path)
    openings = [in_thread(tw.DelayQueue, path, clock=clock) for _ in range(8)]
    queues = [opening.result(PATIENCE) for opening in openings]
    assert {counts(queue) for queue in queues} == {(2, 0, 1, 1)}
    assert version_of(path) == 2
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.executescript(
            "UPDATE payloads SET payload = x'00' WHERE payload = x'63'"
        )
    clock.now += 30
    assert queues[0].claim() == [] and "claimed" in ids(queues[0].dead_letters())


def test_an_upgrade_that_runs_out_of_disk_leaves_the_file_as_it_was(tmp_path, clock):
    path = shutil.copy(FIXTURES / "queue-v1.db", tmp_path)
    with contextlib.closing(sqlite3.connect(path)) as connection, connection:
        numbers = [(number,) for number in range(100, 5100)]
        rows = "INSERT INTO messages VALUES (1, CAST(?1 AS BLOB), 0, 0, ?1, 0, 0, 0)"
        connection.executemany(rows, numbers)
        connection.executemany("INSERT INTO payloads VALUES (?, x'')", numbers)
    result = run_python(f"""
        import resource, libtimewheel as tw
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 16, 1 << 16))
        tw.DelayQueue({path!r})
    """)
    assert "FullError" in result.stderr and version_of(path) == 1
    assert len(tw.DelayQueue(path, clock=clock).claim(limit=9999)) == 5000


def write_version_1(node, name, shards, messages):
    """Each message is an id, its state, and the set that it is in."""
    commands = []
    for count, (id, state, listed_in) in enumerate(messages, 1):
        shard = zlib.crc32(id) % shards
        prefix, number = f"tw:{{{name}:{shard}/{shards}}}:", 16 * count + shard
        record = struct.pack(">cQQQQI", state, number, START * 10**6, 1, 0, len(id))
        commands += [
            ["HSET", prefix + "head", "format", 1, "puts", count],
            ["HSET", prefix + "records", id, record],
            ["HSET", prefix + "payloads", id, id.upper()],
        ]
        if listed_in:
            commands += [["ZADD", prefix + listed_in, START * 10**6, record[1:9] + id]]
    node.send(commands)


def plain(count):
    return [(b"m%d" % number, b"u", "unclaimed") for number in range(count)]


def assert_all_there(queue, messages):
    claimed = queue.claim(limit=9999)
    assert sorted((m.id.encode(), m.payload) for m in claimed) == sorted(
        (id, id.upper()) for id, *_ in messages
    )
    assert queue.ack_many(claimed) == len(messages) and counts(queue) == (0, 0, 0, 0)


def test_many_can_upgrade_a_cluster_at_once(shared_cluster, name, clock):
    messages = plain(200)
    write_version_1(shared_cluster.nodes[0], name, 16, messages)
    address = shared_cluster.address
    openings = [in_thread(tw.DelayQueue, address, name, clock=clock) for _ in range(4)]
    assert_all_there([it.result(PATIENCE) for it in openings][0], messages)


def test_an_upgrade_that_is_cut_off_is_taken_up_again(shared_server, name, clock):
    messages, head = plain(1500), f"tw:{{{name}:0/1}}:head"
    write_version_1(shared_server, name, 1, messages)
    with Proxy(shared_server) as proxy:
        proxy.lose_reply_to = b"\r\nm1"
        with pytest.raises(tw.UnavailableError):
            tw.DelayQueue(proxy.address, name)
    assert shared_server("HGET", head, "format") == "1 to 2"
    with tw.DelayQueue(shared_server.address, name, clock=clock) as queue:
        assert shared_server("HGET", head, "format") == "2"
        assert_all_there(queue, messages)


def test_an_upgrade_finds_what_a_moving_slot_had_dropped(shared_server, name, clock):
    messages = [(b"a", b"c", None), (b"b", b"u", None), (b"c", b"c", "unclaimed")]
    write_version_1(shared_server, name, 1, messages)
    assert_all_there(tw.DelayQueue(shared_server.address, name, clock=clock), messages)


def test_an_old_process_may_start_a_shard_under_an_open_handle(shared_server, name):
    with tw.DelayQueue(shared_server.address, name) as queue:
        write_version_1(shared_server, name, 1, plain(2))
        assert queue.put("new", at=at(1))
        assert ids(everything(queue)) == ["m0", "m1", "new"]


def test_a_server_out_of_memory_can_be_upgraded_and_drained(tmp_path, clock):
    with Server(tmp_path) as server:
        write_version_1(server, "default", 1, plain(3))
        server("CONFIG", "SET", "maxmemory", 1)
        assert_all_there(tw.DelayQueue(server.address, clock=clock), plain(3))
