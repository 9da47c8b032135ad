"""Real signals, at any step of a call."""

import itertools
import signal
import sys
import threading
import time
from functools import partial

import pytest
from support import Gate, nothing, output_of

import libtimewheel as tw

ONCE = tw.Backoff.ladder([])


class Interrupt(BaseException):
    """Unlike `KeyboardInterrupt`, one that gets away fails only its own test."""


def interrupt(*_):
    raise Interrupt


@pytest.fixture(autouse=True)
def ctrl_c_raises():
    previous = signal.signal(signal.SIGINT, interrupt)
    yield
    assert signal.signal(signal.SIGINT, previous) is interrupt


def with_ctrl_c_at(step, action):
    """Whether `action` was interrupted, by a signal at its `step`th call or return."""
    steps = itertools.count()

    def profile(frame, event, _):
        is_ours = frame.f_globals is globals()
        if event in ("call", "c_return") and not is_ours and next(steps) == step:
            signal.raise_signal(signal.SIGINT)

    try:
        sys.setprofile(profile)
        action()
    except Interrupt:
        return True
    finally:
        sys.setprofile(None)
    assert next(steps) <= step, "the interrupt was swallowed"
    return False


def test_ctrl_c_at_any_step_loses_no_timer(make_owner):
    for step in itertools.count():
        owner, runs = make_owner(), []
        for number in range(3):
            owner.call_later(1, runs.append, number, group=number or None)
        was_interrupted = with_ctrl_c_at(step, lambda owner=owner: owner.advance(1))
        owner.advance(1)
        assert (runs, owner.close()) == ([0, 1, 2], [])
        if not was_interrupted:
            break
    assert step > 10


def test_ctrl_c_at_any_step_loses_no_notice():
    for step in itertools.count():
        manual, told = tw.Scheduler(manual_clock=True), []
        purgatory, arrived = tw.Purgatory(manual), []
        future = manual.retry(lambda: "reply", ONCE)
        tw.LeaseKeeper(manual, lambda _: False, 3, told.append).hold("lost")
        purgatory.watch(["a"], 1, None, told.append)
        purgatory.watch(["b"], 3600, arrived.__len__, told.append)
        idle = manual.watch_idle(lambda *_, told=told: told.append("idle"), read=1)
        arrived.append("reply")

        def work(manual=manual, purgatory=purgatory):
            manual.advance(1 - manual.now)
            purgatory.check("b")

        was_interrupted = with_ctrl_c_at(step, work)
        work()
        idle.close()
        assert sorted(told, key=str) == [False, True, "idle", "lost"], step
        assert (future.result(0), manual.join(0)) == ("reply", True)
        if not was_interrupted:
            break
    assert step > 100


@pytest.mark.parametrize("wait", [time.sleep, lambda seconds: time.sleep(seconds)])
def test_ctrl_c_interrupts_a_callback_that_blocks(owner, jump, wait):
    owner.call_later(1, wait, 3600)
    main = threading.get_ident()
    threading.Timer(0.1, signal.pthread_kill, [main, signal.SIGINT]).start()
    with pytest.raises(Interrupt):
        jump(1)
    assert len(owner) == 0


def test_a_handler_that_a_callback_sets_stays(owner, jump):
    owner.call_later(1, signal.signal, signal.SIGINT, signal.SIG_IGN)
    jump(1)
    assert signal.signal(signal.SIGINT, interrupt) is signal.SIG_IGN


def test_a_handler_of_native_code_stays():
    source = """
        import faulthandler, signal, sys, libtimewheel as tw
        signal.signal(signal.SIGINT, signal.default_int_handler)
        faulthandler.register(signal.SIGINT, sys.stdout)
        tw.Wheel().advance(1)
        signal.raise_signal(signal.SIGINT)
    """
    assert "most recent call first" in output_of(source)


@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGALRM"])
@pytest.mark.parametrize("kind", ["Wheel()", "Scheduler(manual_clock=True)"])
def test_a_hail_of_signals_loses_no_timer(kind, signal_name):
    source = f"""
        import os, signal, sys, threading, time, libtimewheel as tw
        owner, ran, count, is_armed, hits = tw.{kind}, set(), 50_000, False, 0
        for number in range(count):
            owner.call_later(1, ran.add, number)
        def handler(*_):
            global is_armed
            if is_armed:
                is_armed = False
                raise KeyboardInterrupt
        def hail():
            while True:
                time.sleep(0.0001)
                os.kill(os.getpid(), signal.{signal_name})
        signal.signal(signal.{signal_name}, handler)
        sys.setswitchinterval(1e-4)
        threading.Thread(target=hail, daemon=True).start()
        while len(owner):
            try:
                is_armed = True
                owner.advance(1)
                is_armed = False
            except KeyboardInterrupt:
                hits += 1
        print(count - len(ran), hits > 0, flush=True)
        os._exit(0)
    """
    assert output_of(source) == "0 True\n"


