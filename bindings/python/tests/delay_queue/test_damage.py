"""A damaged message is set aside and reported, and the others flow."""

import contextlib
import sqlite3

import pytest
from queue_support import counts, ids

import libtimewheel as tw

ITEMS = [("first", b"1", 0), ("order", b"refund=100", 0), ("last", b"3", 0)]


def assert_set_aside(queue, caplog):
    assert counts(queue) == (0, 3, 0, 0)
    assert [ids(queue.claim(limit=1)) for _ in range(3)] == [["first"], ["last"], []]
    [dead] = queue.dead_letters()
    assert (
        "damaged" in dead.error and "damaged" in caplog.text and dead.id in caplog.text
    )
    assert counts(queue) == (0, 0, 2, 1)
    return dead


@pytest.mark.parametrize(
    ("old", "new"),
    [(b"refund=100", b"refund=900"), (b"order", b"ordex"), (b"order", b"orde\xff")],
)
def test_bytes_changed_in_the_file(tmp_path, caplog, old, new):
    path = tmp_path / "queue.db"
    with tw.DelayQueue(path) as queue:
        queue.put_many(ITEMS)
    path.write_bytes(path.read_bytes().replace(old, new))
    assert_set_aside(tw.DelayQueue(path), caplog)


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE payloads SET payload = replace(payload, '1', '9')",
        "UPDATE payloads SET payload = 7",
        "UPDATE messages SET due = 'soon'",
        "DELETE FROM payloads",
    ],
)
def test_rows_changed_in_the_file(tmp_path, caplog, change):
    path = tmp_path / "queue.db"
    with tw.DelayQueue(path) as queue:
        queue.put_many(ITEMS)
        with contextlib.closing(sqlite3.connect(path)) as connection:
            connection.executescript(f"{change} WHERE number = 2")
        assert assert_set_aside(queue, caplog).attempt == 0
        assert queue.put("order", replace=True) and ids(queue.claim()) == ["order"]


@pytest.mark.parametrize(
    "change",
    [
        "HSET payloads order refund=900",
        "HDEL payloads order",
        "HDEL records order",
        "HSET records order short",
    ],
)
def test_keys_changed_on_a_server(shared_server, name, caplog, change):
    with tw.DelayQueue(shared_server.address, name) as queue:
        queue.put_many(ITEMS)
        command, key, *rest = change.split()
        shared_server(command, f"tw:{{{name}:0/1}}:{key}", *rest)
        assert ["damaged" in (m.error or "") for m in queue.list()] == [
            False,
            True,
            False,
        ]
        assert assert_set_aside(queue, caplog).attempt == 0
        assert queue.requeue("order") and queue.claim() == []
        assert queue.cancel("order") and counts(queue) == (0, 0, 2, 0)


def test_a_payload_changed_in_a_cluster(shared_cluster, name, caplog):
    with tw.DelayQueue(shared_cluster.address, name) as queue:
        queue.put_many(ITEMS)
        for node in shared_cluster.primaries:
            for key in node("KEYS", f"*{name}*:payloads").split():
                if node("HEXISTS", key, "order") == "1":
                    node("HSET", key, "order", "refund=900")
        assert sorted(ids(queue.claim())) == ["first", "last"]
        assert ids(queue.dead_letters()) == ["order"] and "damaged" in caplog.text


def test_an_id_that_could_not_be_acknowledged_is_not_delivered(tmp_path, caplog):
    with tw.DelayQueue(tmp_path / "queue.db") as queue:
        queue.put_many(ITEMS)
        with contextlib.closing(sqlite3.connect(tmp_path / "queue.db")) as connection:
            connection.executescript(
                "UPDATE messages SET id = 'order' WHERE number = 2"
            )
        assert_set_aside(queue, caplog)
