use std::collections::HashSet;

use timewheel::NEVER;
use timewheel::patterns::*;

use super::rig::*;

#[test]
fn gaps_grow_to_the_cap_and_run_out() {
    let backoff = Backoff::exponential(S, 2.0).cap(5 * S).retries(4);
    let gaps = [1, 2, 3, 4, 5].map(|attempt| backoff.gap(attempt).unwrap());
    assert_eq!(gaps, [Some(S), Some(2 * S), Some(4 * S), Some(5 * S), None]);
    assert_eq!(Backoff::exponential(S, 2.0).gap(u64::MAX), Ok(Some(NEVER)));
}

#[test]
fn jitter_varies_at_the_cap_and_never_gives_zero_or_more() {
    for (jitter, least) in [(0.25, 90 * S), (1.0, 1)] {
        let backoff = Backoff::exponential(S, 2.0).cap(120 * S).jitter(jitter);
        for attempt in [22, 64, 65, 2000] {
            let gaps: HashSet<_> =
                (0..200).map(|_| backoff.gap(attempt).unwrap().unwrap()).collect();
            assert!(gaps.len() > 1 && gaps.iter().all(|gap| (least..=120 * S).contains(gap)));
        }
    }
}

#[test]
fn senseless_policies_are_refused_with_the_reason() {
    let scheduler = manual();
    let retrier = retrier(&scheduler);
    for (backoff, reason) in [
        (Backoff::fixed(-1), "negative"),
        (Backoff::ladder([S, -1]), "negative"),
        (Backoff::exponential(S, 0.5), "factor"),
        (Backoff::exponential(S, f64::NAN), "factor"),
        (Backoff::exponential(0, 2.0), "first"),
        (Backoff::fixed(S).cap(1), "cap"),
        (Backoff::ladder([S]).cap(0), "cap"),
        (Backoff::fixed(S).jitter(1.5), "jitter"),
        (Backoff::fixed(S).jitter(f64::NAN), "jitter"),
    ] {
        assert_refused(backoff.gap(1), reason);
        assert_refused(retrier.start(RetrySpec::new(backoff), drop), reason);
    }
    assert_refused(Backoff::fixed(S).gap(0), "attempt");
    assert_refused(retrier.start(each_second().attempt_timeout(0), drop), "attempt_timeout");
    assert_refused(Retrier::new(&scheduler, RetryLimit::DropOldest(0)), "limit");
    assert_eq!(scheduler.pending(), Ok(0));
}
