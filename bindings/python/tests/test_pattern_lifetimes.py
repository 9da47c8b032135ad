"""What the four patterns share: refusals, room, closing, memory, fork and exit."""

import gc
import weakref
from concurrent.futures import Future

import pytest
from support import Payload, nothing, output_of

import libtimewheel as tw

FOREVER = tw.Backoff.fixed(1)

# Each starts a pattern that calls `hook` within 10 seconds, and returns what ends it.
STARTERS = {
    "retry": lambda s, hook: s.retry(hook, FOREVER).cancel,
    "idle": lambda s, hook: s.watch_idle(hook, read=1, write=2, both=3).close,
    "lease": lambda s, hook: tw.LeaseKeeper(s, hook).hold("a").release,
    "operation": lambda s, hook: tw.Purgatory(s).watch(["a"], 5, bool, hook).cancel,
}


@pytest.fixture(params=STARTERS)
def start(request):
    return STARTERS[request.param]


async def coroutine_function(*_):
    pass


@pytest.mark.parametrize("hook", [None, 5, coroutine_function])
def test_a_hook_must_be_a_plain_function(manual, start, hook):
    with pytest.raises(TypeError):
        start(manual, hook)
    assert manual.join(0)


@pytest.mark.parametrize(
    ("call", "error", "reason"),
    [
        (lambda s: s.retry(int, 5), TypeError, "backoff"),
        (lambda s: s.retry(int, FOREVER, attempt_timeout=0), ValueError, "timeout"),
        (lambda s: tw.Retrier(s, max_in_flight=0), ValueError, "max_in_flight"),
        (lambda s: s.watch_idle(nothing), ValueError, "none of"),
        (lambda s: s.watch_idle(nothing, read=-1), ValueError, "read"),
        (lambda s: s.watch_idle(nothing, both="1"), TypeError, "both"),
        (lambda s: tw.LeaseKeeper(s, nothing, ttl=0), ValueError, "ttl"),
        (lambda s: tw.LeaseKeeper(s, nothing).hold(1), TypeError, "key"),
        (lambda s: tw.LeaseKeeper(s, nothing).hold("a" * 65_537), ValueError, "key"),
        (lambda s: tw.Purgatory(tw.Wheel()), TypeError, "scheduler"),
        (lambda s: tw.Purgatory(s).watch([], 1, bool, nothing), ValueError, "key"),
        (lambda s: tw.Purgatory(s).watch("ab", 1, bool, nothing), TypeError, "keys"),
        (lambda s: tw.Purgatory(s).check(1.5), TypeError, "key"),
    ],
)
def test_a_bad_argument_is_refused_with_the_reason(manual, call, error, reason):
    with pytest.raises(error, match=reason):
        call(manual)
    assert (len(manual), manual.join(0)) == (0, True)


def test_a_pattern_takes_one_timer_and_gives_it_back(start):
    with tw.Scheduler(manual_clock=True, max_pending=1) as manual:
        end = start(manual, lambda *_: Future())
        with pytest.raises(tw.FullError):
            start(manual, nothing)
        manual.advance(4)
        end()
        assert manual.join(0)
        assert manual.call_later(1, nothing).active


def test_a_hook_cannot_take_its_patterns_room():
    def attempt():
        manual.call_later(100, nothing)

    with tw.Scheduler(manual_clock=True, max_pending=1) as manual:
        future = manual.retry(attempt, tw.Backoff.fixed(1, retries=2))
        manual.advance(5)
        assert isinstance(future.exception(0), tw.FullError)


def test_a_hook_may_close_the_scheduler_which_then_refuses_patterns(manual, start):
    returned = []
    start(manual, lambda *_: returned.append(manual.close()))
    manual.advance(100)
    assert (returned, manual.join(0)) == ([[]], True)
    with pytest.raises(tw.ClosedError):
        start(manual, nothing)


def test_closing_tells_every_owner_once(scheduler):
    told = []
    future = scheduler.retry(Future, FOREVER)
    future.add_done_callback(lambda _: told.append("retry"))
    scheduler.watch_idle(nothing, read=3600)
    lease = tw.LeaseKeeper(scheduler, nothing, 3600, told.append).hold("lease")
    tw.Purgatory(scheduler).watch(["a"], 3600, bool, told.append)
    assert scheduler.close() == scheduler.close() == []
    assert sorted(told, key=str) == [True, "lease", "retry"]
    assert future.cancelled() and lease.lost and scheduler.join(0)


def test_a_dropped_pattern_goes_on(manual, start):
    calls = []
    start(manual, lambda *_: calls.append(manual.now))
    gc.collect()
    manual.advance(10)
    assert calls


def test_an_ended_pattern_frees_its_hook(manual, start):
    payload = Payload()
    watcher = weakref.ref(payload)
    start(manual, lambda *_, payload=payload: None)()
    del payload
    gc.collect()
    assert watcher() is None


def test_a_finished_future_keeps_neither_its_function_nor_its_scheduler():
    manual, payload = tw.Scheduler(manual_clock=True), Payload()
    watchers = weakref.ref(manual), weakref.ref(payload)
    future = manual.retry(payload.__sizeof__, FOREVER)
    manual.advance(0)
    del manual, payload
    assert future.done() and [watcher() for watcher in watchers] == [None, None]


START_ALL = """
        import gc, os, sys, threading, time, libtimewheel as tw
        def start_all(s):
            keeper, purgatory = tw.LeaseKeeper(s, bool, 0.003), tw.Purgatory(s)
            lease = keeper.hold("a")
            purgatory.watch(["a"], 3600, bool, bool)
            future = s.retry(lambda: 1 / 0, tw.Backoff.fixed(0.001))
            return keeper, purgatory, future, s.watch_idle(slice, read=0.001), lease
"""


