use timewheel::patterns::*;
use timewheel::{Error, HOUR, Time};

use super::rig::Notice::{Done, TimedOut};
use super::rig::*;

/// The seconds at which a task that always fails is attempted.
fn failures(spec: RetrySpec) -> Vec<Time> {
    let (scheduler, (sender, times)) = (manual(), reports());
    let (retrier, clock) = (retrier(&scheduler), scheduler.handle());
    let (task, notices) = task(move |_dropped| _ = sender.send(clock.now() / S));
    retrier.start(spec, task).unwrap();
    run_until(&scheduler, 100 * HOUR);
    assert_eq!(notices.so_far(), [Done(RetryEnd::Expired)]);
    assert_eq!((scheduler.pending(), retrier.in_flight()), (Ok(0), Ok(0)));
    times.so_far()
}

#[test]
fn n_retries_give_one_attempt_more() {
    let spec = |retries| RetrySpec::new(Backoff::fixed(5 * S).retries(retries));
    assert_eq!(failures(spec(0)), [0]);
    assert_eq!(failures(spec(1)), [0, 5]);
    assert_eq!(failures(spec(3)), [0, 5, 10, 15]);
    assert_eq!(failures(spec(3).attempted()), [5, 10, 15]);
    assert_eq!(failures(spec(0).attempted()), []);
}

#[test]
fn a_payment_ladder_ends_after_a_day() {
    let gaps =
        [15, 15, 30, 180, 600, 1200, 1800, 1800, 1800, 3600, 10800, 10800, 10800, 21600, 21600];
    let times = failures(RetrySpec::new(Backoff::ladder(gaps.map(|gap| gap * S))));
    assert_eq!((times.len(), times[15]), (16, 86_640));
}

#[test]
fn a_gap_counts_from_the_failure_and_an_outcome_ends_the_retry() {
    use {Outcome as R, RetryEnd as E};
    for (result, end) in [(R::Success, E::Completed), (R::GiveUp, E::GaveUp)] {
        let scheduler = manual();
        let retrier = retrier(&scheduler);
        let (attempts, notices) = deferred(&retrier, each_second());
        run_until(&scheduler, 7 * S);
        assert!(attempts.result().report(R::Again));
        assert_eq!(pass_at(&scheduler, 8 * S - 1), 0);
        assert_eq!(pass_at(&scheduler, 8 * S), 1);
        assert!(attempts.result().report(result));
        assert_eq!((notices.so_far(), scheduler.pending()), (vec![Done(end)], Ok(0)));
    }
}

#[test]
fn a_report_for_an_attempt_that_timed_out_is_ignored() {
    let scheduler = manual();
    let retrier = retrier(&scheduler);
    let spec = RetrySpec::new(Backoff::fixed(S).retries(1)).attempt_timeout(2 * S);
    let (attempts, notices) = deferred(&retrier, spec);
    run_until(&scheduler, 3 * S);
    let [first, second] = attempts.so_far().try_into().unwrap();
    assert_eq!((first.number(), second.number()), (1, 2));
    assert!(!first.report(Outcome::Success));
    run_until(&scheduler, 5 * S);
    assert!(!second.report(Outcome::Success));
    assert_eq!(notices.so_far(), [TimedOut(1), TimedOut(2), Done(RetryEnd::Expired)]);
}

#[test]
fn cancelling_stops_the_attempts() {
    let scheduler = manual();
    let retrier = retrier(&scheduler);
    let (attempts, notices) = deferred(&retrier, each_second());
    pass_at(&scheduler, 0);
    let attempt = attempts.result();
    assert_eq!([(); 2].map(|()| retrier.cancel(attempt.id())), [Ok(true), Ok(false)]);
    assert!(!attempt.report(Outcome::Again));
    assert_eq!((notices.so_far(), scheduler.pending()), (vec![Done(RetryEnd::Cancelled)], Ok(0)));
}

#[test]
fn a_limit_can_refuse_the_newest() {
    let scheduler = manual();
    let retrier = Retrier::new(&scheduler, RetryLimit::RefuseNewest(1)).unwrap();
    let first = retrier.start(each_second(), drop).unwrap();
    let (refused, notices) = task(drop);
    assert!(matches!(retrier.start(each_second(), refused), Err(Error::Full(_))));
    notices.assert_released();
    retrier.cancel(first).unwrap();
    assert!(retrier.start(each_second(), drop).is_ok());
}

#[test]
fn a_limit_can_drop_the_oldest() {
    let scheduler = manual();
    let retrier = Retrier::new(&scheduler, RetryLimit::DropOldest(2)).unwrap();
    let notices = [(); 3].map(|()| deferred(&retrier, each_second()).1);
    assert_eq!(notices.map(|it| it.so_far()), [vec![Done(RetryEnd::Dropped)], vec![], vec![]]);
    assert_eq!((retrier.in_flight(), scheduler.pending()), (Ok(2), Ok(2)));
}

#[test]
fn no_attempt_begins_at_or_after_the_deadline() {
    let spec = RetrySpec::new(Backoff::fixed(5 * S));
    assert_eq!(failures(spec.clone().timeout(15 * S)), [0, 5, 10]);
    assert_eq!(failures(spec.clone().timeout(5 * S).attempted()), []);

    let scheduler = manual();
    let retrier = retrier(&scheduler);
    let (attempts, notices) = deferred(&retrier, spec.timeout(S));
    pass_at(&scheduler, S);
    assert_eq!((attempts.so_far().len(), notices.so_far()), (0, vec![Done(RetryEnd::Expired)]));
}

#[test]
fn the_deadline_cuts_an_attempt_short() {
    let scheduler = manual();
    let retrier = retrier(&scheduler);
    let (attempts, notices) =
        deferred(&retrier, each_second().attempt_timeout(9 * S).timeout(4 * S));
    run_until(&scheduler, 4 * S);
    assert_eq!(notices.so_far(), [TimedOut(1), Done(RetryEnd::Expired)]);
    assert!(!attempts.result().is_wanted());
}

#[test]
fn an_attempt_names_the_next_gap_and_still_counts() {
    let scheduler = manual();
    let retrier = retrier(&scheduler);
    let (attempts, notices) = deferred(&retrier, RetrySpec::new(Backoff::fixed(S).retries(1)));
    pass_at(&scheduler, 0);
    assert_eq!(attempts.result().retry_after(30 * S), Ok(true));
    assert_eq!([30 * S - 1, 30 * S].map(|now| pass_at(&scheduler, now)), [0, 1]);
    assert_eq!(attempts.result().retry_after(S), Ok(true));
    assert_eq!(notices.so_far(), [Done(RetryEnd::Expired)]);
}

#[test]
fn a_seed_fixes_the_jitter() {
    let times =
        |seed| failures(RetrySpec::new(Backoff::fixed(100 * S).retries(9).jitter(1.0).seed(seed)));
    assert_eq!(times(1), times(1));
    assert_ne!(times(1), times(2));
}
