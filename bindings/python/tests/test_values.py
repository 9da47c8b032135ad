"""Wrong types, wrong values, and numbers too large for C."""

import copy
import functools
import math
import pickle
from datetime import timedelta
from decimal import Decimal
from fractions import Fraction

import numpy
import pytest
from support import nothing

import libtimewheel as tw

WAYS_TO_SET_A_TIME = ["later", "grouped", "at", "first", "reset"]


@pytest.fixture(params=WAYS_TO_SET_A_TIME)
def timer_in(request, owner):
    """Makes a timer with a given delay, by each call that takes one."""

    def by_reset(delay):
        timer = owner.call_later(77, nothing)
        timer.reset(delay)
        return timer

    return {
        "later": lambda delay: owner.call_later(delay, nothing),
        "grouped": lambda delay: owner.call_later(delay, nothing, group=1),
        "at": lambda delay: owner.call_at(delay, nothing),
        "first": lambda delay: owner.call_every(9, nothing, first=delay),
        "reset": by_reset,
    }[request.param]


def test_huge_times_mean_never(timer_in, jump):
    huge = [math.inf, 1e30, 2**63 - 1, 2**63, 2**64 + 1, 2**70, 10**400]
    timers = [timer_in(delay) for delay in huge]
    assert jump(9 * 10**9) == 0
    assert {timer.remaining for timer in timers} == {math.inf}


def test_negative_times_mean_now(timer_in, jump):
    past = [0, -1, -math.inf, -1e30, -(2**63), -(2**64) + 5, -(10**400)]
    assert {timer_in(delay).remaining for delay in past} == {0}
    assert jump(0) == len(past)


def test_times_keep_their_high_bits(timer_in):
    delays = [2**31, 2**32 + 1, 2**33 + 2]
    assert [timer_in(delay).remaining for delay in delays] == delays


def test_a_time_must_be_a_number(timer_in):
    with pytest.raises(ValueError, match="NaN"):
        timer_in(math.nan)
    for wrong in ("1", b"1", 1j, [1]):
        with pytest.raises(TypeError):
            timer_in(wrong)


@pytest.mark.parametrize("period", [0, -1, -math.inf, math.nan])
def test_a_period_must_be_positive(owner, period):
    with pytest.raises(ValueError, match="period"):
        owner.call_every(period, nothing)
    assert len(owner) == 0


@pytest.mark.parametrize(
    ("value", "error"),
    [
        (0, ValueError),
        (-1, ValueError),
        (-(2**64) + 1, ValueError),
        (1.5, TypeError),
        ("1", TypeError),
    ],
)
def test_bad_limits(make_owner, owner, value, error):
    with pytest.raises(error, match="max_pending"):
        make_owner(max_pending=value)
    with pytest.raises(error, match="max_runs"):
        owner.call_every(1, nothing, max_runs=value)
    with pytest.raises(error, match="budget"):
        tw.Wheel().advance(1, budget=value)


@pytest.mark.parametrize("limit", [2**32 + 1, 2**64 + 1])
def test_huge_limits_do_not_wrap_to_one(limit):
    wheel = tw.Wheel(max_pending=limit)
    for _ in range(2):
        wheel.call_every(1, nothing, max_runs=limit, cadence=tw.Cadence.CATCH_UP)
    assert wheel.advance(3, budget=limit) == 6


def test_a_bad_cadence_or_group_adds_nothing(owner):
    with pytest.raises(ValueError):
        owner.call_every(1, nothing, cadence=2**64)
    with pytest.raises(TypeError):
        owner.call_later(1, nothing, group=[])
    with pytest.raises(TypeError):
        owner.cancel_group([])
    assert len(owner) == 0


async def coroutine_function():
    pass


@pytest.mark.parametrize(
    "fn", [None, 1, coroutine_function, functools.partial(coroutine_function)]
)
def test_a_callback_must_be_a_plain_function(owner, fn):
    for add in (owner.call_later, owner.call_at, owner.call_every):
        with pytest.raises(TypeError, match="fn"):
            add(1, fn)


def test_a_hidden_coroutine_is_refused_when_it_shows(owner, jump):
    owner.call_later(0, lambda: coroutine_function())
    with pytest.raises(TypeError, match="coroutine"):
        jump(0)


def test_handles_cannot_be_duplicated(owner):
    for duplicate in (copy.copy, copy.deepcopy, pickle.dumps):
        for handle in (owner, owner.call_later(1, nothing)):
            with pytest.raises(TypeError):
                duplicate(handle)


class OwnFields(timedelta):
    """Like pandas.Timedelta, it may leave the fields of its base at zero."""

    def __new__(cls, seconds):
        self = super().__new__(cls)
        self.total_seconds = lambda: seconds
        return self


NUMPY_TIMES = [
    *(numpy.timedelta64(100, unit) for unit in "Y M W D h m s ms us ns ps as".split()),
    numpy.timedelta64(100),
    numpy.timedelta64("NaT"),
    numpy.datetime64("NaT"),
    numpy.datetime64("2030-01-01", "ns"),
]


def test_numpy_times_are_not_read_as_bare_numbers(timer_in):
    for time in NUMPY_TIMES:
        with pytest.raises(TypeError, match=type(time).__name__):
            timer_in(time)
    assert timer_in(numpy.int64(7)).remaining == 7


def test_a_backoff_takes_the_same_numbers():
    assert tw.Backoff.exponential(Decimal("0.5"), Decimal(3)).gap(2) == 1.5
    for time in NUMPY_TIMES:
        with pytest.raises(TypeError, match="gap"):
            tw.Backoff.fixed(time)
        with pytest.raises(TypeError, match="factor"):
            tw.Backoff.exponential(1, factor=time)


@pytest.mark.parametrize(
    "delay", [Decimal("NaN"), Decimal("sNaN"), numpy.float32("nan")]
)
def test_every_kind_of_nan_is_refused(manual, delay):
    with pytest.raises(ValueError, match="NaN"):
        manual.call_later(delay, nothing)


@pytest.mark.parametrize(
    ("delay", "seconds"),
    [
        (timedelta(days=1, microseconds=1), 86400.000001),
        (timedelta.max, math.inf),
        (timedelta.min, 0),
        (Fraction(1, 4), 0.25),
        (Fraction(10**400, 3), math.inf),
        (Decimal("0.1"), 0.1),
        (Decimal("1e999999"), math.inf),
        (Decimal("-Infinity"), 0),
        (numpy.int8(100), 100),
        (numpy.uint64(2**64 - 1), math.inf),
        (numpy.float16(1.5), 1.5),
        (numpy.float32(100), 100),
        (numpy.float64(0.1), 0.1),
        (OwnFields(90.5), 90.5),
        (1.4e-9, 1e-9),
        (1.6e-9, 2e-9),
        (9.1e9, 9.1e9),
        (9.3e9, math.inf),
    ],
)
def test_seconds_round_to_the_nearest_nanosecond(manual, delay, seconds):
    timer = manual.call_later(delay, nothing)
    assert timer.remaining == seconds
    timer.reset(delay)
    assert timer.remaining == seconds


@pytest.mark.parametrize("tick", [0, -1, 1e-7, math.nan])
def test_a_tick_is_at_least_a_microsecond(tick):
    with pytest.raises(ValueError, match="tick"):
        tw.Scheduler(tick=tick)


@pytest.mark.parametrize(
    "options",
    [{"tick": "1"}, {"executor": 4}, {"on_error": 4}, {"on_error": coroutine_function}],
)
def test_scheduler_options_of_the_wrong_type(options):
    with pytest.raises(TypeError, match=next(iter(options))):
        tw.Scheduler(**options)
