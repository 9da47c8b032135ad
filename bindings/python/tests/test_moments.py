"""Moments and delays, and one given as the other."""

import asyncio
import math
import time
import weakref
from datetime import datetime, timedelta, timezone

import numpy
import pytest
from support import nothing

import libtimewheel as tw


def from_now(seconds, zone=timezone.utc):
    return datetime.now(zone) + timedelta(seconds=seconds)


def test_a_timedelta_is_no_moment(owner):
    with pytest.raises(TypeError, match="timedelta"):
        owner.call_at(timedelta(seconds=100), nothing)
    assert len(owner) == 0


def test_a_datetime_is_no_delay_and_no_tick(manual):
    for add in (manual.call_later, tw.Wheel().call_at):
        with pytest.raises(TypeError, match="not datetime"):
            add(from_now(1), nothing)


def test_a_datetime_needs_a_timezone(manual):
    with pytest.raises(ValueError, match="naive"):
        manual.call_at(datetime.now(), nothing)
    with pytest.raises(TypeError, match="datetime64"):
        manual.call_at(numpy.datetime64("2030-01-01"), nothing)


def test_a_datetime_is_as_far_off_as_on_the_wall_clock(manual, monkeypatch):
    noon = datetime(2030, 1, 1, 12, tzinfo=timezone(timedelta(hours=9)))
    for seconds_left in (100, 3700, 50):
        wall = int(noon.timestamp() - seconds_left) * 10**9
        monkeypatch.setattr(time, "time_ns", lambda: wall)
        assert manual.call_at(noon, nothing).remaining == seconds_left
        manual.advance(7)
    assert manual.call_at(noon.replace(year=1), nothing).remaining == 0
    assert manual.call_at(noon.replace(year=9999), nothing).remaining == math.inf


def test_equal_datetimes_fire_in_order_and_never_early():
    runs, when = [], from_now(0.1)
    with tw.Scheduler(tick=1e-6) as scheduler:
        for n in range(100):
            scheduler.call_at(when, lambda n: runs.append((n, from_now(0) >= when)), n)
        scheduler.join()
    assert runs == [(n, True) for n in range(100)]


def test_a_datetime_on_a_loop(on_loop):
    @on_loop
    async def _(timers):
        runs, when = [], from_now(0.01)
        timers.call_at(when, lambda: runs.append(from_now(0)))
        await timers.join()
        assert runs[0] >= when


def test_a_unix_time_is_no_timeout_for_join(manual, on_loop):
    with pytest.raises(ValueError, match="Unix time"):
        manual.join(time.time() + 1)

    @on_loop
    async def _(timers):
        with pytest.raises(ValueError, match="Unix time"):
            await timers.join(time.time() + 1)


ONCE = tw.Backoff.fixed(0, retries=0)

MIX_UPS = {
    "later": lambda s, t, fn: s.call_later(t, fn),
    "grouped": lambda s, t, fn: s.call_later(t, fn, group="g"),
    "at": lambda s, t, fn: s.call_at(t, fn, group="g"),
    "period": lambda s, t, fn: s.call_every(t, fn, first=1),
    "first": lambda s, t, fn: s.call_every(1, fn, first=t),
    "gap": lambda s, t, fn: s.retry(fn, tw.Backoff.fixed(t)),
    "ladder": lambda s, t, fn: s.retry(fn, tw.Backoff.ladder([1, t])),
    "attempt": lambda s, t, fn: s.retry(fn, ONCE, attempt_timeout=t),
    "idle": lambda s, t, fn: s.watch_idle(fn, read=1, both=t),
    "ttl": lambda s, t, fn: tw.LeaseKeeper(s, fn, t),
    "operation": lambda s, t, fn: tw.Purgatory(s).watch(["a"], t, fn, fn),
}


@pytest.mark.parametrize("mix_up", MIX_UPS)
def test_a_unix_time_is_refused_and_leaves_nothing(manual, on_loop, mix_up):
    def check(scheduler):
        calls = []

        def fn(*args):
            calls.append(args)

        with pytest.raises(ValueError, match="Unix time"):
            MIX_UPS[mix_up](scheduler, time.time() + 1, fn)
        watch, fn = weakref.ref(fn), None
        assert (watch(), calls, len(scheduler)) == (None, [], 0)
        assert scheduler.cancel_group("g") == 0

    check(manual)
    assert manual.join(0)

    @on_loop
    async def _(timers):
        check(timers)
        assert await timers.join(0)


def test_a_refused_change_leaves_the_timer_as_it_was(manual):
    timer, unix = manual.call_later(5, nothing), time.time()
    for change in (timer.reset, timer.retime, lambda time: timer.retime(1, time)):
        with pytest.raises(ValueError, match="Unix time"):
            change(unix)
    assert (timer.remaining, manual.advance(5), manual.join(0)) == (5, 1, True)


def test_a_unix_time_is_no_sleep_and_no_timeout(on_loop):
    @on_loop
    async def _(timers):
        unix = time.time() + 1
        for wait in (timers.sleep(unix), timers.timeout(unix).__aenter__()):
            with pytest.raises(ValueError, match="Unix time"):
                await wait
        assert len(timers) == 0
        with pytest.raises(TimeoutError):
            async with timers.timeout(0) as timeout:
                for _ in ("open", "closed"):
                    with pytest.raises(ValueError, match="Unix time"):
                        timeout.reset(unix)
                    timers.close()
                await asyncio.Event().wait()


def test_a_wheel_may_count_in_unix_time():
    now = time.time_ns()
    wheel = tw.Wheel(start=now)
    wheel.call_at(now + 1, nothing)
    assert wheel.advance(now + 1) == 1


@pytest.mark.parametrize("kind", [int, float, numpy.int64])
@pytest.mark.parametrize(
    ("unit", "scale"), [("milli", 1e3), ("micro", 1e6), ("nano", 1e9)]
)
def test_a_unix_time_in_a_small_unit_is_refused(manual, tmp_path, kind, unit, scale):
    unix, cause = kind(time.time() * scale), f"Unix time in {unit}seconds"
    for mix_up in MIX_UPS.values():
        with pytest.raises(ValueError, match=cause):
            mix_up(manual, unix, nothing)
    queue = tw.DelayQueue(tmp_path / "queue.db")
    with queue, pytest.raises(ValueError, match=cause):
        queue.put("a", b"", delay=unix)


@pytest.mark.parametrize("huge", [1e10, 1e12, 1e15, 2**63, 10**400, math.inf])
def test_any_other_huge_delay_is_never(manual, huge):
    assert manual.call_later(huge, nothing).remaining == math.inf
