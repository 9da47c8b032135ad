"""The file."""

import contextlib
import sqlite3
import subprocess
import sys
import threading
import time

import pytest
from queue_support import ids, in_thread
from support import PATIENCE, eventually, output_of, run_python

import libtimewheel as tw


@pytest.fixture
def path(tmp_path):
    return tmp_path / "queue.db"


def sql(path, script):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def filled(path):
    with tw.DelayQueue(path) as queue:
        queue.put_many((str(number), bytes(100), 0) for number in range(1000))
    return path


def crashed_foreign(path):
    script = "PRAGMA journal_mode = WAL; CREATE TABLE theirs (x)"
    output_of(f"""
        import os, sqlite3
        connection = sqlite3.connect({str(path)!r})
        connection.executescript({script!r})
        os._exit(0)
    """)


REFUSED = {
    "text": (
        lambda path: path.write_text("a shopping list\n" * 99),
        "not a libtimewheel queue",
    ),
    "one byte": (lambda path: path.write_text("x"), "not a libtimewheel queue"),
    "database": (
        lambda path: sql(path, "CREATE TABLE messages (x)"),
        "not a libtimewheel queue",
    ),
    "database with a log": (crashed_foreign, "not a libtimewheel queue"),
    "newer": (
        lambda path: sql(filled(path), "PRAGMA user_version = 3"),
        "format 3, newer",
    ),
    "truncated": (
        lambda path: path.write_bytes(filled(path).read_bytes()[:9000]),
        "damaged",
    ),
    "cut in its last page": (
        lambda path: path.write_bytes(filled(path).read_bytes()[:-100]),
        "damaged",
    ),
    "database with no tables": (
        lambda path: sql(path, "CREATE TABLE theirs (x); DROP TABLE theirs"),
        "not a libtimewheel queue",
    ),
    "table dropped": (lambda path: sql(filled(path), "DROP TABLE queues"), "damaged"),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_a_file_that_is_refused_is_left_untouched(path, kind):
    def contents():
        # An empty log is the same as none.
        files = [it for it in path.parent.iterdir() if it.stat().st_size]
        return {
            it.name: it.read_bytes() for it in files if not it.name.endswith("-shm")
        }

    make, cause = REFUSED[kind]
    make(path)
    before = contents()
    with pytest.raises(tw.FormatError, match=cause) as refusal:
        tw.DelayQueue(path)
    assert str(path) in str(refusal.value)
    assert contents() == before


def test_a_lapsed_claim_with_a_damaged_index_entry_does_not_hang_a_claim(path, clock):
    with tw.DelayQueue(path, clock=clock) as queue:
        queue.put_many(
            (str(number), b"", 3600 * (number != 77)) for number in range(1, 99)
        )
        queue.claim(lease=1)
    query = "SELECT rootpage, page_size FROM sqlite_schema, pragma_page_size WHERE name = 'schedule'"
    with contextlib.closing(sqlite3.connect(path)) as connection:
        page, size = connection.execute(query).fetchone()
    contents, index = (
        bytearray(path.read_bytes()),
        slice((page - 1) * size, page * size),
    )
    # An entry ends with its time and its message's number.
    lapses = ((clock.now + 1) * 10**6).to_bytes(8, "big")
    contents[index] = contents[index].replace(
        lapses + bytes([77]), lapses + bytes([78])
    )
    path.write_bytes(contents)
    clock.now += 2
    with tw.DelayQueue(path, clock=clock) as queue:
        assert isinstance(in_thread(queue.claim).exception(PATIENCE), tw.FormatError)


def test_many_can_create_the_file_at_once(path):
    def open_and_put(number):
        with tw.DelayQueue(path) as queue:
            queue.put(str(number))

    for attempt in [in_thread(open_and_put, number) for number in range(12)]:
        attempt.result(PATIENCE)
    assert len(tw.DelayQueue(path)) == 12


@contextlib.contextmanager
def another_process(path, script):
    """Runs the SQL, and keeps its connection open during the block."""
    source = "import sqlite3, sys; c = sqlite3.connect(sys.argv[1]); c.executescript(sys.argv[2]); print(flush=True); sys.stdin.read()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        [sys.executable, "-c", source, path, script], **pipes
    ) as other:
        other.stdout.readline()
        yield


