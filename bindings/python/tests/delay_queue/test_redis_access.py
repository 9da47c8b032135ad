"""Addresses, passwords, TLS, server settings and the key layout."""

import socket
import subprocess
import traceback
import zlib

import pytest
from queue_support import ids
from servers import Server, free_port, require
from support import eventually

import libtimewheel as tw

SECRET = "s3cret"


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path) as started:
        yield started


def refusal(kind, address, **options):
    with pytest.raises(kind) as caught:
        tw.DelayQueue(address, **options)
    assert SECRET not in "".join(
        traceback.format_exception_only(caught.type, caught.value)
    )
    return str(caught.value)


def test_an_unreachable_server_is_named():
    place = f"127.0.0.1:{free_port()}"
    cause = refusal(tw.UnavailableError, f"redis://:{SECRET}@{place}")
    assert place in cause and "refused" in cause


@pytest.mark.parametrize(
    "form",
    [
        "redis://:{0}@",
        "redis://:{0}@{1}/db",
        "redis://:{0}/x@{1}",
        "redis://user:{0}",
        "rediss://:{0}@{1}#insecure",
        "redis://:{0}@{1},{1}",
        "redis+cluster://:{0}@{1}/2",
        "redis:/:{0}@{1}",
        "reddis://:{0}@{1}",
    ],
)
def test_a_malformed_address_is_not_repeated(form):
    address = form.format(SECRET, f"127.0.0.1:{free_port()}")
    assert "the address" in refusal(ValueError, address)


def test_users_passwords_and_databases(server):
    rights = [
        "~tw:*",
        "&tw:*",
        "+@connection",
        "+@scripting",
        "+@hash",
        "+@sortedset",
        "+@pubsub",
    ]
    rights += ["+exists", "+del", "+time", "+info", "+config|get", "+role"]
    server("ACL", "SETUSER", "shop", "on", f">{SECRET}@/", *rights)
    server("ACL", "SETUSER", "idle", "on", f">{SECRET}", "+info")
    server("CONFIG", "SET", "requirepass", f"{SECRET}-default")
    assert "needs a password" in refusal(tw.DeniedError, server.address)
    assert "password" in refusal(
        tw.DeniedError, f"redis://shop:{SECRET}@{server.place}"
    )
    assert "NOPERM" in refusal(tw.DeniedError, f"redis://idle:{SECRET}@{server.place}")

    with tw.DelayQueue(f"redis://shop:{SECRET}%40%2F@{server.place}/3") as queue:
        queue.put_many([("a", b"", 0), ("b", b"", 0)])
        assert queue.ack_many(queue.claim(limit=1)) == 1 and SECRET not in repr(queue)
    default = f"redis://:{SECRET}-default@{server.place}"
    assert [len(tw.DelayQueue(f"{default}/{db}")) for db in (0, 3)] == [0, 1]


def certificate(folder, name):
    require("openssl")
    key, public = folder / f"{name}.key", folder / f"{name}.pem"
    command = (
        "openssl req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256"
    )
    command += " -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command += " -addext basicConstraints=critical,CA:FALSE"
    subprocess.run(
        [*command.split(), "-keyout", key, "-out", public],
        check=True,
        capture_output=True,
    )
    return key, public


def test_tls_verifies_the_certificate_and_the_name(tmp_path):
    (key, ours), (_, other) = (
        certificate(tmp_path, "ours"),
        certificate(tmp_path, "other"),
    )
    port = free_port()
    files = "--tls-cert-file", ours, "--tls-key-file", key
    with Server(tmp_path, "--tls-port", port, "--tls-auth-clients", "no", *files):
        address = f"rediss://127.0.0.1:{port}"
        with tw.DelayQueue(address, ca_file=ours) as queue:
            queue.put("a", bytes(1 << 20), delay=0.1)
            assert ids(queue.claim(wait=None)) == ["a"]
        assert "certificate" in refusal(tw.DeniedError, address)
        assert "certificate" in refusal(tw.DeniedError, address, ca_file=other)
        by_name = f"rediss://localhost:{port}"
        assert "certificate" in refusal(tw.DeniedError, by_name, ca_file=ours)
        assert "CA file" in refusal(ValueError, address, ca_file=tmp_path / "missing")


