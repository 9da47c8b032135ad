"""The addresses that users of redis-py, Celery and Valkey already have."""

import re
import signal
from urllib.parse import quote

import pytest
from certificates import Authority
from queue_support import ids, in_thread
from servers import Server, free_port
from support import PATIENCE, eventually
from test_redis_access import SECRET, refusal

import libtimewheel as tw


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("urls")
    user = "--user", "shop", "on", f">{SECRET}@", "~*", "&*", "+@all"
    with Server(
        folder, "--unixsocket", folder / "a b", "--requirepass", SECRET, *user
    ) as server:
        server.socket = quote(str(folder / "a b"))
        yield server


@pytest.mark.parametrize(
    "form",
    [
        "valkey://:{secret}@{place}/2",
        "redis://{place}/1?db=2&password={secret}",
        "redis://{place}?db=2&username=shop&password={secret}@",
        "redis://:{secret}@{place}/2?decode_responses=True&health_check_interval=30"
        "&retry_on_timeout=true&max_connections=5&protocol=3&socket_keepalive=1"
        "&socket_timeout=30&socket_connect_timeout=30.5&password=overruled&db=",
        "unix://{socket}?db=2&password={secret}",
        "unix://shop:{secret}%40@{socket}?db=2",
        "redis+socket://:{secret}@{socket}?virtual_host=2",
        "valkey+unix://:{secret}@{socket}?db=2",
    ],
)
def test_each_form_reaches_the_same_queue(guarded, name, form):
    address = form.format(secret=SECRET, place=guarded.place, socket=guarded.socket)
    assert tw.DelayQueue(address, name).put("a")
    assert "a" in tw.DelayQueue(f"redis://:{SECRET}@{guarded.place}/2", name)


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ("redis://:{0}@{1}?colour=red", "option colour"),
        ("redis://{1}?password={0}&socket_timout=1", "option socket_timout"),
        ("redis://{1}?password=a&{0}=b", "%-encoding"),
        ("redis://localhost:1?{0}=a@{1}", "%-encoding"),
        ("redis://{1}?socket_timeout=nan", "socket_timeout"),
        ("redis://{1}?db=-1", "database"),
        ("redis://{1}?ssl=true", "contradicts"),
        ("redis://{1}?ssl_cert_reqs=required", "lacks TLS"),
        ("redis://{1}?sentinel_password={0}", "needs redis+sentinel"),
        ("rediss://{1}?ssl_cert_reqs=maybe", "ssl_cert_reqs"),
        ("rediss://{1}?ssl_password={0}", "decrypt"),
        ("rediss://{1}?ssl_keyfile=a", "needs ssl_certfile"),
        ("redis+sentinel://{1}", "lacks the name"),
        ("sentinel://:{0}@{1};sentinel://{1}", "redis+sentinel://"),
        ("unix://:{0}@relative/path", "absolute path"),
    ],
)
def test_a_mistake_is_named(form, cause):
    assert cause in refusal(ValueError, form.format(SECRET, f"127.0.0.1:{free_port()}"))


def test_client_name_and_socket_timeout(tmp_path):
    with Server(tmp_path) as server:
        with tw.DelayQueue(f"{server.address}?client_name=shop"):
            assert "name=shop" in server("CLIENT", "LIST")
        server.process.send_signal(signal.SIGSTOP)
        address = f"{server.address}?socket_timeout=0.1"
        opening = in_thread(tw.DelayQueue, address, timeout=10 * PATIENCE)
        assert "timed out" in str(opening.exception(PATIENCE))


def test_client_certificates_and_whom_to_trust(tmp_path):
    ours, other, port = (
        Authority(tmp_path / "a"),
        Authority(tmp_path / "b"),
        free_port(),
    )
    with Server(tmp_path, "--tls-port", port, *ours.server_settings()):
        by_name, by_ip = f"valkeys://localhost:{port}?", f"rediss://127.0.0.1:{port}?"
        trust, client = f"ssl_ca_certs={ours.certificate}&", ours.client_query()
        for start in [
            f"{by_name}{trust}ssl_cert_reqs=CERT_REQUIRED&",
            f"{by_name}ssl_ca_path={ours.folder}&",
            f"{by_name}ssl_ca_data={quote(ours.certificate.read_text())}&",
            f"{by_ip}{trust}ssl_check_hostname=false&",
            f"{by_ip}ssl_cert_reqs=none&",
        ]:
            assert tw.DelayQueue(start + client).put("a", replace=True)
        for address in [
            by_name + trust,
            by_name + trust + other.client_query(),
            by_ip + trust + client,
            f"{by_name}ssl_cert_reqs=optional&{client}",
            f"{by_ip}ssl_check_hostname=no&ssl_ca_certs={other.certificate}&{client}",
        ]:
            assert "certificate" in refusal(tw.DeniedError, address)


def test_a_tls_cluster_that_announces_ip_addresses(tmp_path):
    authority, ports = Authority(tmp_path / "ca"), [free_port() for _ in range(4)]
    common = (
        "--cluster-enabled",
        "yes",
        "--tls-cluster",
        "yes",
        *authority.server_settings(),
    )
    with (
        Server(
            tmp_path, "--tls-port", ports[0], "--cluster-port", ports[1], *common
        ) as first,
        Server(
            tmp_path, "--tls-port", ports[2], "--cluster-port", ports[3], *common
        ) as second,
    ):
        first("CLUSTER", "ADDSLOTSRANGE", 0, 8000)
        second("CLUSTER", "ADDSLOTSRANGE", 8001, 16383)
        first("CLUSTER", "MEET", "127.0.0.1", *ports[2:])
        assert eventually(
            lambda: all("state:ok" in it("CLUSTER", "INFO") for it in [first, second])
        )
        address = f"rediss+cluster://localhost:{ports[0]}?{authority.client_query()}"
        with tw.DelayQueue(address, ca_file=authority.certificate) as queue:
            assert queue.put_many((number, b"", 0) for number in range(99)) == 99
            assert len(queue.claim(99)) == 99 and second("DBSIZE") != "0"
        second(
            "CONFIG",
            "SET",
            *[
                re.sub("^--", "", str(it))
                for it in authority.server_settings("stranger")
            ],
        )
        assert "certificate" in refusal(
            tw.DeniedError, address, ca_file=authority.certificate
        )


def test_listing_the_queues_needs_scan(tmp_path):
    with Server(tmp_path) as server, tw.DelayQueue(server.address) as queue:
        server("ACL", "SETUSER", "default", "-scan")
        with pytest.raises(tw.DeniedError, match="allow SCAN"):
            queue.queue_names()


def test_a_claim_moves_a_bounded_number_of_lapsed_claims(shared_server, name, clock):
    with tw.DelayQueue(shared_server.address, name, clock=clock) as queue:
        queue.put_many((number, b"", 0) for number in range(1200))
        queue.claim(600, lease=20)
        queue.claim(600, lease=10)
        clock.now += 20
        assert ids(queue.claim(1)) == ["600"] and queue.stats().due == 1199
        assert shared_server("ZCARD", f"tw:{{{name}:0/1}}:unclaimed") == "499"
        assert len(queue.claim(2000)) == 1199
