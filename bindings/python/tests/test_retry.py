"""Backoffs and retries, on the manual clock."""

import concurrent.futures
import math
from concurrent.futures import Future
from datetime import timedelta

import pytest
from support import nothing, throw

import libtimewheel as tw

THRICE = tw.Backoff.fixed(5, retries=3)


class Attempts:
    """A function to retry, which notes when it was called."""

    def __init__(self, scheduler, answer=None):
        self.scheduler, self.answer = scheduler, answer
        self.times, self.answers = [], []

    def __call__(self):
        self.times.append(self.scheduler.now)
        if self.answer is None:
            raise OSError(len(self.times))
        self.answers.append(self.answer())
        return self.answers[-1]


@pytest.mark.parametrize("retries", [0, 1, 3])
def test_a_task_that_always_fails_gives_up_once_with_its_last_error(manual, retries):
    fn, notices = Attempts(manual), []
    future = manual.retry(fn, tw.Backoff.fixed(5, retries=retries))
    future.add_done_callback(notices.append)
    assert fn.times == []
    manual.advance(100)
    assert fn.times == [0, 5, 10, 15][: retries + 1]
    assert future.exception(0).args == (retries + 1,)
    assert (notices, len(manual), manual.join(0)) == ([future], 0, True)


@pytest.mark.parametrize("jitter", [0.2, 1])
@pytest.mark.parametrize("attempt", [22, 64, 65, 2000])
def test_jitter_varies_at_the_cap_and_stays_under_it(attempt, jitter):
    backoff = tw.Backoff.exponential(1, factor=2, cap=120, jitter=jitter)
    gaps = {backoff.gap(attempt) for _ in range(200)}
    assert len(gaps) > 1
    assert 120 * (1 - jitter) <= min(gaps) and min(gaps) > 0 and max(gaps) <= 120


def test_exponential_gaps_grow_to_the_cap(manual):
    fn = Attempts(manual)
    manual.retry(fn, tw.Backoff.exponential(timedelta(seconds=1), cap=5, retries=5))
    manual.advance(100)
    assert fn.times == [0, 1, 3, 7, 12, 17]


def test_a_ladder_of_fifteen_gaps_ends_after_a_day(manual):
    minutes = [0.25, 0.25, 0.5, 3, 10, 20, 30, 30, 30, 60, 180, 180, 180, 360, 360]
    fn = Attempts(manual)
    manual.retry(fn, tw.Backoff.ladder(60 * gap for gap in minutes))
    manual.advance(200_000)
    assert (len(fn.times), fn.times[-1]) == (16, 86_640)


@pytest.mark.parametrize("backoff", [tw.Backoff.ladder([]), tw.Backoff.fixed(0, 0)])
def test_no_gaps_give_one_attempt(manual, backoff):
    fn = Attempts(manual)
    made_already = manual.retry(fn, backoff, attempted=True)
    future = manual.retry(fn, backoff)
    manual.advance(10)
    assert fn.times == [0]
    assert isinstance(future.exception(0), OSError)
    assert isinstance(made_already.exception(0), tw.GiveUp)


def test_an_attempt_that_the_caller_made_counts(manual):
    fn = Attempts(manual)
    manual.retry(fn, THRICE, attempted=True)
    manual.advance(100)
    assert fn.times == [5, 10, 15]


@pytest.mark.parametrize("result", [None, False, "paid"])
def test_any_return_is_success(manual, result):
    fn = Attempts(manual, lambda: result if manual.now else 1 / 0)
    future = manual.retry(fn, THRICE)
    manual.advance(100)
    assert (future.result(0), fn.times) == (result, [0, 5])


def test_giving_up_fails_the_future(manual):
    reason = tw.GiveUp("no such account")
    fn = Attempts(manual, lambda: throw(reason))
    future = manual.retry(fn, THRICE)
    manual.advance(100)
    assert (future.exception(0), fn.times) == (reason, [0])


@pytest.mark.parametrize("answer", [None, Future], ids=["in a gap", "in an attempt"])
def test_cancelling_the_future_stops_the_retries(manual, answer):
    fn = Attempts(manual, answer)
    future = manual.retry(fn, THRICE)
    manual.advance(1)
    assert future.cancel()
    assert (len(manual), manual.join(0)) == (0, True)
    manual.advance(100)
    assert fn.times == [0]
    assert concurrent.futures.wait([future], 0).done == {future}


