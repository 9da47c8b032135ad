"""Finding a leak or a slow callback."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

import libtimewheel as tw


@pytest.mark.parametrize("make", [tw.Wheel, partial(tw.Scheduler, manual_clock=True)])
def test_counts_show_which_timers_pile_up(make):
    owner = make()
    for number in range(5):
        owner.call_later(9, lambda: None, tag=7)
        owner.call_later(9, partial(print, number)).cancel()
    owner.call_every(9, partial(time.sleep, 0), tag=2**64 - 1)
    assert owner.count_by("tag") == {7: 5, 2**64 - 1: 1}
    (leak, count), other = owner.count_by("callback").most_common()
    assert (leak.endswith("<lambda>"), count, other) == (True, 5, ("time.sleep", 1))
    assert owner.counters()[:7] == (6, 6, 11, 0, 0, 0, 5)
    with pytest.raises(ValueError, match="tag"):
        owner.call_later(1, int, tag=-1)


def test_a_scan_goes_on_while_timers_come_and_go():
    wheel = tw.Wheel()
    timers = {wheel.call_later(delay, int) for delay in range(200)}
    assert {timer for timer in wheel.scan() if timer.cancel()} == timers
    assert list(wheel.scan()) == []


def test_a_wheel_reports_only_the_late_runs():
    log = []
    wheel = tw.Wheel(
        late=10, on_lag=lambda timer, late, _: log.append((timer.tag, late))
    )
    for due in (90, 91):
        wheel.call_at(due, int, tag=due)
    assert wheel.advance(100) == 2 and log == [(90, 10)]


@pytest.mark.parametrize("on_executor", [False, True])
def test_a_scheduler_reports_a_slow_callback(on_executor):
    log = []
    with ThreadPoolExecutor(1) as pool:
        scheduler = tw.Scheduler(
            executor=pool if on_executor else None,
            slow=0.02,
            on_lag=lambda timer, _, took: log.append((timer.callback, took >= 0.02)),
        )
        scheduler.call_later(0, time.sleep, 0.02)
        assert scheduler.join(10)
    assert log == [(time.sleep, True)]


async def block_after_a_wait(seconds):
    await asyncio.sleep(0)
    time.sleep(seconds)


@pytest.mark.parametrize("block", [time.sleep, block_after_a_wait])
def test_an_async_scheduler_reports_a_callback_that_blocks_the_loop(block):
    async def main():
        told = asyncio.get_running_loop().create_future()
        timers = tw.AsyncScheduler(slow=0.02, on_lag=lambda *it: told.set_result(it[2]))
        timers.call_later(0, block, 0.02)
        return await asyncio.wait_for(told, 10)

    assert asyncio.run(main()) >= 0.02


@pytest.mark.parametrize(
    "options", [{"on_lag": print}, {"late": 5}, {"on_lag": print, "late": 0}]
)
def test_limits_and_a_hook_need_each_other(options):
    with pytest.raises(ValueError, match="late"):
        tw.Wheel(**options)