def test_dropped_schedulers_leave_no_thread_or_descriptor():
    source = """
        def census():
            gc.collect()
            return threading.active_count(), len(os.listdir("/proc/self/fd"))
        def use():
            keeper, purgatory, future, idle, lease = start_all(tw.Scheduler())
            lease.release(), purgatory.cancel_key("a"), future.cancel(), idle.close()
        before = census()
        for _ in range(20):
            use()
        while census() != before:
            time.sleep(0.001)
        print("clean")
    """
    assert output_of(START_ALL + source) == "clean\n"


@pytest.mark.parametrize(
    "program",
    [
        "start_all(tw.Scheduler())",
        "kept = start_all(tw.Scheduler(manual_clock=True))",
        "threading.Thread(target=check_forever, daemon=True).start()",
        "kept = asyncio.run(main())",
        "kept = uvloop.run(main())",
    ],
)
def test_exit_with_live_patterns_is_clean(program):
    source = f"""
        import asyncio, uvloop
        def check_forever():
            purgatory = start_all(tw.Scheduler())[1]
            while True:
                purgatory.check("a")
        async def main():
            patterns = start_all(tw.AsyncScheduler())
            await asyncio.sleep(0.003)
            return patterns
        for _ in range(8):
            if os.fork() == 0:
                {program}
                time.sleep(0.004)
                sys.exit()
            print(os.wait()[1], flush=True)
    """
    assert output_of(START_ALL + source) == "0\n" * 8


def test_inherited_patterns_name_fork_and_leave_the_parent_alone():
    source = """
        scheduler = tw.Scheduler()
        keeper, purgatory, future, idle, lease = start_all(scheduler)
        if os.fork() == 0:
            for call in (
                lambda: keeper.hold("b"), lease.release, lambda: purgatory.check("a"),
                lambda: purgatory.watch(["a"], 1, bool, bool),
                lambda: scheduler.retry(int, tw.Backoff.fixed(1)),
                lambda: scheduler.watch_idle(slice, read=1),
            ):
                try:
                    call()
                except tw.ForkedError as error:
                    print("fork" in str(error))
            idle.read(), idle.close(), future.cancel()
            sys.exit(tw.Scheduler().retry(int, tw.Backoff.fixed(1)).result())
        print(os.wait()[1], len(purgatory), future.done())
    """
    output = output_of(START_ALL + source, PYTHONWARNINGS="ignore::DeprecationWarning")
    assert output == "True\n" * 6 + "0 1 False\n"


# These are programs of their own, because a failure is a deadlock.
IN_READY = """
        import asyncio, threading, time, libtimewheel as tw
        told = []
        def enter_ready(s, then):
            purgatory, entered = tw.Purgatory(s), threading.Event()
            def ready():
                entered.set()
                then()
            watch = lambda: purgatory.watch(["a"], 3600, ready, told.append)
            thread = threading.Thread(target=watch, daemon=True)
            thread.start()
            entered.wait()
            return thread
        def await_close(s):
            try:
                while True:
                    s.call_later(3600, int).cancel()
                    time.sleep(0.001)
            except tw.ClosedError:
                pass
"""


@pytest.mark.parametrize("action", ["s.now", "s.close()"])
@pytest.mark.parametrize(
    "close",
    [
        "s.close()",
        "s.call_later(0, s.close); thread.join()",
        "tw.Purgatory(s).watch(['b'], 3600, lambda: s.close(), int)",
    ],
    ids=["outside", "callback", "ready"],
)
def test_ready_may_use_a_scheduler_that_another_thread_is_closing(close, action):
    source = f"""
        s = tw.Scheduler()
        future = s.retry(int, tw.Backoff.fixed(3600), attempted=True)
        thread = enter_ready(s, lambda: (await_close(s), {action}))
        {close}
        s.close(), thread.join()
        print(told, future.cancelled(), s.join(0))
    """
    assert output_of(IN_READY + source) == "[True] True True\n"


def test_ready_may_use_a_scheduler_that_its_loop_is_closing():
    source = """
        async def main():
            async with tw.AsyncScheduler() as s:
                thread = enter_ready(s, lambda: await_close(s))
            thread.join()
            await s.join()
        asyncio.run(main())
        print(told)
    """
    assert output_of(IN_READY + source) == "[True]\n"


def test_a_retrier_refuses_while_close_waits_for_a_ready():
    source = """
        def retry_late():
            await_close(s)
            try:
                retrier.retry(int, tw.Backoff.fixed(1))
            except tw.ClosedError:
                print("refused")
        s = tw.Scheduler()
        retrier = tw.Retrier(s)
        enter_ready(s, retry_late)
        s.close()
    """
    assert output_of(IN_READY + source) == "refused\n" * 2


def test_exit_waits_for_a_ready():
    source = """
        s = tw.Scheduler(manual_clock=True)
        main = threading.main_thread()
        enter_ready(s, lambda: (main.join(), time.sleep(0.05), print("answered")))
    """
    assert output_of(IN_READY + source).startswith("answered\n")


def test_join_from_ready_is_refused(scheduler, errors):
    tw.Purgatory(scheduler).watch(["a"], 3600, lambda: scheduler.join(0), nothing)
    assert ["join" in str(errors.pop()) for _ in range(2)] == [True, True]


def test_the_timer_thread_frees_a_scheduler_that_a_ready_has_closed():
    source = """
        for _ in range(40):
            s = tw.Scheduler()
            time.sleep(0.001)
            tw.Purgatory(s).watch(["a"], 3600, lambda: (s.close(), time.sleep(0.002)), told.append)
        print(len(told))
    """
    assert output_of(IN_READY + source) == "40\n"