def test_a_file_kept_locked_times_out_and_can_still_be_read(path):
    with tw.DelayQueue(filled(path), timeout=0.1) as queue:
        with another_process(path, "BEGIN IMMEDIATE"):
            with pytest.raises(tw.UnavailableError, match="locked"):
                queue.put("a")
            assert len(queue) == 1000
        assert queue.put("a")


def test_a_writer_that_joins_another_keeps_its_own_timeout(path):
    with tw.DelayQueue(path, timeout=2) as queue:
        with another_process(path, "BEGIN IMMEDIATE"):
            first = in_thread(queue.put, "a")
            time.sleep(1.5)
            second = in_thread(queue.put, "b")
            assert isinstance(first.exception(PATIENCE), tw.UnavailableError)
        assert second.result(PATIENCE) and ids(queue.list()) == ["b"]


def test_many_lapsed_claims_need_no_temporary_file(path, tmp_path):
    folder = tmp_path / "temporary"
    folder.mkdir()
    untouched = folder.stat().st_mtime_ns
    source = f"""
        import libtimewheel as tw
        now = 0
        with tw.DelayQueue({str(path)!r}, clock=lambda: now) as queue:
            queue.put_many((f"{{number:0200}}", b"", 0) for number in range(3000))
            queue.claim(limit=3000, lease=1)
            now = 2
            print(len(queue.claim(limit=3000)))
    """
    assert output_of(source, SQLITE_TMPDIR=str(folder)) == "3000\n"
    assert folder.stat().st_mtime_ns == untouched


def test_consume_repeats_an_ack_that_timed_out(path, caplog):
    stop, lock = threading.Event(), contextlib.ExitStack()
    with tw.DelayQueue(path, timeout=0.05) as queue:
        queue.put("a")
        consuming = in_thread(
            queue.consume,
            lambda _: lock.enter_context(another_process(path, "BEGIN IMMEDIATE")),
            stop=stop,
            lease=3600,
        )
        with lock:
            assert eventually(lambda: "locked" in caplog.text)
        assert eventually(lambda: len(queue) == 0)
        stop.set()
        consuming.result(PATIENCE)


def test_a_migration_shuts_out_a_handle_that_is_open(path):
    with tw.DelayQueue(path) as queue, another_process(path, "PRAGMA user_version = 3"):
        with pytest.raises(tw.FormatError, match="format 3, newer"):
            queue.put("a")


@pytest.mark.parametrize("has_written", [False, True])
def test_no_put_goes_to_a_file_that_was_replaced(path, has_written):
    with tw.DelayQueue(filled(path)) as queue:
        assert not has_written or queue.put("a")
        for file in path.parent.iterdir():
            file.unlink()
        tw.DelayQueue(path, "other").close()
        for call in (lambda: queue.put("b"), queue.claim, queue.stats):
            with pytest.raises(tw.Error, match="deleted, moved or replaced"):
                call()


def test_the_log_is_cut_back_once_a_long_read_ends(path):
    log = path.with_name(f"{path.name}-wal")
    with tw.DelayQueue(path, relaxed_sync=True, timeout=0.05) as queue:
        with another_process(path, "BEGIN; SELECT count(*) FROM messages"):
            queue.put_many((str(number), bytes(16 << 20), 0) for number in range(3))
            assert log.stat().st_size > 48 << 20
        queue.put_many((id, bytes(16 << 20), 0) for id in "abc")
        assert eventually(
            lambda: queue.put("d", replace=True) and log.stat().st_size < 1 << 20
        )


