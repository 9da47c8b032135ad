"""A retry's deadline, named gaps, seed and filter."""

import time
from concurrent.futures import Future

import pytest

import libtimewheel as tw


def attempts(failures, backoff=None, **options):
    """When each attempt was made, when the retry ended, and its exception."""
    scheduler, times, failures = tw.Scheduler(manual_clock=True), [], iter(failures)

    def attempt():
        times.append(scheduler.now)
        failure = next(failures, None)
        if isinstance(failure, Exception):
            raise failure
        return failure

    future = scheduler.retry(attempt, backoff or tw.Backoff.fixed(2), **options)
    future.add_done_callback(lambda _: times.append(scheduler.now))
    scheduler.advance(100)
    return times[:-1], times[-1], type(future.exception(0))


def test_it_ends_at_once_when_the_next_attempt_would_be_too_late():
    assert attempts([OSError()] * 9, timeout=6) == ([0, 2, 4], 4, OSError)


def test_the_deadline_cuts_an_attempt_short():
    hung = Future()
    made, ended, kind = attempts([OSError(), hung], timeout=5)
    assert (made, ended, issubclass(kind, TimeoutError)) == ([0, 2], 5, True)
    assert hung.cancelled()


def test_an_attempt_names_the_next_gap_and_still_counts():
    failures = [tw.RetryAfter(30), OSError(), tw.RetryAfter(1)]
    outcome = attempts(failures, tw.Backoff.fixed(2, retries=2), retry_on=OSError)
    assert outcome == ([0, 30, 32], 32, tw.RetryAfter)


@pytest.mark.parametrize(
    ("delay", "kind"),
    [("soon", TypeError), (time.time(), ValueError)],
    ids=["text", "date"],
)
def test_a_gap_that_makes_no_sense_fails_the_retry(delay, kind):
    assert attempts([tw.RetryAfter(delay)]) == ([0], 0, kind)


@pytest.mark.parametrize(
    "retry_on", [OSError, (OSError, EOFError), lambda error: isinstance(error, OSError)]
)
def test_only_the_chosen_exceptions_are_retried(retry_on):
    assert attempts([OSError(), KeyError()], retry_on=retry_on) == ([0, 2], 2, KeyError)


def test_a_filter_that_raises_or_is_no_filter_is_not_ignored():
    assert attempts([OSError()], retry_on=lambda _: 1 / 0) == (
        [0],
        0,
        ZeroDivisionError,
    )
    with pytest.raises(TypeError, match="retry_on"):
        attempts([], retry_on=(OSError, 5))


def test_a_seed_fixes_the_jitter():
    def gaps(seed):
        return [tw.Backoff.fixed(1, jitter=1, seed=seed).gap(n) for n in range(1, 9)]

    assert gaps(0) == gaps(0) and gaps(1) == gaps(1) and gaps(None) != gaps(None)
    assert len({*gaps(0), *gaps(1), *gaps(2)}) == 24
