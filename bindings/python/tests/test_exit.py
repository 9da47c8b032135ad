"""Exit lets a running callback finish, as it does a `threading.Timer`."""

import pytest
from support import output_of

WRITER = """
    import atexit, concurrent.futures, multiprocessing, sys, threading, time
    import libtimewheel as tw
    began = threading.Event()
    def write(scheduler):
        print("(", end="", flush=True)
        began.set()
        time.sleep(0.1)
        scheduler.call_later(3600, print, "abandoned")
        print(")", end="", flush=True)
    def once(**options):
        scheduler = tw.Scheduler(**options)
        scheduler.call_later(0, write, scheduler)
        began.wait()
    def for_ever(**options):
        scheduler = tw.Scheduler(**options)
        for _ in range(2):
            scheduler.call_every(0.001, write, scheduler, cadence=tw.Cadence.CATCH_UP)
        began.wait()
    def late():
        threading.Thread(target=lambda: (threading.main_thread().join(), once())).start()
    class Daemons(concurrent.futures.Executor):
        def submit(self, fn, *args):
            future = concurrent.futures.Future()
            future.set_running_or_notify_cancel()
            threading.Thread(target=lambda: future.set_result(fn(*args)), daemon=True).start()
            return future
    def on_daemons():
        for_ever(executor=Daemons())
"""


def assert_whole(program):
    output = output_of(f"{WRITER}    {program}")
    assert output.count("(") == output.count(")") == len(output) / 2 > 0


@pytest.mark.parametrize("start", ["once", "late", "for_ever", "on_daemons"])
class TestARunIsWholeAndMaySetTimers:
    def test_in_the_main_process(self, start):
        assert_whole(f"{start}()")

    def test_in_a_child_of_multiprocessing(self, start):
        assert_whole(
            f"multiprocessing.get_context('fork').Process(target={start}).start()"
        )


@pytest.mark.parametrize("start", ["once", "late"])
def test_atexit_functions_come_after_the_run(start):
    program = f"atexit.register(print, 'atexit'); {start}()"
    assert output_of(f"{WRITER}    {program}") == "()atexit\n"


def test_an_atexit_function_may_use_a_scheduler():
    source = """
        import atexit, libtimewheel as tw
        scheduler = tw.Scheduler()
        atexit.register(lambda: print(scheduler.retry(int, tw.Backoff.fixed(1)).result()))
    """
    assert output_of(source) == "0\n"


def test_a_run_that_an_atexit_function_starts_is_whole():
    assert_whole(
        "atexit.register(lambda s: (s.call_later(0, write, s), began.wait()), tw.Scheduler())"
    )
