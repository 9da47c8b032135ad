"""The `timewheel` command and recurring messages."""

import json
from datetime import timedelta

import pytest
from command_support import Command
from queue_support import at, everything
from support import throw

import libtimewheel as tw


def test_next_needs_no_store():
    rule = (
        "30 2 * * *",
        "--timezone",
        "europe/berlin",
        "--after",
        "2027-03-27T12:00:00Z",
    )
    command = Command("")
    assert command("next", *rule, "-n", "2").splitlines() == [
        "2027-03-28T01:00:00Z  Sun 2027-03-28 03:00:00 CEST",
        "2027-03-29T00:30:00Z  Mon 2027-03-29 02:30:00 CEST",
    ]
    assert len(command.json("next", "--every", "90s", "--count", "3")) == 3
    assert "its hour" in command.refusal("next", "0 25 * * *", status=2)


def test_put_and_show(address, name, opener):
    command, rule = Command(address, name), ["--cron", "@monthly", "--count", "12"]
    assert command.json("put", "a", *rule) == [{"stored": 1}]
    assert command.json("put", "a", *rule) == [{"stored": 0}]
    assert "different rule" in command.refusal("put", "a", "--every", "5m", status=2)
    assert opener().get("a").rule == tw.Rule("@monthly", timezone="UTC", count=12)
    assert "@monthly in UTC" in command("show", "a") and "@monthly" in command("list")


def test_a_series_moves_with_its_progress(address, name, opener, clock, tmp_path):
    def whole(queue):
        fields = "id state due attempt error rule occurrence stands_for series_id _at".split()
        found = everything(queue) + everything(queue, "dead")
        return sorted([getattr(it, field) for field in fields] for it in found)

    old, file = tmp_path / "old.db", tmp_path / "all.jsonl"
    with tw.DelayQueue(old, name, clock=clock) as queue:
        queue.put("dies", every=60.000001, end=at(10**6))
        queue.put("retries", cron="* * * * *", timezone="Asia/Tokyo", missed="latest")
        clock.now += 120
        errors = {"dies": tw.GiveUp(), "retries": tw.RetryAfter(7)}
        queue.consume_due(lambda it: throw(errors[it.id]))
        Command(old)("export", "--output", file)
        Command(address)("import", file)
        assert whole(opener()) == whole(queue) and len(whole(queue)) == 3


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({}, None),
        ({"every": "soon"}, "every"),
        ({"due": "1h"}, "'start'"),
        ({"cron": "@daily"}, "either"),
    ],
)
def test_a_line_can_start_a_series(tmp_path, fields, cause):
    file, command = tmp_path / "jobs.jsonl", Command(tmp_path / "queue.db")
    file.write_text(
        json.dumps({"id": "a", "every": "2h30m", "Missed": "Latest", **fields})
    )
    if cause:
        assert cause in command.refusal("import", file, status=2)
        return
    command("import", file)
    with tw.DelayQueue(tmp_path / "queue.db") as queue:
        assert queue.get("a").rule == tw.Rule(
            every=timedelta(minutes=150), missed="latest"
        )


def test_an_import_leaves_a_changed_series_and_refuses_an_ended_one(tmp_path):
    command, file = Command(tmp_path / "queue.db"), tmp_path / "all.jsonl"
    command("put", "a", "--every", "1h")
    command("export", "--output", file)
    assert file.stat().st_mode & 0o077 == 0
    command("put", "a", "--every", "2h", "--replace")
    assert command.json("import", file)[0]["already_there"] == 1
    ended = b'{"id": "b", "every": "3h", "end": "2001-01-01T00:00Z"}'
    assert "no occurrence left" in command.refusal("import", "-", stdin=ended)


def test_a_start_in_the_past_sets_the_phase(tmp_path):
    command = Command(tmp_path / "queue.db")
    command("put", "a", "--every", "1h", "--start", "90m ago")
    assert command.json("show", "a")[0]["occurrence"] == 3
    command("reschedule", "a", "never")
    listed, notes = command.run("list", "--state", "waiting")
    assert b"never" in listed and notes == ""