def test_ctrl_c_at_any_step_of_a_loops_pass_loses_no_timer():
    source = """
        import asyncio, itertools, signal, sys, libtimewheel as tw
        signal.signal(signal.SIGINT, signal.default_int_handler)
        async def note(runs):
            runs.append("coroutine")
        async def start(runs):
            timers = tw.AsyncScheduler()
            timers.call_later(0, runs.append, "plain")
            timers.call_later(0, note, runs)
            tw.Purgatory(timers).watch(["a"], 0, None, runs.append)
            sys.setprofile(profile)
            return timers
        def profile(frame, event, _):
            while frame and frame.f_code.co_name != "firing":
                frame = frame.f_back
            if frame and event in ("call", "c_return") and next(steps) == step:
                signal.raise_signal(signal.SIGINT)
        async def finish(task):
            async with await task as timers:
                await timers.join()
        loop = asyncio.new_event_loop()
        for step in itertools.count():
            runs, steps = [], itertools.count()
            task = loop.create_task(finish(loop.create_task(start(runs))))
            try:
                loop.run_until_complete(task)
                break
            except KeyboardInterrupt:
                sys.setprofile(None)
                loop.run_until_complete(task)
            assert sorted(runs, key=str) == [True, "coroutine", "plain"], (step, runs)
        sys.setprofile(None)
        loop.close()
        print(step > 30)
    """
    assert output_of(source) == "True\n"


def test_a_subinterpreter_has_no_signals_to_hold():
    source = """
        import _testcapi, signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        _testcapi.run_in_subinterp(
            "import libtimewheel as tw; wheel = tw.Wheel(); wheel.call_later(1, int);"
            "print(wheel.advance(1), flush=True)"
        )
    """
    assert output_of(source) == "1\n"


def test_ctrl_c_at_any_step_of_a_close_loses_no_notice(on_loop, errors):
    def close(scheduler):
        scheduler.close()
        if errors:
            raise errors.pop()  # From `done`, it goes to the loop's handler.

    def check(make):
        for step in itertools.count():
            scheduler, told = make(), []
            tw.Purgatory(scheduler).watch(["a"], 3600, None, told.append)
            future = scheduler.retry(int, tw.Backoff.fixed(3600), attempted=True)
            was_interrupted = with_ctrl_c_at(step, partial(close, scheduler))
            scheduler.close()
            assert (told, future.cancelled()) == ([True], True), step
            if not was_interrupted:
                return step

    assert check(lambda: tw.Scheduler(manual_clock=True)) > 30

    @on_loop
    async def _(_):
        assert check(tw.AsyncScheduler) > 30


@pytest.mark.parametrize("awaited", ["callback", "ready"])
def test_ctrl_c_ends_the_wait_of_a_close(awaited):
    gate, main = Gate(), threading.get_ident()
    with tw.Scheduler() as scheduler:
        if awaited == "callback":
            scheduler.call_later(0, gate)
        else:
            watch = tw.Purgatory(scheduler).watch
            scheduler.call_later(0, watch, ["a"], 3600, gate, nothing)
        gate.entered.wait()
        threading.Timer(0.05, signal.pthread_kill, [main, signal.SIGINT]).start()
        with pytest.raises(Interrupt):
            scheduler.close()
        assert not gate.has_left
        gate.opened.set()


@pytest.mark.parametrize("end", [lambda it: it.advance(1), tw.Scheduler.close])
def test_ctrl_c_interrupts_a_callback_of_a_retrys_future(manual, end):
    future, steps = manual.retry(int, ONCE), []

    def interrupted(_):
        signal.raise_signal(signal.SIGINT)
        steps.append("went on")

    future.add_done_callback(interrupted)
    future.add_done_callback(steps.append)
    with pytest.raises(Interrupt):
        end(manual)
    assert steps == [future] and manual.join(0)
