"""A test that takes `address`, `opener` or `queue` runs on every store."""

import contextlib
import uuid

import pytest
from queue_support import Clock
from servers import Cluster, Server

import libtimewheel as tw


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture(scope="session")
def shared_cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture(params=["sqlite", "server", "cluster"])
def address(request, tmp_path):
    if request.param == "sqlite":
        return str(tmp_path / "queue.db")
    return request.getfixturevalue(f"shared_{request.param}").address


@pytest.fixture
def name():
    return uuid.uuid4().hex


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def opener(address, name):
    """Opens another handle on the test's queue, in real time unless given a clock."""
    with contextlib.ExitStack() as stack:
        yield lambda suffix="", **options: stack.enter_context(
            tw.DelayQueue(address, name + suffix, **options)
        )


@pytest.fixture
def queue(opener, clock):
    return opener(clock=clock)
