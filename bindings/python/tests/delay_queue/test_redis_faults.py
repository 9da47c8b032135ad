"""Restarts, outages and cut connections."""

import contextlib
import itertools
import re
import signal
import threading
import time
from functools import partial

import pytest
from queue_support import everything, ids, in_thread
from servers import Proxy, Server
from support import PATIENCE, eventually

import libtimewheel as tw


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path) as started:
        yield started


@contextlib.contextmanager
def steady_puts(queue, *tolerated):
    """Gives the list of the puts that have returned."""
    returned, stop = [], threading.Event()

    def produce():
        for id in map(
            str, itertools.takewhile(lambda _: not stop.is_set(), itertools.count())
        ):
            with contextlib.suppress(tw.UnknownOutcomeError, *tolerated):
                assert queue.put(id)
                returned.append(id)

    producer = in_thread(produce)
    try:
        yield returned
    finally:
        stop.set()
        producer.result(PATIENCE)


def grows(returned):
    wanted = len(returned) + 100
    return eventually(lambda: len(returned) >= wanted)


def scripts_run(server):
    found = re.findall(r"cmdstat_eval\w*:calls=(\d+)", server("INFO", "commandstats"))
    return sum(map(int, found))


def test_kills_under_load_lose_no_returned_put(server):
    with tw.DelayQueue(server.address, timeout=PATIENCE) as queue:
        with steady_puts(queue) as returned:
            for _ in range(3):
                assert grows(returned)
                server.kill()
                server.start()
            assert grows(returned)
        assert set(returned) <= set(ids(everything(queue)))


def test_an_idle_handle_passes_over_a_restart_and_a_flushed_script_cache(server):
    with tw.DelayQueue(server.address) as queue:
        queue.put("a")
        server.kill()
        time.sleep(0.05)
        server.start()
        assert queue.put("b")
        server("SCRIPT", "FLUSH")
        assert queue.put("c") and ids(queue.claim()) == ["a", "b", "c"]


def test_a_consumer_outlasts_an_outage(server, caplog):
    handled = []
    with tw.DelayQueue(server.address, timeout=0.1) as queue:
        consuming = in_thread(queue.consume, lambda message: handled.append(message.id))
        server.kill()
        assert eventually(lambda: "goes on after an error" in caplog.text)
        server.start()
        tw.DelayQueue(server.address).put("a")
        assert eventually(lambda: handled == ["a"])
    consuming.result(PATIENCE)


def test_a_write_cut_off_says_so_and_is_safe_to_repeat(server):
    with Proxy(server) as proxy, tw.DelayQueue(proxy.address) as queue:
        queue.put("first")
        proxy.lose_reply_to = b"in doubt"
        with pytest.raises(tw.UnknownOutcomeError, match="safe to repeat"):
            queue.put("in doubt")
        assert not queue.put("in doubt")
        proxy.lose_reply_to = b"EVALSHA"
        assert len(queue) == 2 and proxy.lose_reply_to is None


def test_a_claim_cut_off_says_so_and_is_delivered_again(server):
    with Proxy(server) as proxy, tw.DelayQueue(proxy.address) as queue:
        queue.claim()
        queue.put("a")
        proxy.lose_reply_to = b"EVALSHA"
        with pytest.raises(tw.UnknownOutcomeError):
            queue.claim(lease=0.1)
        assert [m.attempt for m in queue.claim(wait=PATIENCE)] == [2]


def test_every_call_has_a_timeout(server):
    with tw.DelayQueue(server.address, timeout=0.2) as queue:
        server.process.send_signal(signal.SIGSTOP)
        calls = [lambda: queue.put("a"), queue.claim, queue.stats]
        for address in server.address, f"rediss://{server.place}":
            calls.append(partial(tw.DelayQueue, address, timeout=0.2))
        for call in calls:
            assert "timed out" in str(in_thread(call).exception(PATIENCE))


def test_a_waiting_claim_is_told_of_puts_and_does_not_poll_busily(server):
    def is_subscribed():
        return server("PUBSUB", "NUMSUB", "tw:default").endswith("1")

    with tw.DelayQueue(server.address) as queue, tw.DelayQueue(server.address) as other:
        other.put("far", delay=3600)
        waiting = in_thread(queue.claim, wait=None)
        assert eventually(is_subscribed)
        server("CLIENT", "KILL", "TYPE", "pubsub")
        assert eventually(is_subscribed)
        before, start = scripts_run(server), time.monotonic()
        time.sleep(1)
        assert scripts_run(server) - before <= 2 + time.monotonic() - start
        other.put("near")
        assert ids(waiting.result(PATIENCE)) == ["near"]
        assert "cmdstat_publish:calls=2," in server("INFO", "commandstats")
