//! The kept files: how the latest was made, and exactly what each does.

use timewheel::ffi::*;

use super::{VERSION_1, VERSION_2};
use crate::support::handle::{Notice, Wheel};
use crate::support::values::{Counters, Options, Spec, TW_NEVER, When};
use crate::wheel::recorder::Recorder;

/// The high half of the timers' ids: in version 1, that of a record with three uses left.
const WORN: u64 = (1 << 30) - 3;

/// In the middle of a pass at 100. Each timer's data is its number in the tests.
fn scene() -> Wheel {
    let wheel = Wheel::silent(Options { max_pending: 200, ..Options::default() });
    let filler: Vec<_> = (0..192).map(|_| wheel.after(1)).collect();
    filler.into_iter().rev().for_each(|id| assert_eq!(wheel.cancel(id), TW_OK));
    (0..2).for_each(|_| assert_eq!(wheel.cancel(wheel.after(1)), TW_OK));
    wheel.skip_to_lap(WORN as u32);
    (0..2).for_each(|_| assert_eq!(wheel.cancel(wheel.after(1)), TW_OK));

    let once = |due| Spec::plain(When::At(due));
    let every = |due, period, cadence, max_runs| Spec { period, cadence, max_runs, ..once(due) };
    let specs = [
        once(500),
        once(500),
        once(1 << 20),
        once(70),
        once(TW_NEVER),
        Spec { group: 7, release: true, ..every(400, 300, TW_CADENCE_SKIP, 2) },
        Spec { group: 7, ..every(450, 50, TW_CADENCE_FIXED_DELAY, 2) },
        every(10, 30, TW_CADENCE_CATCH_UP, 3),
        every(60, 40, TW_CADENCE_CATCH_UP, 2),
        Spec { release: true, ..once(70) },
        every(80, 1000, TW_CADENCE_SKIP, 2),
        once(85),
        Spec { release: true, ..every(90, 5, TW_CADENCE_SKIP, 0) },
        once(95),
    ];
    let mut ids = vec![0];
    ids.extend((1..).zip(specs).map(|(data, spec)| wheel.add(Spec { data, ..spec }).1));
    wheel.pause(ids[4]);
    for held in [0, 0, ids[9], 0, 0, 0] {
        assert_eq!(wheel.next(100, held).0, TW_OK);
    }
    wheel.finish(ids[8]);
    wheel.pause(ids[11]);
    wheel.reset(ids[12], When::At(500));
    wheel.cancel(ids[13]);
    wheel.add(Spec { data: 15, ..once(99) });
    wheel
}

#[test]
fn this_release_still_writes_the_latest() {
    assert!(scene().save().unwrap() == VERSION_2);
}

#[test]
fn each_has_exactly_this_future() {
    assert_future(VERSION_1, ((1 << 30) + 1) << 32, [0, 1, 11]);
    assert_future(VERSION_2, WORN << 32, [17, 18, 19]);
}

fn assert_future(bytes: &[u8], next_lap: tw_id, next_indices: [tw_id; 3]) {
    let loaded = Recorder::load(bytes, |_, _| {}).unwrap();
    let wheel = &loaded.wheel;
    let describe = |notice| match notice {
        Notice::Run(it) => format!("{} run {} due {}", it.data, it.run, it.due),
        Notice::Release(it) if it.why == TW_END_FIRED => format!("{} fired", it.data),
        Notice::Release(it) if it.why == TW_END_CANCELLED => format!("{} cancelled", it.data),
        Notice::Release(it) => panic!("{it:?}"),
    };
    let heard = || loaded.take_notices().into_iter().map(describe).collect::<Vec<_>>().join(", ");
    let pass = |now| {
        assert_eq!(wheel.advance(now, 0).0, TW_OK);
        heard()
    };
    assert_eq!(heard(), "10 fired, 13 cancelled");
    wheel.check();
    assert_eq!((wheel.now(), wheel.pending()), (100, 13));
    for stale in [1 << 32, WORN << 32, (WORN + 2) << 32, WORN << 32 | 1, WORN << 32 | 11] {
        assert_eq!(wheel.cancel(stale), TW_NOT_FOUND);
    }
    let new_ids = [(); 3].map(|()| wheel.after(TW_NEVER));
    assert_eq!(new_ids, next_indices.map(|index| next_lap | index));

    assert_eq!(pass(100), "8 run 2 due 40, 8 run 3 due 70, 14 run 1 due 95, 9 run 2 due 100");
    assert_eq!(pass(100), "15 run 1 due 99");
    assert_eq!(pass(460), "6 run 1 due 400, 7 run 1 due 450");
    assert_eq!(pass(500), "1 run 1 due 500, 2 run 1 due 500, 12 run 1 due 500");
    assert_eq!(wheel.pause_group(7), (TW_OK, 2));
    assert_eq!(wheel.resume_group(7), (TW_OK, 2));
    for paused in [WORN << 32 | 5, WORN << 32 | 12] {
        assert_eq!(wheel.resume(paused), TW_OK);
    }
    assert_eq!(pass(700), "7 run 2 due 510, 4 run 1 due 570, 6 run 2 due 700, 6 fired");
    assert_eq!(pass(TW_NEVER), "11 run 2 due 1480, 3 run 1 due 1048576");
    let (pending, peak, scheduled, runs, fired, cancelled) = (4, 192, 214, 21, 13, 197);
    let expected =
        Counters { pending, peak, scheduled, runs, fired, cancelled, refused: 0, stopped: 0 };
    assert_eq!(wheel.counters(), expected);
}
