"""Moments and delays, and one given as the other."""

import math
import time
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
