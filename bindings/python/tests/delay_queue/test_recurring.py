"""Recurring messages."""

import collections
import contextlib
import os
import random
import sqlite3
import subprocess
import sys
import time
import zlib
from datetime import datetime, timedelta, timezone

import pytest
from queue_support import START, at, counts, ids, in_thread
from servers import Server
from support import PATIENCE, ROOT, eventually, throw

import libtimewheel as tw

sqlite_only = pytest.mark.parametrize("address", ["sqlite"], indirect=True)


def delivered(queue):
    messages = []
    queue.consume_due(messages.append)
    return [(it.due, it.occurrence, it.stands_for) for it in messages]


def test_an_acknowledgement_sets_the_next_occurrence(queue, clock):
    assert queue.put("sync", b"all", every=timedelta(minutes=5))
    assert queue.get("sync").rule == tw.Rule(every=timedelta(minutes=5))
    clock.now += 300
    [first] = queue.claim(lease=3600)
    # Its handler takes 7 minutes.
    clock.now += 420
    assert queue.claim() == [] and queue.ack(first) and not queue.ack(first)
    [second] = queue.claim()
    assert (first.due, second.due, second.attempt) == (at(300), at(600), 1)
    assert (second.payload, second.occurrence, len(queue)) == (b"all", 2, 1)
    assert queue.ack(second)
    clock.now -= 180
    assert queue.claim() == [] and queue.cancel("sync") and len(queue) == 0


def test_a_batch_mixes_plain_and_recurring(queue, clock):
    items = [
        ("a", b"", tw.Rule(every=1)),
        ("b", b"", 1),
        ("c", b"", tw.Rule("* * * * * *")),
    ]
    assert (queue.put_many(items), queue.put_many(items)) == (3, 0)
    clock.now += 1
    claimed = queue.claim()
    assert queue.ack_many(claimed + claimed) == 3
    assert sorted((it.id, it.due) for it in queue.list()) == [
        ("a", at(2)),
        ("c", at(2)),
    ]
    with pytest.raises(ValueError, match="item 1: cron"):
        queue.put_many([("d", b"", 0), ("e", b"", tw.Rule("soon"))])
    assert "d" not in queue


def test_a_retry_keeps_the_time_of_its_occurrence(queue, clock):
    queue.put("a", every=60)
    clock.now += 60
    for give_back in (
        lambda it: queue.nack(it, 100),
        lambda _: queue.reschedule("a", 100),
    ):
        assert give_back(*queue.claim()) and queue.claim() == []
        clock.now += 100
    [message] = queue.claim()
    assert (message.due, message.attempt) == (at(60), 3)


def test_replicas_start_one_series(opener, clock):
    replicas = [opener(clock=clock) for _ in range(5)]
    puts = [in_thread(it.put, "a", cron="0 3 * * *") for it in replicas]
    assert sum(put.result(PATIENCE) for put in puts) == 1
    queue, before = replicas[0], replicas[0].get("a")
    clock.now += 10**6
    assert not queue.put("a", cron=" 0  3 * * ? ", timezone="utc")
    assert not queue.put("a", cron="0 3 * * *", replace=True)
    assert queue.get("a") == before
    assert queue.put("a", b"new", cron="0 3 * * *", replace=True)
    assert (queue.get("a").payload, queue.get("a").due) == (b"new", before.due)


@pytest.mark.parametrize(
    "change",
    [
        {"cron": "0 4 * * *"},
        {"timezone": "Europe/Berlin"},
        {"cron": None, "every": 86400},
    ]
    + [{"count": 3}, {"missed": "latest"}, {"start": at(5)}, {"end": at(10**6)}],
    ids=str,
)
@sqlite_only
def test_a_different_rule_needs_replace(queue, change):
    rule = {"cron": "0 3 * * *", **change}
    queue.put("a", cron="0 3 * * *")
    queue.put("plain")
    for id in "a", "plain":
        with pytest.raises(ValueError, match="different rule.*replace"):
            queue.put(id, **rule)
        assert queue.put(id, replace=True, **rule) and not queue.put(id, **rule)


def test_a_new_payload_leaves_the_claim_and_the_retry_alone(queue, clock):
    queue.put("a", b"1", cron="* * * * *")
    clock.now += 60
    assert queue.nack(*queue.claim(), 5)
    assert (
        queue.put("a", b"two", cron="* * * * *", replace=True) and queue.claim() == []
    )
    clock.now += 5
    [message] = queue.claim()
    assert (message.payload, message.attempt) == (b"two", 2)
    assert queue.put("a", b"3", cron="* * * * *", replace=True) and queue.claim() == []
    assert queue.ack(message)
    assert (queue.get("a").payload, queue.get("a").due) == (b"3", at(120))


