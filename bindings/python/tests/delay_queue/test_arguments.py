"""Bad arguments name their cause, and change nothing."""

import asyncio
import copy
import math
import pickle
import time
import uuid
from datetime import datetime, timedelta
from pathlib import Path

import numpy
import pytest
from queue_support import START, at, counts
from support import nothing, output_of

import libtimewheel as tw

pytestmark = pytest.mark.parametrize("address", ["sqlite"], indirect=True)


async def coroutine(_):
    pass


BAD = [
    (lambda q: q.put("a", at=datetime(2030, 1, 1)), ValueError, "naive"),
    (lambda q: q.put_many([("a", b"", datetime(2030, 1, 1))]), ValueError, "naive"),
    (lambda q: q.put("a", delay=1, at=at(0)), ValueError, "not both"),
    (lambda q: q.put("a", at="noon"), TypeError, "datetime"),
    (lambda q: q.put("a", at=timedelta(1)), TypeError, "not a moment"),
    (lambda q: q.reschedule("kept", at=timedelta(1)), TypeError, "not a moment"),
    (lambda q: q.put("a", at=numpy.datetime64(1, "ns")), TypeError, "datetime64"),
    (lambda q: q.put("a", delay=numpy.timedelta64(1, "ns")), TypeError, "timedelta64"),
    (lambda q: q.put("a", at=math.nan), ValueError, "NaN"),
    (lambda q: q.claim(wait=time.time() + 5), ValueError, "Unix time"),
    (lambda q: q.put("a", delay=math.nan), ValueError, "NaN"),
    (lambda q: q.put("é" * 257), ValueError, "id is 514 bytes"),
    (lambda q: q.cancel("x" * 513), ValueError, "id is 513 bytes"),
    (lambda q: q.put("\ud800"), ValueError, "surrogate"),
    (lambda q: q.put(True), TypeError, "id must be text, an int or a UUID, not bool"),
    (lambda q: q.cancel(1.0), TypeError, "id must be text"),
    (lambda q: q.put("a", "\ud800"), ValueError, "surrogate"),
    (lambda q: q.release("kept"), TypeError, "Message"),
    (lambda q: q.put("a", 5), TypeError, "payload must be bytes"),
    (lambda q: q.claim(limit=0), ValueError, "limit"),
    (lambda q: q.claim(limit=-1), ValueError, "limit"),
    (lambda q: q.claim(limit=1.5), TypeError, "limit"),
    (lambda q: q.claim(lease=0), ValueError, "lease"),
    (lambda q: q.claim(wait="long"), TypeError, "wait"),
    (lambda q: q.ack("kept"), TypeError, "Message"),
    (lambda q: q.list("lost"), ValueError, "state"),
    (lambda q: q.consume(coroutine), TypeError, "coroutine"),
    (lambda q: q.consume(nothing, [1, 2]), TypeError, "Backoff"),
    (lambda q: q.consume(nothing, lease=0), ValueError, "lease"),
    (copy.copy, TypeError, "open it again"),
]


@pytest.mark.parametrize(("call", "error", "cause"), BAD)
def test_bad_call(queue, call, error, cause):
    queue.put("kept")
    with pytest.raises(error, match=cause):
        call(queue)
    assert counts(queue) == (0, 1, 0, 0)


@pytest.mark.parametrize(
    "options",
    [
        {"name": ""},
        {"name": "a\0b"},
        {"name": "x" * 513},
        {"timeout": 0},
        {"timeout": time.time()},
    ],
)
def test_bad_option(address, options):
    with pytest.raises(ValueError, match=[*options][0]):
        tw.DelayQueue(address, **options)


MIX_UPS = {
    "put": lambda q, t, _: q.put("a", delay=t),
    "replace": lambda q, t, _: q.put("due", delay=t, replace=True),
    "put_many": lambda q, t, _: q.put_many([("a", b"", 0), ("b", b"", t)]),
    "reschedule": lambda q, t, _: q.reschedule("due", t),
    "requeue": lambda q, t, _: q.requeue("dead", t),
    "nack": lambda q, t, message: q.nack(message, t),
    "extend": lambda q, t, message: q.extend(message, t),
    "lease": lambda q, t, _: q.claim(lease=t),
    "wait": lambda q, t, _: q.claim(wait=t),
    "consume": lambda q, t, _: q.consume(lambda _: pytest.fail("handled"), lease=t),
}


@pytest.mark.parametrize("mix_up", MIX_UPS)
def test_a_unix_time_is_no_span(opener, address, name, mix_up):
    queue, unix = opener(), time.time() + 5
    queue.put_many((id, b"", 0) for id in ("dead", "claimed", "due"))
    dead, claimed = queue.claim(2, wait=None)
    queue.dead_letter(dead)

    async def awaited():
        async with tw.AsyncDelayQueue(address, name) as other:
            await MIX_UPS[mix_up](other, unix, claimed)

    with pytest.raises(ValueError, match="Unix time"):
        MIX_UPS[mix_up](queue, unix, claimed)
    with pytest.raises(ValueError, match="Unix time"):
        asyncio.run(awaited())
    assert counts(queue) == (0, 1, 1, 1) and queue.ack(claimed)


def test_at_takes_a_unix_time(queue):
    queue.put("a", at=START + 0.1)
    queue.put("b", at=math.inf)
    queue.put("c", at=-math.inf)
    assert queue.reschedule("c", at=START + 7) and counts(queue) == (3, 0, 0, 0)
    assert [message.due for message in queue.list()][:2] == [at(0.1), at(7)]


def test_on_the_real_clock_at_must_look_like_a_unix_time(opener):
    queue, now = opener(), time.time()
    for wrong in (60, time.monotonic() + 60, now * 1e3, now * 1e6, time.time_ns()):
        with pytest.raises(ValueError, match="Unix time"):
            queue.put("a", at=wrong)
    for number, right in enumerate((0, now - 1, now + 60, math.inf, 10**400)):
        queue.put(str(number), at=right)
    assert counts(queue) == (3, 2, 0, 0)


def test_a_claim_can_travel_to_another_handle(opener):
    queue = opener()
    queue.put("a", memoryview(b"body"))
    [message] = queue.claim()
    assert opener().ack(pickle.loads(pickle.dumps(message)))


@pytest.mark.parametrize("id", [17, -1, numpy.int64(5), uuid.UUID(int=7)], ids=repr)
def test_an_id_is_its_text_and_a_text_payload_is_utf8(queue, id):
    assert queue.put(id, "é", 5) and not queue.put(str(id))
    assert queue.reschedule(id, 0)
    [message] = queue.claim()
    assert (message.id, message.payload) == (str(id), b"\xc3\xa9")
    assert queue.dead_letter(message) and queue.requeue(id) and queue.cancel(id)
    assert queue.put_many([(id, "ü", 0), (str(id), "", 0)]) == 1
    assert queue.claim()[0].payload == "ü".encode()


def test_a_path_object_is_parsed_as_its_text_is(address, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    with tw.DelayQueue(Path("~/queue.db")) as home, tw.DelayQueue(address) as same:
        assert home.put("a") and not same.put("a")


def test_only_a_queue_loads_its_library(address):
    printed = output_of(f"""
        import libtimewheel as tw
        is_loaded = lambda: "libtimewheel_queue" in open("/proc/self/maps").read()
        print(is_loaded(), tw.DelayQueue({address!r}), is_loaded())
    """)
    assert printed == "False <DelayQueue 'default'> True\n"
