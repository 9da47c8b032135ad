"""The `timewheel` command exports, imports, backs up and checks."""

import contextlib
import json
import sqlite3
from datetime import datetime, timezone

import pytest
from command_support import Command, lines_of, objects
from queue_support import counts, everything, ids
from support import eventually

import libtimewheel as tw

NOON = datetime(2020, 1, 1, 12, 0, 0, 123456, timezone.utc)
STATES = ["unclaimed", "claimed", "dead"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "queue.db"


def fail(message):
    raise ValueError(f"b\u00e4d\n{message.id}")


def fill(queue):
    for id, gaps in [("dead", []), ("retried", [3600])]:
        queue.put(id, bytes(range(256)))
        queue.consume_due(fail, tw.Backoff.ladder(gaps))
    queue.put("claimed", "\u2603\0")
    queue.claim(lease=3600)
    queue.put("never", delay=float("inf"))
    queue.put("", at=NOON.replace(year=2100))
    queue.put_many((f"tie-{it}", "", NOON) for it in range(700, 0, -1))


def contents(address, name):
    with tw.DelayQueue(address, name) as queue:
        return [
            (it.id, it.payload, it.state, it.due, it.attempt, it.error, it.failed_at)
            for state in STATES
            for it in everything(queue, state)
        ]


def test_from_sqlite_to_redis_to_a_cluster_and_back(
    path, name, shared_server, shared_cluster
):
    with tw.DelayQueue(path, name) as queue:
        fill(queue)
    original, first = contents(path, name), Command(path, name).run("export")[0]
    export = first
    for address, arrange in [
        (shared_server.address, list),
        # A cluster orders equal due times only within a shard.
        (shared_cluster.address, sorted),
        (path.with_name("back.db"), sorted),
    ]:
        [result] = Command(address).json("import", "-", stdin=export)
        assert result == {"new": 705, "already_there": 0, "damaged": 0}
        assert arrange(contents(address, name)) == arrange(original)
        export = Command(address, name).run("export")[0]
        assert arrange(export.splitlines()) == arrange(first.splitlines())


def test_each_queue_goes_back_under_its_name(path, tmp_path):
    file, copy = tmp_path / "all.jsonl", Command(tmp_path / "copy.db")
    for name in ["mail", "orders"]:
        Command(path, name)("put", "a", name)
    assert Command(path).json("export", "--output", file)[0]["exported"] == 2
    assert "Imported 2 new messages; 0 there already" in copy("import", file)
    assert "Imported 0 new messages; 2 there already" in copy("import", file)
    assert copy("export") == file.read_text()
    assert "an earlier line has the id 'a'" in copy.refusal("import", file, "-q", "one")
    copy("import", "-", "-q", "one", stdin=Command(path, "mail").run("export")[0])
    assert copy("show", "a", "--payload", "-q", "one") == "mail"


def test_messages_that_move_during_an_export_are_written_once(address, name, opener):
    queue = opener()
    queue.put_many([("revived", "", 0), ("given back", "", 0)])
    held = {message.id: message for message in queue.claim(lease=3600)}
    queue.dead_letter(held["revived"])
    queue.put_many((it, "x" * 1000, 3600 + it) for it in range(1500))
    # The full pipe holds the export in its first pages.
    with Command(address, name).start("export") as process:
        export = b"".join(process.stdout.readline() for _ in range(3))
        assert queue.requeue("revived") and queue.nack(held["given back"], 9000)
        assert queue.reschedule(1499, 0) and queue.reschedule(0, 9000)
        export += process.stdout.read()
    exported = [record["id"] for record in objects(export)[1:-1]]
    assert sorted(exported) == sorted([*held, *map(str, range(1500))])


def test_an_output_file_appears_only_when_whole(path, tmp_path):
    command, folder = Command(path), tmp_path / "out"
    folder.mkdir()
    command("put", "a")
    for words in [["export", "--output"], ["backup"]]:
        assert "exists already" in command.refusal(*words, path)
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.executescript("DROP TABLE payloads")
    command("export", "--output", folder / "all.jsonl", status=3)
    assert not list(folder.iterdir())


def test_an_export_that_is_not_whole_is_refused(path, tmp_path):
    Command(path)("import", "-", stdin=lines_of({"id": "a"}, {"id": "b"}))
    export, target = Command(path).run("export")[0], tmp_path / "new.db"
    lines = export.splitlines(keepends=True)
    for part, cause in [
        (b"", "empty"),
        *((b"".join(lines[:count]), "cut short") for count in [1, 2, 3]),
        *((export[:size], "cut short") for size in [5, 40, -2]),
        (b"".join(lines[:2]) + export, "cut short"),
        (b"".join(lines[1:]), "start is missing"),
        (export.replace(lines[1], b""), "had 2 messages, but has 1"),
        (export.replace(b'export":1', b'export":2'), "version 2"),
    ]:
        assert cause in Command(target).refusal("import", "-", stdin=part)
    assert not target.exists()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"id,payload", "JSON object"),
        (b'[{"id": "b"}]', "JSON object"),
        (b'{"id": "b",}', "trailing comma at column 12"),
        (b'{"id": "b"}\r{"id": "c"}', "CR alone"),
        (b'{"payload": "p"}', "no 'id'"),
        (b'{"id": "a"}', "an earlier line"),
        (b'{"id": "b", "ID": "c"}', "comes twice"),
        (b'{"id": "b", "deu": "1h"}', "'deu' is unknown"),
        (b'{"id": "b", "due": "2040-01-31 09:00"}', "no zone"),
        (b'{"id": "b", "due": 1800000000}', "'due' must be"),
        (b'{"id": "b", "payload": {"k": 1}}', "must be a string"),
        (b'{"id": "b", "payload_base64": "?"}', "payload_base64"),
        (b'{"id": "b", "payload": "caf\xe9"}', "UTF-8"),
        (b'{"id": "b", "state": "done"}', "'done'"),
        (b'{"id": "b", "attempt": -1}', "'attempt' must be"),
        (b'{"id": "b", "queue": ""}', "'queue' must"),
        pytest.param(lines_of({"id": "b" * 513}), "over the limit", id="long id"),
    ],
)
def test_a_bad_line_is_named_and_nothing_is_stored(path, line, cause):
    notes = Command(path).refusal("import", "-", stdin=b'{"id": "a"}\n\n' + line)
    assert "line 3: " in notes and cause in notes
    assert not path.exists()


