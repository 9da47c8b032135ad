"""A primary that sentinels watch."""

import contextlib
import signal

from certificates import Authority
from queue_support import everything, ids
from servers import Sentinel, Server, free_port
from support import PATIENCE, eventually
from test_redis_access import SECRET, refusal
from test_redis_faults import grows, steady_puts

import libtimewheel as tw


@contextlib.contextmanager
def watched(folder, replicas, sentinels):
    """Gives the address, the servers with the primary first, and the sentinels."""
    with contextlib.ExitStack() as stack:
        primary = stack.enter_context(Server(folder))
        follow = "--replicaof", "127.0.0.1", primary.port
        others = [stack.enter_context(Server(folder, *follow)) for _ in range(replicas)]
        assert eventually(lambda: primary("INFO").count("state=online") == replicas)
        watchers = [
            stack.enter_context(Sentinel(folder, primary.port))
            for _ in range(sentinels)
        ]
        for it in watchers:
            assert eventually(lambda it=it: it.replicas_in_step() == replicas)
        places = ",".join(it.place for it in watchers)
        yield f"redis+sentinel://{places}/shop/1", [primary, *others], watchers


def test_a_killed_primary_loses_no_put(tmp_path):
    with watched(tmp_path, 1, 1) as (address, [primary, _], _):
        with tw.DelayQueue(address, timeout=PATIENCE) as queue:
            with steady_puts(queue) as returned:
                assert grows(returned)
                primary.kill()
                assert grows(returned)
            assert set(returned) <= set(ids(everything(queue)))
            assert queue.queue_names() == ["default"]


def test_a_planned_failover_loses_no_put(tmp_path):
    """The old primary goes on taking writes, and for a while the other replica confirms them."""
    with watched(tmp_path, 2, 1) as (address, [primary, *_], [sentinel]):
        with tw.DelayQueue(address, timeout=2) as queue:
            with steady_puts(queue, tw.UnavailableError) as returned:
                assert grows(returned)
                assert sentinel("SENTINEL", "FAILOVER", "shop") == "OK"
                assert eventually(
                    lambda: primary.place not in sentinel("INFO", "sentinel")
                )
                assert grows(returned)
            assert set(returned) <= set(ids(everything(tw.DelayQueue(address))))


def test_a_silent_sentinel_is_passed_over(tmp_path):
    with watched(tmp_path, 1, 2) as (address, _, [first, second]):
        first.process.send_signal(signal.SIGSTOP)
        with tw.DelayQueue(address, timeout=2) as queue:
            assert queue.put("a")
            first.kill()
            second.kill()
            queue.put("b", delay=1.1)
            assert queue.cancel("a") and ids(queue.claim(wait=PATIENCE)) == ["b"]


def test_tls_and_a_password_for_each(tmp_path):
    authority, port, own = Authority(tmp_path / "ca"), free_port(), free_port()
    tls = *authority.server_settings(), "--tls-replication", "yes"
    with (
        Server(tmp_path, "--tls-port", port, "--requirepass", SECRET, *tls),
        Sentinel(
            tmp_path,
            port,
            "--tls-port",
            own,
            "--requirepass",
            f"{SECRET}2",
            *tls,
            password=SECRET,
        ),
    ):
        address = f"rediss+sentinel://:{SECRET}@localhost:{own}/shop"
        address += f"?ssl_ca_certs={authority.certificate}&{authority.client_query()}"
        assert "sentinel_password" in refusal(tw.DeniedError, address)
        with tw.DelayQueue(f"{address}&sentinel_password={SECRET}2") as queue:
            assert queue.put("a") and ids(queue.claim()) == ["a"]


def test_the_address_must_fit_and_the_documented_rights_suffice(tmp_path):
    with watched(tmp_path, 0, 1) as (address, [primary], [sentinel]):
        assert "no primary named" in refusal(ValueError, address.replace("shop", "x"))
        assert "is a sentinel" in refusal(ValueError, sentinel.address)
        assert "not a sentinel" in refusal(
            ValueError, f"redis+sentinel://{primary.place}/shop"
        )
        rights = [
            f"+sentinel|{it}"
            for it in ["get-master-addr-by-name", "replicas", "ckquorum"]
        ]
        sentinel("ACL", "SETUSER", "app", "on", f">{SECRET}", "+@connection", *rights)
        assert tw.DelayQueue(
            f"{address}?sentinel_username=app&sentinel_password={SECRET}"
        ).put("a")
