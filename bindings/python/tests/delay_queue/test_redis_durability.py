"""A put that has returned is on disk, and on a replica if there is one."""

import signal
import threading

import pytest
from queue_support import ids, in_thread
from servers import Server, free_port
from support import PATIENCE, eventually, output_of

import libtimewheel as tw


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path) as started:
        yield started


@pytest.fixture
def replica(server, tmp_path):
    with Server(tmp_path, "--replicaof", "127.0.0.1", server.port) as started:
        assert eventually(lambda: "state=online" in server("INFO", "replication"))
        yield started


@pytest.mark.parametrize(
    ("setting", "wrong", "right"),
    [
        ("appendonly", "no", "yes"),
        ("appendfsync", "everysec", "always"),
        ("no-appendfsync-on-rewrite", "yes", "no"),
    ],
)
def test_a_server_that_could_lose_a_put_refuses_it_and_can_be_drained(
    server, setting, wrong, right
):
    with tw.DelayQueue(server.address) as queue:
        queue.put_many([("a", b"", 0), ("b", b"", 0)])
        server("CONFIG", "SET", setting, wrong)
        with pytest.raises(tw.Error, match=f"`{setting} {right}`.*relaxed_sync"):
            queue.put("refused")
        assert tw.DelayQueue(server.address, relaxed_sync=True).put("c")
        with tw.DelayQueue(server.address) as other:
            assert other.cancel("a") and other.ack_many(other.claim()) == 2
            assert len(other) == 0
        server("CONFIG", "SET", setting, right)
        assert queue.put("refused")


def test_stock_settings_are_refused_with_all_that_must_change(tmp_path):
    with Server(tmp_path, "--appendonly", "no", "--appendfsync", "everysec") as server:
        with pytest.raises(tw.Error, match="`appendonly yes` and `appendfsync always`"):
            tw.DelayQueue(server.address).put_many([("a", b"", 0)])
        assert server("DBSIZE") == "0"


@pytest.mark.parametrize(
    ("command", "option"),
    [
        ("INFO", "allow_eviction"),
        ("CONFIG", "relaxed_sync"),
        ("ROLE", "relaxed_sync"),
        ("WAIT", "relaxed_sync"),
    ],
)
def test_a_server_with_a_command_disabled_needs_an_option(tmp_path, command, option):
    with Server(tmp_path, "--rename-command", command, "") as server:
        with pytest.raises(tw.Error, match=f"{command}.*{option}"):
            tw.DelayQueue(server.address).put("a")
        with tw.DelayQueue(server.address, **{option: True}) as queue:
            assert queue.put("a") and ids(queue.claim()) == ["a"]


def test_a_put_and_its_repeat_wait_for_a_replica(server, replica):
    with tw.DelayQueue(server.address, timeout=0.2) as queue:
        replica.process.send_signal(signal.SIGSTOP)
        for call in [queue.put, queue.put, queue.reschedule]:
            with pytest.raises(tw.UnknownOutcomeError, match="no replica confirmed"):
                call("a")
        assert tw.DelayQueue(server.address, relaxed_sync=True).put("relaxed")
        assert len(queue.claim(lease=0.001)) == 2
    with tw.DelayQueue(server.address) as queue:
        putting = in_thread(queue.put, "b")
        assert eventually(lambda: "blocked_clients:1" in server("INFO", "clients"))
        replica.process.send_signal(signal.SIGCONT)
        assert putting.result(PATIENCE)
    server.kill()
    replica("REPLICAOF", "NO", "ONE")
    assert "b" in ids(tw.DelayQueue(replica.address).claim())


def test_a_demoted_primary_is_not_believed(server):
    with tw.DelayQueue(server.address, timeout=0.1) as queue:
        server("REPLICAOF", "127.0.0.1", free_port())
        calls = [queue.claim, queue.stats, queue.list, lambda: queue.claim(wait=0.01)]
        calls += [lambda: queue.cancel("a"), lambda: queue.put("a")]
        for call in [*calls, lambda: tw.DelayQueue(server.address, timeout=0.1)]:
            with pytest.raises(tw.UnavailableError, match="it is a replica"):
                call()
        server("REPLICAOF", "NO", "ONE")
        assert queue.put("a")


@pytest.mark.parametrize(
    "right", ["hset", "hdel", "zadd", "zrem", "zrange", "zremrangebyrank", "hmget"]
)
def test_a_missing_right_leaves_no_call_half_done(server, clock, right):
    def contents():
        return [queue.list(state) for state in ["unclaimed", "claimed", "dead"]]

    with tw.DelayQueue(server.address, clock=clock) as queue:
        queue.put_many([("a", b"old", 0), ("b", b"old", 0), ("c", b"old", 0)])
        [held], refused = queue.claim(limit=1), 0
        for call in [
            lambda: queue.put("b", b"new", replace=True),
            lambda: queue.extend(held),
            lambda: queue.claim(limit=1),
            lambda: queue.reschedule("c", 5),
            lambda: queue.ack(held),
        ]:
            before = contents()
            server("ACL", "SETUSER", "default", f"-{right}")
            try:
                call()
            except tw.DeniedError:
                server("ACL", "SETUSER", "default", "+@all")
                refused += 1
                assert contents() == before
            server("ACL", "SETUSER", "default", "+@all")
        assert refused


def test_a_put_outlasts_sigstop_and_sigcont(server):
    printed = output_of(f"""
        import os, subprocess, libtimewheel as tw
        with tw.DelayQueue({server.address!r}) as queue:
            queue.put("first")
            shell = subprocess.Popen(f'''
                cli="redis-cli -h 127.0.0.1 -p {server.port}"
                $cli CLIENT PAUSE 60000 WRITE
                until $cli INFO clients | grep -q blocked_clients:1; do sleep 0.01; done
                kill -STOP {{os.getpid()}}; sleep 0.05; kill -CONT {{os.getpid()}}; sleep 0.05
                $cli CLIENT UNPAUSE
            ''', shell=True, stdout=subprocess.PIPE)
            shell.stdout.readline()
            print(queue.put("second"))
    """)
    assert printed == "True\n"


def test_a_put_waits_until_a_new_append_only_file_is_complete(tmp_path):
    with Server(
        tmp_path, "--appendonly", "no", "--rdb-key-save-delay", 10**6
    ) as server:
        server("SET", "slow to save", "")
        server("CONFIG", "SET", "appendonly", "yes")
        with pytest.raises(tw.UnavailableError, match="first append-only file"):
            tw.DelayQueue(server.address, timeout=0.05).put("a")
        assert tw.DelayQueue(server.address).put("a")


def test_a_stop_does_not_wait_out_a_claim_that_the_server_is_holding(server):
    stop = threading.Event()
    with tw.DelayQueue(server.address, timeout=10 * PATIENCE) as queue:
        server("CLIENT", "PAUSE", 10_000 * PATIENCE, "WRITE")
        consuming = in_thread(queue.consume, print, stop=stop)
        assert eventually(lambda: "blocked_clients:1" in server("INFO", "clients"))
        stop.set()
        assert consuming.result(PATIENCE) is None