def test_an_endless_line_is_refused(path):
    assert "line 1: it is longer" in Command(path).refusal("import", "/dev/zero")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_people_write_it(path, encoding):
    spellings = [
        "2040-01-31T09:00:00Z",
        "2040-01-31t09:00:00z",
        "2040-01-31 10:00+01:00",
        "2040-01-31 10:00:00 +0100",
        "2040/01/31 09:00:00 UTC",
        "Tue, 31 Jan 2040 09:00:00 GMT",
    ]
    records = [
        {"ID": id, "Due": due, "error": None, "attempt": 2.0}
        for id, due in enumerate(spellings)
    ]
    text = "\r\n \r\n".join(
        [*map(json.dumps, records), '{"id": "x", "payload": "\u00e9"}']
    )
    Command(path)("import", "-", stdin=text.encode(encoding))
    with tw.DelayQueue(path) as queue:
        assert [(it.id, it.payload.decode()) for it in queue.claim()] == [
            ("x", "\u00e9")
        ]
        due = datetime(2040, 1, 31, 9, tzinfo=timezone.utc)
        assert [it.due for it in queue.list()] == [due] * len(spellings)


def test_an_import_that_was_killed_can_be_run_again(path, tmp_path):
    command, file = Command(path), tmp_path / "many.jsonl"
    wanted = [str(it) for it in range(30_000)]
    file.write_bytes(lines_of(*({"id": id} for id in wanted)))
    with tw.DelayQueue(path) as queue:
        with command.start("import", file) as process:
            assert eventually(lambda: len(queue))
            process.kill()
        before = len(queue)
        [result] = command.json("import", file)
        assert (result["new"], result["already_there"]) == (30_000 - before, before)
    assert [it["id"] for it in command.json("list")] == wanted


def test_damage_is_found_and_is_not_passed_off_as_intact(path, tmp_path):
    command, copy = Command(path), Command(tmp_path / "copy.db")
    command("put", "good")
    command("put", "refund", "100")
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.executescript("UPDATE payloads SET payload = x'39' WHERE number = 2")
    fault, totals = command.json("check", status=1)
    assert (fault["id"], totals) == ("refund", {"checked": 2, "faults": 1})
    assert "damaged" in command.refusal("show", "refund", "--payload", status=1)
    export, notes = command.run("export", status=1)
    assert "'refund'" in notes and objects(export)[2]["damaged"]
    assert "'refund'" in copy.refusal("import", "-", stdin=export, status=1)
    assert [it["id"] for it in copy.json("list")] == ["good"]


def test_check_finds_keys_that_disagree(shared_server, name):
    command = Command(shared_server.address, name)
    command("put", "stranded")
    shared_server("DEL", f"tw:{{{name}:0/1}}:unclaimed")
    assert "stranded" in command("check", status=1)
    assert objects(command("export"))[1]["id"] == "stranded"


def test_a_backup_of_a_live_file(path, tmp_path, shared_server):
    copy = tmp_path / "copy.db"
    with tw.DelayQueue(path, "mail") as queue:
        fill(queue)
        Command(path)("backup", copy)
        assert contents(copy, "mail") == contents(path, "mail")
        with tw.DelayQueue(copy, "mail") as restored:
            assert counts(restored) == counts(queue)
            assert ids(restored.claim(limit=1)) == ["tie-700"]
    other = tmp_path / "other.db"
    assert "export" in Command(shared_server.address).refusal("backup", other, status=3)
    assert not other.exists()


def test_progress_shows_only_on_a_terminal(path, tmp_path):
    command, file = Command(path), tmp_path / "all.jsonl"
    command.environment["TERM"] = "xterm"
    command("put", "a")
    assert "Exporting" in command.on_terminal("export", "--output", file)[1]
    assert "Importing" in command.on_terminal("import", file)[1]
    assert command.run("import", file)[1] == ""