def test_an_eviction_policy_that_could_drop_messages_is_reported(server):
    server("CONFIG", "SET", "maxmemory-policy", "allkeys-lru")
    assert "allkeys-lru" in refusal(tw.Error, server.address)
    assert tw.DelayQueue(server.address, allow_eviction=True).put("a")
    server("CONFIG", "SET", "maxmemory-policy", "volatile-lru")
    assert len(tw.DelayQueue(server.address)) == 1


def test_a_server_out_of_memory_refuses_puts_and_can_be_drained(server):
    with tw.DelayQueue(server.address) as queue:
        queue.put_many([("a", b"", 0), ("b", b"", 0)])
        server("CONFIG", "SET", "maxmemory", 1)
        for id in "ac":
            with pytest.raises(tw.FullError, match="out of memory"):
                queue.put(id, replace=True)
        a, b = queue.claim()
        assert queue.nack(a) and queue.ack(b) and queue.ack_many(queue.claim()) == 1
    assert server("DBSIZE") == "0"


def test_a_server_that_cannot_save_is_full(server):
    with tw.DelayQueue(server.address) as queue:
        (server.folder / "dump.rdb").mkdir()
        server("CONFIG", "SET", "save", "3600 1")
        server("BGSAVE")
        assert eventually(lambda: "bgsave_status:err" in server("INFO"))
        with pytest.raises(tw.FullError, match="cannot write to its disk"):
            queue.put("a")


def test_a_crowded_server_is_no_wrong_password(tmp_path):
    with Server(tmp_path, "--maxclients", 1, "--requirepass", SECRET) as server:
        with socket.create_connection(("127.0.0.1", server.port)):
            refusal(tw.UnavailableError, f"redis://:{SECRET}@{server.place}")


def test_a_ca_file_needs_tls(server):
    assert "lacks TLS" in refusal(ValueError, server.address, ca_file="ca.pem")


def test_the_scheme_must_fit_the_server(shared_server, shared_cluster):
    node = shared_cluster.primaries[0]
    assert "must start with redis+cluster" in refusal(ValueError, node.address)
    assert "not part of a cluster" in refusal(
        ValueError, f"redis+cluster://{shared_server.place}"
    )


def test_shards_spread_over_a_cluster_and_any_seed_will_do(shared_cluster):
    seeds = f"127.0.0.1:{free_port()},{shared_cluster.replicas[0].place}"
    with tw.DelayQueue(f"redis+cluster://{seeds}", "a {b}") as queue:
        queue.put_many((str(number), b"", 0) for number in range(200))
    held = [
        node("KEYS", "tw:{a%20%7Bb%7D:*:records").split()
        for node in shared_cluster.primaries
    ]
    assert all(held) and sum(map(len, held)) == 16
    key = f"tw:{{a%20%7Bb%7D:{zlib.crc32(b'17') % 16}/16}}:records"
    assert shared_cluster.primaries[0]("-c", "HEXISTS", key, "17") == "1"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("HSET tw:{default:0/1}:head format 3", "format 3"),
        ("SET tw:{default:0/1}:head theirs", "something else"),
        ("HSET tw:{default:0/1}:records a b", "something else"),
    ],
)
def test_newer_or_foreign_keys_are_left_untouched(server, command, cause):
    def changes():
        return [line for line in server("INFO").splitlines() if "changes_since" in line]

    server(*command.split())
    before = changes()
    assert cause in refusal(tw.FormatError, server.address)
    assert changes() == before != []


def test_a_right_that_a_script_lacks_is_denied_and_changes_nothing(server):
    with tw.DelayQueue(server.address) as queue:
        queue.put("a")
        server("ACL", "SETUSER", "default", "-time")
        with pytest.raises(tw.DeniedError):
            queue.cancel("a")
        server("ACL", "SETUSER", "default", "+time", "-del", "-exists")
        assert queue.cancel("a") and len(queue) == 0