def test_a_gap_counts_from_a_failure_that_is_reported_later(manual):
    fn = Attempts(manual, Future)
    future = manual.retry(fn, THRICE)
    manual.advance(20)
    fn.answers[0].set_exception(OSError())
    manual.advance(20)
    fn.answers[1].cancel()
    manual.advance(20)
    assert (fn.times, manual.join(0)) == ([0, 25, 45], False)
    fn.answers[2].set_result("paid")
    assert future.result(0) == "paid"


def test_an_attempt_times_out_and_its_late_report_is_ignored(manual):
    fn = Attempts(manual, Future)
    future = manual.retry(fn, THRICE, attempt_timeout=2)
    manual.advance(1)
    fn.answers[0].set_running_or_notify_cancel()
    manual.advance(7)
    fn.answers[0].set_result("late")
    manual.advance(100)
    assert fn.times == [0, 7, 14, 21]
    assert isinstance(future.exception(0), TimeoutError)


def test_a_full_retrier_refuses_the_newest(manual):
    retrier = tw.Retrier(manual, max_in_flight=1)
    first = retrier.retry(nothing, THRICE)
    with pytest.raises(tw.FullError):
        retrier.retry(nothing, THRICE)
    first.add_done_callback(lambda _: retrier.retry(Future, THRICE))
    manual.advance(0)
    assert (first.done(), len(retrier), len(manual)) == (True, 1, 1)


def test_a_full_retrier_can_drop_the_oldest(manual):
    retrier = tw.Retrier(manual, max_in_flight=2, drop_oldest=True)
    oldest, *rest = [retrier.retry(int, THRICE) for _ in range(3)]
    assert isinstance(oldest.exception(0), tw.FullError)
    manual.advance(0)
    assert ([it.result(0) for it in rest], len(retrier)) == ([0, 0], 0)


def test_an_interrupt_ends_the_retry_and_comes_out_of_advance(manual):
    interrupted = manual.retry(lambda: throw(KeyboardInterrupt()), THRICE)
    other = manual.retry(int, THRICE)
    with pytest.raises(KeyboardInterrupt):
        manual.advance(100)
    assert isinstance(interrupted.exception(0), KeyboardInterrupt)
    manual.advance(0)
    assert (other.result(0), manual.join(0)) == (0, True)


def test_an_attempt_may_start_a_retry_or_cancel_its_own(manual):
    outer = manual.retry(lambda: manual.retry(lambda: "inner", THRICE), THRICE)
    quitter = manual.retry(lambda: quitter.cancel(), THRICE)
    manual.advance(1)
    assert (outer.result(0), quitter.cancelled()) == ("inner", True)
    assert manual.join(0)


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: tw.Backoff.fixed(-1), "negative"),
        (lambda: tw.Backoff.fixed(math.nan), "NaN"),
        (lambda: tw.Backoff.fixed(1, retries=-1), "retries"),
        (lambda: tw.Backoff.ladder([1, -1]), "negative"),
        (lambda: tw.Backoff.exponential(1, factor=0.5), "factor"),
        (lambda: tw.Backoff.exponential(1, factor=0), "factor"),
        (lambda: tw.Backoff.exponential(1, factor=math.nan), "factor"),
        (lambda: tw.Backoff.exponential(1, cap=0), "cap"),
        (lambda: tw.Backoff.exponential(1, jitter=1.5), "jitter"),
        (lambda: tw.Backoff.exponential(1, jitter=-0.1), "jitter"),
    ],
)
def test_a_senseless_backoff_is_refused_with_the_reason(make, reason):
    with pytest.raises(ValueError, match=reason):
        make()


def test_an_attempt_that_returns_a_generator_has_that_result():
    with tw.Scheduler(manual_clock=True) as scheduler:
        future = scheduler.retry(lambda: (n for n in [1]), tw.Backoff.ladder([1]))
        scheduler.advance(1)
        assert list(future.result(0)) == [1]
