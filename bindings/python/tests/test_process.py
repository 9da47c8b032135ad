"""Exit, fork and signals, each in an interpreter of its own."""

import pytest
from support import output_of, run_python


def test_exit_without_close_is_clean_a_hundred_times():
    # Forked before any scheduler exists, to pay for the imports once.
    source = """
        import os, sys, threading, libtimewheel as tw
        for _ in range(100):
            if os.fork() == 0:
                ran = threading.Event()
                tw.Scheduler().call_every(0.001, ran.set)
                sys.exit(not ran.wait())
            print(os.wait()[1], flush=True)
    """
    assert output_of(source) == "0\n" * 100


@pytest.mark.parametrize("pool", ["ThreadPoolExecutor", "ProcessPoolExecutor"])
def test_exit_with_a_busy_executor_is_clean(pool):
    source = f"""
        import concurrent.futures, time, libtimewheel as tw
        pool = concurrent.futures.{pool}(2)
        pool.submit(int).result()
        scheduler = tw.Scheduler(executor=pool)
        scheduler.call_every(0.001, int)
        scheduler.call_later(0, time.sleep, 0.2)
        scheduler.call_later(3600, print, "abandoned")
        time.sleep(0.05)
    """
    assert output_of(source) == ""


def test_exit_waits_for_a_running_callback_and_abandons_the_rest():
    source = """
        import threading, time, libtimewheel as tw
        scheduler, entered = tw.Scheduler(), threading.Event()
        def write():
            entered.set()
            time.sleep(1.3)
            wheel = tw.Wheel()
            wheel.call_later(1, int)
            print(len(tw.Wheel.load(wheel.save(id), lambda _: (int, (), None))[1]))
        scheduler.call_later(0, write)
        scheduler.call_later(1, print, "abandoned")
        tw.LeaseKeeper(scheduler, bool, on_lost=print).hold("abandoned")
        entered.wait()
    """
    assert output_of(source) == "1\n"


def test_exit_strands_no_callback_that_waits_for_another_scheduler():
    source = """
        import threading, time, libtimewheel as tw
        own, *others = [tw.Scheduler() for _ in range(8)]
        entered, backoff = threading.Event(), tw.Backoff.fixed(1)
        def wait():
            future = own.retry(int, tw.Backoff.fixed(3600), attempted=True)
            future.add_done_callback(lambda it: print(it.cancelled()))
            entered.set()
            time.sleep(0.1)
            print([it.retry(int, backoff).result() for it in others])
        own.call_later(0, wait)
        entered.wait()
    """
    assert output_of(source) == f"{[0] * 7}\nTrue\n"


def test_ctrl_c_ends_the_wait_at_exit_and_a_last_finalizer_waits_for_nothing():
    source = """
        import os, signal, threading, time, libtimewheel as tw
        signal.signal(signal.SIGINT, signal.default_int_handler)
        class Service:
            def __del__(self, write=os.write):
                self.scheduler.close()
                self.scheduler.join()
                write(1, b"closed")
        service = Service()
        service.scheduler = tw.Scheduler()
        # In globals of its own, or the thread would keep `service` alive.
        scope = {"os": os, "time": time, "main": threading.main_thread()}
        stuck = (
            "main.join(); time.sleep(0.05)\\n"
            "os.kill(os.getpid(), 2); time.sleep(3600)"
        )
        service.scheduler.call_later(0, exec, stuck, scope)
        while len(service.scheduler):
            time.sleep(0.001)
    """
    result = run_python(source)
    assert result.stdout == "closed" and "KeyboardInterrupt" in result.stderr


def test_a_last_finalizer_closes_a_wheel_that_a_daemon_thread_was_inside():
    source = """
        import os, threading, time, libtimewheel as tw
        class Service:
            def __del__(self, write=os.write):
                self.wheel.close()
                write(1, b"closed")
        # In globals of its own, or the thread would keep `service` alive.
        scope = {"inside": threading.Event(), "time": time}
        exec("class Key:\\n def __hash__(self): inside.set(); time.sleep(3600)", scope)
        service = Service()
        service.wheel = tw.Wheel()
        threading.Thread(target=service.wheel.cancel_group, args=[scope["Key"]()], daemon=True).start()
        scope["inside"].wait()
    """
    assert output_of(source) == "closed"