def test_a_full_disk_loses_nothing_and_passes(path):
    result = run_python(f"""
        import itertools, resource, libtimewheel as tw
        queue = tw.DelayQueue({str(path)!r})
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, before[1]))
        try:
            for stored in itertools.count():
                queue.put(str(stored), bytes(30_000))
        except tw.FullError as error:
            print(error)
        assert len(queue) == stored > 5
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
        assert queue.put(str(stored), bytes(30_000))
        queue.close()
        messages = tw.DelayQueue({str(path)!r}).claim(limit=1000)
        assert [(m.id, m.payload) for m in messages] == [(str(n), bytes(30_000)) for n in range(stored + 1)]
    """)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.startswith("the disk is full")


def test_the_file_shrinks_after_a_burst(path):
    with tw.DelayQueue(path, relaxed_sync=True) as queue:
        queue.put_many((str(number), bytes(3000), 0) for number in range(10_000))
        queue.put("next year", delay=365 * 86400)
        assert path.stat().st_size > 30e6
        while queue.ack_many(queue.claim(limit=500)):
            pass
        assert path.stat().st_size < 3e6


@pytest.mark.parametrize("on_limit", ["SIG_IGN", "SIG_DFL"])
def test_a_small_limit_on_file_size_does_not_jam_the_log(path, on_limit):
    # A limit that comes later is found by the failed write, and so needs the signal ignored.
    printed = output_of(f"""
        import resource, signal, libtimewheel as tw
        signal.signal(signal.SIGXFSZ, signal.{on_limit})
        early = tw.DelayQueue({str(path)!r}, relaxed_sync=True)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
        queue = early if {on_limit == "SIG_IGN"} else tw.DelayQueue({str(path)!r}, relaxed_sync=True)
        print(sum(queue.put(str(n)) and queue.ack(queue.claim()[-1]) for n in range(200)))
    """)
    assert printed == "200\n"


@pytest.mark.parametrize(
    "look",
    [
        "c = sqlite3.connect(path); c.execute('SELECT * FROM messages').fetchall(); c.close()",
        "[open(path + end, 'rb').close() for end in ['', '-wal', '-shm']]",
        "tw.DelayQueue(path).close()",
    ],
)
def test_a_look_into_the_file_loses_no_later_put(path, look):
    output_of(f"""
        import os, sqlite3, subprocess, sys, libtimewheel as tw
        path = {str(path)!r}
        queue = tw.DelayQueue(path)
        queue.put("before")
        {look}
        other = f"import libtimewheel as tw; tw.DelayQueue({{path!r}}).close()"
        subprocess.run([sys.executable, "-c", other], check=True)
        assert all(queue.put(str(number)) for number in range(100))
        os._exit(0)
    """)
    assert len(tw.DelayQueue(path)) == 101


def test_another_sqlite_in_the_process_and_the_queue_lock_each_other_out(path):
    with tw.DelayQueue(filled(path), timeout=0.05) as queue:
        with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as other:
            other.execute("BEGIN IMMEDIATE")
            with pytest.raises(tw.UnavailableError, match="locked"):
                queue.put("a")
        assert queue.put("a")


@pytest.mark.parametrize("leave", ["queue.close()", "os.fork() or os._exit(0)"])
def test_another_sqlite_that_outlasts_the_queue_deletes_no_later_put(path, leave):
    output_of(f"""
        import os, sqlite3, subprocess, sys, libtimewheel as tw
        queue, looking = tw.DelayQueue({str(path)!r}), sqlite3.connect({str(path)!r})
        queue.put("before")
        looking.execute("SELECT * FROM messages").fetchall()
        {leave}
        other = "import os, sys, libtimewheel as tw; q = tw.DelayQueue(sys.argv[1]); q.put('after'); os._exit(0)"
        subprocess.run([sys.executable, "-c", other, {str(path)!r}], check=True)
        looking.close()
        os._exit(0)
    """)
    assert ids(tw.DelayQueue(path).list()) == ["before", "after"]
