"""Which file an address means, and those that mean none."""

import pytest
from queue_support import ids

import libtimewheel as tw


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    for name in ["home", "here"]:
        (tmp_path / name).mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path / "here")


def files_in(folder):
    files = [it for it in folder.rglob("*") if it.is_file()]
    return [
        str(it.relative_to(folder))
        for it in files
        if not it.name.endswith(("-wal", "-shm"))
    ]


@pytest.mark.parametrize(
    ("address", "file"),
    [
        ("sqlite:///q.db", "here/q.db"),
        ("SQLite+pysqlite:///q.db", "here/q.db"),
        ("sqlite:///{}/q.db", "q.db"),
        ("sqlite:///~/q.db", "home/q.db"),
        ("~/q.db", "home/q.db"),
        ("~q.db", "here/~q.db"),
        ("mes commandes payées.db", "here/mes commandes payées.db"),
        ("backup 12:30.db", "here/backup 12:30.db"),
        ("./localhost:6379", "here/localhost:6379"),
        ("./file:x?mode=memory", "here/file:x?mode=memory"),
        ("\udcff", "here/\udcff"),
    ],
)
def test_the_file_that_is_meant(tmp_path, monkeypatch, address, file):
    with tw.DelayQueue(address.format(tmp_path)) as queue:
        monkeypatch.chdir("/")
        queue.put("a")
    assert files_in(tmp_path) == [file]
    assert ids(tw.DelayQueue(tmp_path / file).claim()) == ["a"]


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("localhost:6379", "put redis:// before it"),
        ("Localhost", "put redis:// before it"),
        ("127.0.0.1", "put redis:// before it"),
        ("127.0.0.1:6379/2", "put redis:// before it"),
        ("[::1]:6379 ", "put redis:// before it"),
        ("shop:s3cret@localhost", "put redis:// before it"),
        ("localhost:7000,localhost:7001", "put redis:// before it"),
        ("sqlite:q.db", "looks like a URL"),
        ("sqlite:/q.db", "looks like a URL"),
        ("file:q.db", "looks like a URL"),
        ("redis:localhost", "looks like a URL"),
        ("sqlite://q.db", "not sqlite:///relative/path"),
        ("sqlite:///q.db?mode=ro", "no query"),
        ("file:///q.db", "neither a path"),
        ("postgres://localhost/db", "neither a path"),
        ('"redis://:s3cret@localhost"', "neither a path"),
        ("$REDIS_URL", "not expanded"),
        (":memory:", "needs a file"),
        ("sqlite:///:memory:", "needs a file"),
        ("missing/queue.db", "folder does not exist: .*missing$"),
        (".", "not a regular file"),
        ("new/", "a folder's"),
        ("", "no path"),
        ("a\0b", "NUL"),
        ("n" * 250, "too long"),
    ],
)
def test_an_address_that_means_no_file(tmp_path, address, cause):
    with pytest.raises(ValueError, match=cause) as refusal:
        tw.DelayQueue(address)
    assert "s3cret" not in str(refusal.value) and files_in(tmp_path) == []


def test_the_longest_path(tmp_path):
    folder = tmp_path.resolve() / ("a" * 150) / ("b" * 150)
    folder.mkdir(parents=True)
    longest = folder / ("c" * (503 - len(str(folder))))
    assert tw.DelayQueue(longest).put("a")
    with pytest.raises(ValueError, match="too long for SQLite"):
        tw.DelayQueue(f"{longest}c")