@sqlite_only
def test_a_name_is_the_rule_that_it_stands_for_and_a_new_rule_repeats_nothing(queue):
    assert queue.put("a", cron="@Weekly") and not queue.put("a", cron="0 0 * * SUN")
    queue.put("b", every=60, start=at(0))
    assert queue.ack(*queue.claim())
    assert queue.put("b", every=30, start=at(0), replace=True) and queue.get(
        "b"
    ).due == at(30)


@sqlite_only
def test_a_zone_from_a_newer_version_is_an_error_that_keeps_the_series(
    address, queue, clock
):
    queue.put("a", cron="* * * * *", timezone="Asia/Tokyo")
    with contextlib.closing(sqlite3.connect(address)) as file, file:
        [[series]] = file.execute("SELECT series FROM messages")
        series = series[:-4].replace(b"Tokyo", b"Later")
        series += zlib.crc32(series).to_bytes(4, "big")
        file.execute("UPDATE messages SET series = ?", [series])
    clock.now += 60
    with pytest.raises(tw.FormatError, match="Asia/Later"):
        queue.consume_due(id)
    assert counts(queue) == (0, 0, 1, 0)


def test_start_end_and_count(queue, clock):
    rules = {
        "count": {"every": 10, "count": 2},
        "span": {"every": 10, "start": at(25), "end": at(45)},
        "past": {"every": 10, "start": at(-35), "count": 6},
        "now": {"cron": "*/20 * * * * *", "start": at(0), "count": 2},
    }
    for id, rule in rules.items():
        queue.put(id, **rule)
    clock.now += 1000
    runs = collections.defaultdict(list)
    queue.consume_due(lambda it: runs[it.id].append(it.due.timestamp() - START))
    assert runs == {
        "count": [10, 20],
        "span": [25, 35, 45],
        "past": [5, 15],
        "now": [0, 20],
    }
    # A replica that starts later does not deliver them again.
    assert not any(queue.put(id, **rules[id]) for id in ("span", "past", "now"))
    assert len(queue) == 0


def test_after_downtime_all_or_the_latest(queue, clock):
    queue.put("a", every=10)
    clock.now += 35
    assert delivered(queue) == [(at(10), 1, 1), (at(20), 2, 1), (at(30), 3, 1)]
    queue.put("a", every=10, missed="latest", replace=True)
    clock.now += 35
    [first] = queue.claim(lease=1)
    clock.now += 20
    assert (first.due, first.occurrence, first.stands_for) == (at(65), 3, 3)
    assert delivered(queue) == [(at(65), 3, 3), (at(85), 5, 2)]


@sqlite_only
@pytest.mark.parametrize("count", [None, 1000])
@pytest.mark.parametrize("rule", ["*/20 1-3 * * *", "10,40 * * * MON-SAT", "0 3 L * *"])
def test_a_long_downtime_is_counted_exactly(queue, clock, rule, count):
    cron, moment, times = tw.Cron(rule, "Europe/Berlin"), at(0), []
    queue.put("a", cron=rule, timezone="Europe/Berlin", missed="latest", count=count)
    clock.now += 330 * 86400 + 12345
    while (moment := cron.next_after(moment)).timestamp() <= clock.now:
        times.append(moment)
    times = times[:count]
    assert delivered(queue) == [(times[-1], len(times), len(times))]


@sqlite_only
def test_each_second_of_ten_years_is_counted(queue, clock):
    queue.put("a", cron="* * * * * *", missed="latest")
    clock.now += (seconds := 3650 * 86400)
    assert delivered(queue) == [(at(seconds), seconds, seconds)]


def test_an_occurrence_dies_and_its_series_goes_on(queue, clock):
    def handler(message):
        if message.occurrence == 1:
            raise OSError("declined")

    dead, ladder = [], tw.Backoff.ladder([0])
    queue.put("bill@17", b"pro", every=60)
    clock.now += 120
    assert queue.consume_due(handler, ladder, on_dead=dead.append) == 3
    [letter] = queue.dead_letters()
    assert letter.id == "bill@17@2027-01-15T08:01:00Z" and ids(dead) == [letter.id]
    assert (letter.payload, letter.attempt, letter.error) == (
        b"pro",
        2,
        "OSError: declined",
    )
    assert (queue.get("bill@17").due, queue.get("bill@17").error) == (at(180), None)

    assert queue.requeue(letter.id)
    queue.consume_due(lambda _: throw(tw.GiveUp()))
    assert queue.requeue_dead() == 1
    [again] = queue.claim()
    assert (again.series_id, again.due) == ("bill@17", at(60))
    assert queue.ack(again) and counts(queue) == (1, 0, 0, 0)


