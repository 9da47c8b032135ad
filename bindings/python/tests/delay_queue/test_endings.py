"""Consumers whose process dies, is stopped, or runs out of memory, and whose server fails."""

import contextlib
import os
import signal
import subprocess
import sys
import textwrap
import threading
import time

import pytest
from native_programs import build, run
from queue_support import counts, in_thread
from servers import Server
from support import PATIENCE, ROOT, eventually, output_of, run_python

import libtimewheel as tw

ENVIRONMENT = {**os.environ, "PYTHONPATH": str(ROOT / "bindings/python")}
START = """
import asyncio, os, signal, sys, threading, time
import libtimewheel as tw
signal.signal(signal.SIGINT, signal.default_int_handler)
place = {!r}, {!r}
"""
CONSUME = {
    "blocking": """
def handler(message):
    {}
tw.DelayQueue(*place).consume(handler, tw.Backoff.ladder([]), lease=0.03)
""",
    "async": """
async def handler(message):
    {}
asyncio.run(tw.AsyncDelayQueue(*place).consume(handler, tw.Backoff.ladder([]), lease=0.03))
""",
}
DEATHS = {
    "os._exit(1)": "never reported",
    "os.kill(os.getpid(), signal.SIGKILL)": "never reported",
    "sys.exit(1)": "SystemExit: 1",
}


def program(address, name, source):
    return START.format(address, name) + textwrap.dedent(source)


@pytest.mark.parametrize(
    ("kind", "death"),
    [*(("blocking", death) for death in DEATHS), ("async", "sys.exit(1)")],
)
def test_a_message_that_ends_its_process_becomes_a_dead_letter(
    address, name, opener, caplog, kind, death
):
    queue, stop, handled = opener(), threading.Event(), []
    queue.put("fatal")
    ended = run_python(program(address, name, CONSUME[kind].format(death)))
    assert ended.returncode != 0
    consuming = in_thread(queue.consume, handled.append, tw.Backoff.ladder([]), stop)
    assert eventually(lambda: "is a dead letter" in caplog.text + ended.stderr)
    stop.set()
    consuming.result(PATIENCE)
    [dead] = queue.dead_letters()
    assert (dead.attempt, handled) == (1, []) and DEATHS[death] in dead.error


@pytest.mark.parametrize("address", ["sqlite"], indirect=True)
def test_an_exit_with_status_0_counts_too(address, name, opener):
    opener().put("fatal")
    run_python(program(address, name, CONSUME["blocking"].format("sys.exit()")))
    assert [message.error for message in opener().dead_letters()] == ["SystemExit"]


@pytest.mark.parametrize("kind", CONSUME)
@pytest.mark.parametrize(
    ("address", "on_signal"),
    [
        *((it, "lambda *_: sys.exit(0)") for it in ("sqlite", "server", "cluster")),
        ("sqlite", "lambda number, frame: sys.exit(128 + number)"),
        ("sqlite", "signal.default_int_handler"),
    ],
    indirect=["address"],
)
def test_a_signal_uses_no_attempt(address, name, opener, kind, on_signal):
    queue = opener()
    queue.put("a")
    source = f"signal.signal(signal.SIGTERM, {on_signal})" + CONSUME[kind].format(
        "print('began'), signal.raise_signal(signal.SIGTERM)"
    )
    assert run_python(program(address, name, source)).stdout == "began\n"
    assert counts(queue) == (0, 1, 0, 0)
    assert [(m.attempt, m.error) for m in queue.claim()] == [(1, None)]


def test_an_exit_is_clean_while_daemon_threads_log(tmp_path):
    source = """
        import logging
        logging.disable()
        queue, busy = tw.DelayQueue(*place, relaxed_sync=True), threading.Event()
        queue.put_many((number, b"", 0) for number in range(5000))

        def handler(_):
            busy.set()
            raise tw.GiveUp

        for _ in range(4):
            threading.Thread(target=queue.consume, args=[handler], daemon=True).start()
        print(busy.wait())
    """
    assert output_of(program(str(tmp_path / "q.db"), "name", source)) == "True\n"


def test_a_consumer_goes_on_after_the_main_thread(tmp_path):
    source = """
        def work():
            threading.main_thread().join()
            with tw.DelayQueue(*place) as queue:
                queue.put("a", delay=0.01)
                queue.consume(lambda message: (print(message.id), queue.close()))

        threading.Thread(target=work).start()
    """
    assert output_of(program(str(tmp_path / "q.db"), "name", source)) == "a\n"