@pytest.mark.parametrize("loop", ["asyncio", "uvloop"])
def test_an_async_scheduler_may_outlive_its_loop(loop):
    source = f"""
        import {loop}, libtimewheel as tw
        async def main():
            timers = tw.AsyncScheduler()
            timers.call_every(0.001, int)
            await timers.sleep(0.005)
            return timers
        print(len({loop}.run(main()).close()))
        left_open = {loop}.run(main())
    """
    assert output_of(source) == "1\n"


def forking(source):
    # From Python 3.12, any fork with threads warns.
    return output_of(source, PYTHONWARNINGS="ignore::DeprecationWarning").split()


def test_fork_gives_the_child_a_clear_error_and_leaves_the_parent_alone():
    source = """
        import os, sys, libtimewheel as tw
        scheduler, wheel = tw.Scheduler(), tw.Wheel()
        timer = scheduler.call_later(3600, print, "parent")
        busy = scheduler.call_every(0.001, int)
        wheel.call_later(1, print, "wheel")
        if os.fork() == 0:
            for call in (
                lambda: scheduler.call_later(1, int), lambda: scheduler.cancel_group(1),
                lambda: scheduler.now, lambda: len(scheduler), lambda: timer.reset(1.0),
                scheduler.join, timer.cancel, timer.pause,
            ):
                try:
                    call()
                except tw.ForkedError as error:
                    print("fork" in str(error))
            print("fork" in repr(scheduler), scheduler.close())
            wheel.advance(1)
            fresh = tw.Scheduler()
            fresh.call_later(0, print, "child")
            sys.exit(not fresh.join())
        print(os.wait()[1])
        busy.cancel()
        timer.reset(0)
        scheduler.join()
    """
    assert forking(source) == ["True"] * 9 + ["[]", "wheel", "child", "0", "parent"]


def test_a_child_forked_from_a_callback_ends_when_it_returns():
    source = """
        import os, libtimewheel as tw
        scheduler = tw.Scheduler()
        scheduler.call_later(0, lambda: os.fork() and print(os.wait()[1]))
        scheduler.join()
    """
    assert forking(source) == ["0"]


def test_close_from_a_signal_handler_in_the_middle_of_any_call():
    source = """
        import signal, libtimewheel as tw
        signal.signal(signal.SIGALRM, lambda *_: scheduler.close())
        for attempt in range(200):
            scheduler = tw.Scheduler()
            try:
                scheduler.call_later(3600, int)
                signal.setitimer(signal.ITIMER_REAL, 1e-5 * (1 + attempt))
                while True:
                    scheduler.call_later(0, int)
                    if attempt % 2:
                        scheduler.join()
            except tw.ClosedError:
                assert scheduler.join(5)
        print("done")
    """
    assert output_of(source) == "done\n"


def test_ctrl_c_ends_a_join_and_signals_do_not_stop_the_thread():
    source = """
        import signal, threading, time, libtimewheel as tw
        signal.signal(signal.SIGUSR1, lambda *_: None)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        scheduler = tw.Scheduler()
        timer = scheduler.call_later(3600, print, "fired")
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            scheduler.join()
        except KeyboardInterrupt:
            signal.pthread_kill(threading.enumerate()[-1].ident, signal.SIGUSR1)
        time.sleep(0.02)
        timer.reset(0)
        scheduler.join()
    """
    assert output_of(source) == "fired\n"


@pytest.mark.parametrize(
    "work", ["wheel.save(id)", "tw.Wheel.load(saved, lambda _: (print, (), None))"]
)
def test_exit_is_clean_while_a_daemon_thread_saves_or_loads(work):
    source = f"""
        import threading, time, libtimewheel as tw
        wheel = tw.Wheel()
        for _ in range(20_000):
            wheel.call_later(5, print)
        saved = wheel.save(id)
        def for_ever():
            while True:
                {work}
        threading.Thread(target=for_ever, daemon=True).start()
        time.sleep(0.01)
    """
    assert [output_of(source) for _ in range(3)] == [""] * 3


def test_a_scheduler_made_in_an_earlier_fork_hook_works():
    source = """
        import os
        made = []
        os.register_at_fork(after_in_child=lambda: made.append(tw.Scheduler(manual_clock=True)))
        import libtimewheel as tw
        if os.fork() == 0:
            print(made[0].now)
        else:
            os.wait()
    """
    assert output_of(source) == "0.0\n"