def test_an_occurrence_that_kills_its_process_does_not_end_its_series(queue, clock):
    queue.put("a", every=60, count=2)
    clock.now += 60
    queue.claim(lease=1)
    clock.now += 60
    handled = []
    queue.consume_due(handled.append, tw.Backoff.ladder([]))
    assert [it.due for it in handled] == [at(120)] and len(queue) == 0
    assert [(it.due, it.attempt) for it in queue.dead_letters()] == [(at(60), 1)]


@sqlite_only
def test_a_damaged_rule_is_never_followed(address, queue, clock):
    queue.put("a", every=60)
    with contextlib.closing(sqlite3.connect(address)) as file, file:
        file.execute("UPDATE messages SET series = substr(series, 2)")
    clock.now += 60
    assert queue.claim() == [] and "damaged" in queue.get("a").error


@sqlite_only
@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ({"cron": "0 25 * * *"}, "hour"),
        ({"cron": "@daily", "timezone": "Berlin"}, "timezone"),
        ({"cron": "@daily", "every": 5}, "either cron or every"),
        ({"count": 3}, "either cron or every"),
        ({"every": 5, "timezone": "UTC"}, "no cron"),
        *(({"every": it}, "every") for it in (0, -1, float("inf"))),
        ({"every": time.time()}, "Unix time"),
        ({"every": 5, "count": 0}, "count"),
        ({"every": 5, "start": at(9), "end": at(1)}, "after end"),
        ({"every": 5, "start": datetime(2027, 1, 1)}, "start"),
        ({"every": 5, "missed": "some"}, "missed"),
        ({"every": 5, "delay": 1}, "start"),
        ({"evry": 5}, "evry"),
    ],
    ids=str,
)
def test_a_bad_rule_is_refused(queue, rule, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        queue.put("a", **rule)
    assert len(queue) == 0


@sqlite_only
def test_the_longest_id_can_still_become_a_dead_letter(queue, clock, caplog):
    with pytest.raises(ValueError, match="480"):
        queue.put("x" * 481, every=1)
    queue.put("x" * 480, every=1.000001)
    clock.now += 2
    assert queue.dead_letter(*queue.claim()) and queue.requeue(
        *ids(queue.dead_letters())
    )
    assert 'x@2027-01-15T08:00:01.000001Z" is a dead letter' in caplog.text


def test_an_outage_does_not_move_an_occurrence(tmp_path):
    with Server(tmp_path) as server, tw.DelayQueue(server.address) as queue:
        due = datetime.now(timezone.utc) + timedelta(seconds=0.5)
        queue.put("daily", every=86400, start=due)
        claiming = in_thread(queue.claim, wait=PATIENCE)
        server("CLIENT", "KILL", "TYPE", "normal")
        server("CLIENT", "KILL", "TYPE", "pubsub")
        assert [it.due for it in claiming.result(2 * PATIENCE)] == [due]


WORKER = """
import os, sys, libtimewheel as tw
log = os.open(sys.argv[3], os.O_WRONLY | os.O_APPEND)
def note(message):
    os.write(log, f"{message.id} {message.occurrence} {message.due.timestamp()}\\n".encode())
tw.DelayQueue(*sys.argv[1:3]).consume(note, lease=0.1, concurrency=2)
"""


def test_consumers_killed_at_random_lose_and_skip_nothing(
    address, name, opener, tmp_path
):
    queue, log, choose = opener(), tmp_path / "log", random.Random(1)
    log.touch()
    queue.put_many((id, b"", tw.Rule(every=0.001, count=250)) for id in "abcd")
    firsts = {it.id: it.due.timestamp() for it in queue.list()}
    command = [sys.executable, "-c", WORKER, address, name, log]
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "bindings/python")}
    workers, kills = [subprocess.Popen(command, env=environment) for _ in range(2)], 0
    try:
        while len(queue):
            goal = len(log.read_text().splitlines()) + choose.randint(1, 250)
            assert eventually(
                lambda: len(log.read_text().splitlines()) >= goal or not len(queue)
            )  # noqa: B023
            victim = workers.pop(choose.randrange(2))
            victim.kill()
            victim.wait()
            workers.append(subprocess.Popen(command, env=environment))
            kills += 1
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()
    lines = [line.split() for line in log.read_text().splitlines()]
    for id, first in firsts.items():
        runs = [(int(number), float(due)) for it, number, due in lines if it == id]
        assert [*dict.fromkeys(number for number, _ in runs)] == [*range(1, 251)]
        assert all(round((due - first) * 1000) == number - 1 for number, due in runs)
    assert kills > 1 and queue.stats().dead == 0