@pytest.fixture(scope="module")
def native(tmp_path_factory):
    source = ROOT / "c_tests/queue_hard_times.cpp"
    return build(source, tmp_path_factory.mktemp("native"))


def test_payloads_that_do_not_fit_are_an_error_and_stay_due(
    address, name, opener, native
):
    queue = opener(relaxed_sync=True)
    queue.put_many((number, bytes(16 << 20), 0) for number in range(4))
    # With 40 MB, four do not fit in the library. With 100 they do, but their copies do not.
    source = """
        import resource
        queue = tw.DelayQueue(*place)
        queue.stats()
        threading.stack_size(1 << 20)
        for spare, take in (40, queue.claim), (100, queue.claim), (28, lambda: queue.consume(id)):
            size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (size + spare * 10**6, -1))
            try:
                take()
            except MemoryError as error:
                print(queue.stats().due, "library" if str(error) else "copy")
    """
    try:
        # Or a payload could hide from the limit, in address space that the allocator has kept.
        allocator = {"MALLOC_ARENA_MAX": "1", "MALLOC_MMAP_THRESHOLD_": "1000000"}
        printed = output_of(program(address, name, source), **allocator)
        assert printed.startswith("4 library\n4 copy\n4 ")
        assert run(native, address, name, "memory") == "passed\n"
        assert [message.attempt for message in queue.list()] == [0] * 4
    finally:
        for number in range(4):
            queue.cancel(number)


def test_consume_outlasts_a_failed_snapshot(tmp_path, caplog):
    stop = threading.Event()
    with Server(tmp_path, "--save", "3600 1") as server:
        with tw.DelayQueue(server.address) as queue:
            queue.put("a")
            (server.folder / "dump.rdb").mkdir()
            server("BGSAVE")
            assert eventually(lambda: "bgsave_status:err" in server("INFO"))
            consuming = in_thread(queue.consume, lambda _: stop.set(), stop=stop)
            assert eventually(lambda: "goes on after an error" in caplog.text)
            (server.folder / "dump.rdb").rmdir()
            server("BGSAVE")
            consuming.result(PATIENCE)
            assert len(queue) == 0


IDLE = """
    queue, stop = tw.DelayQueue(*place, timeout=3600), threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: {})
    try:
        queue.consume(print, stop=stop)
    except KeyboardInterrupt:
        pass
"""
STOPS = {
    "stop": IDLE.format("stop.set()"),
    "ctrl-c": IDLE.format("signal.raise_signal(signal.SIGINT)"),
    "close": IDLE.format("queue.close()"),
    "gevent": "\n    import gevent.monkey; gevent.monkey.patch_all()"
    + IDLE.format("stop.set()")
    + "    queue.close()",
    "cancel": """
    async def main():
        queue = tw.AsyncDelayQueue(*place, timeout=3600)
        consuming = asyncio.create_task(queue.consume(print))
        consuming.get_loop().add_signal_handler(signal.SIGTERM, consuming.cancel)
        await asyncio.wait([consuming])
    asyncio.run(main())
    """,
}


@pytest.mark.parametrize(
    "fault", [signal.SIGKILL, signal.SIGSTOP], ids=["dead", "mute"]
)
def test_an_idle_consume_stops_while_its_server_is_down(tmp_path, native, fault):
    with Server(tmp_path) as server, contextlib.ExitStack() as stack:
        workers = {}
        for how in [*STOPS, "tw_queue_consumer_stop", "tw_queue_stop"]:
            command = [native, server.address, how, how]
            if how in STOPS:
                source = program(server.address, how, STOPS[how])
                command = [sys.executable, "-c", source]
            worker = subprocess.Popen(command, env=ENVIRONMENT)
            workers[how] = stack.enter_context(worker)
            stack.callback(worker.kill)
        # A consumer listens once it has found nothing due.
        assert eventually(
            lambda: len(server("PUBSUB", "CHANNELS").split()) == len(workers)
        )
        server.process.send_signal(fault)
        # Long enough for each to have asked the server again.
        time.sleep(1.2)
        for worker in workers.values():
            assert worker.poll() is None
            worker.terminate()
        ends = {how: worker.wait(PATIENCE) for how, worker in workers.items()}
        assert ends == dict.fromkeys(workers, 0)
