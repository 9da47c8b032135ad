"""Under gevent's and eventlet's patches, whether they come before the import or after it."""

import textwrap

import pytest
from support import output_of

PATCHES = {
    "gevent": "import gevent.monkey; gevent.monkey.patch_all(%s)",
    "eventlet": "import eventlet; eventlet.monkey_patch(%s)",
}
IMPORT = "import libtimewheel as tw"


def lines_of(*parts, **options):
    source = "\n".join(map(textwrap.dedent, parts))
    return output_of(source, PYTHONWARNINGS="ignore", **options).splitlines()


@pytest.fixture(params=PATCHES)
def patch(request):
    return PATCHES[request.param]


@pytest.fixture(params=["patch first", "import first"])
def start(request, patch):
    steps = [patch % "", IMPORT]
    return "\n".join(steps if request.param == "patch first" else steps[::-1])


def test_only_what_needs_a_thread_is_refused(start, tmp_path):
    lines = lines_of(
        start,
        """
        import asyncio
        for make in tw.Scheduler, lambda: tw.AsyncDelayQueue("queue.db"):
            try:
                make()
            except tw.Error as error:
                print("gevent or eventlet" in str(error))
        wheel, manual = tw.Wheel(), tw.Scheduler(manual_clock=True)
        wheel.call_later(1, print, "wheel")
        manual.call_later(1, print, "manual")
        wheel.advance(1), manual.advance(1)

        async def main():
            async with tw.AsyncScheduler() as timers:
                await timers.sleep(0.001)
                print("async")

        asyncio.run(main())
        """,
        cwd=tmp_path,
    )
    assert lines == ["True", "True", "wheel", "manual", "async"]


def test_a_scheduler_works_while_threads_are_real(patch):
    program = """
        with tw.Scheduler() as scheduler:
            scheduler.call_later(0.001, print, "ran")
            scheduler.join()
    """
    assert lines_of(patch % "thread=False", IMPORT, program) == ["ran"]


def test_a_scheduler_from_before_the_patch_goes_on(patch):
    program = """
        scheduler.call_later(0.01, print, "ran")
        scheduler.join()
        # gevent prints an error at the end of any thread that is older than its patch.
        sys.stdout.flush(), os._exit(0)
    """
    made = "import os, sys; scheduler = tw.Scheduler()"
    assert lines_of(IMPORT, made, patch % "", program) == ["ran"]


def test_a_queue_lets_other_greenlets_run_while_it_waits(start, tmp_path):
    program = """
        import threading, time
        queue, stop = tw.DelayQueue("queue.db"), threading.Event()

        def put():
            for id in "ab":
                time.sleep(0.02)
                queue.put(id)

        threading.Thread(target=put).start()
        print(queue.claim(1, wait=None)[0].id)
        queue.consume(lambda message: (print(message.id), stop.set()), stop=stop)
        try:
            queue.claim(lease=0)
        except ValueError as error:
            print("lease" in str(error))
    """
    assert lines_of(start, program, cwd=tmp_path) == ["a", "b", "True"]


def test_an_async_queue_is_refused_where_its_threads_would_share_a_green_queue(
    tmp_path,
):
    program = """
        try:
            tw.AsyncDelayQueue("queue.db")
        except tw.Error as error:
            print("gevent" in str(error))
    """
    patch = PATCHES["gevent"] % "thread=False"
    assert lines_of(patch, IMPORT, program, cwd=tmp_path) == ["True"]
