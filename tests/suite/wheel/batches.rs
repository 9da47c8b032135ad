//! A batch call does exactly what the single calls would.

use std::cell::RefCell;
use std::ptr::{null, null_mut};
use std::rc::Rc;

use timewheel::ffi::*;

use super::differential::for_seeds;
use crate::support::choices::Choices;
use crate::support::handle::{Handle, Notice, Wheel, last_error};
use crate::support::values::{Options, Spec, TW_NEVER, When};

type Log = RefCell<Vec<String>>;

fn overall(statuses: &[tw_status]) -> tw_status {
    if statuses.iter().all(|&status| status == TW_OK) { TW_OK } else { TW_MIXED }
}

/// One random call on up to 80 timers, among them repeated, stale and running ones.
fn act(wheel: &Handle, choices: &mut Choices, ids: &RefCell<Vec<tw_id>>, batches: bool) -> String {
    let timers: Vec<_> = (0..choices.up_to(80))
        .map(|_| {
            let (ids, delay) = (ids.borrow(), choices.magnitude(18));
            let id = ids[ids.len() - 1 - choices.index(ids.len().min(400))];
            (id, choices.pick(&[delay, delay, delay, 0, -5, TW_NEVER]))
        })
        .collect();
    let (targets, delays): (Vec<_>, Vec<_>) = timers.iter().copied().unzip();
    let singly = |statuses: Vec<_>| (overall(&statuses), statuses);
    let answers = match (choices.up_to(3), batches) {
        (0, true) => wheel.cancel_many(&targets),
        (0, false) => singly(targets.iter().map(|&id| wheel.cancel(id)).collect()),
        (1, true) => wheel.reset_many(&timers),
        (1, false) => {
            singly(timers.iter().map(|it| wheel.reset(it.0, When::After(it.1))).collect())
        }
        (_, true) => {
            let (status, statuses, added) = wheel.schedule_many(&delays);
            ids.borrow_mut().extend(added);
            (status, statuses)
        }
        (_, false) => {
            let add = |(data, &delay)| wheel.schedule(When::After(delay), true, data);
            let (statuses, added): (_, Vec<_>) = delays.iter().enumerate().map(add).unzip();
            ids.borrow_mut().extend(added);
            singly(statuses)
        }
    };
    format!("{answers:?}")
}

fn history(seed: u64, batches: bool) -> (Vec<String>, Vec<tw_id>, Vec<u8>) {
    let mut choices = Choices::from_seed(seed);
    let (log, ids) = (Rc::new(Log::default()), Rc::new(RefCell::new(vec![0])));
    let (release, max_pending) = (choices.one_in(2), choices.pick(&[0, 300]));
    let (written, known) = (Rc::clone(&log), Rc::clone(&ids));
    let hook = move |wheel: &Handle, notice| {
        written.borrow_mut().push(format!("{notice:?}"));
        match notice {
            Notice::Run(event) if event.id % 16 == 0 => {
                let answers = act(wheel, &mut Choices::from_seed(event.id), &known, batches);
                written.borrow_mut().push(answers);
            }
            // Its neighbour is often later in the same batch.
            Notice::Release(ending) if ending.id % 4 == 0 => _ = wheel.cancel(ending.id + 1),
            _ => {}
        }
    };
    let wheel = Wheel::new(Options { release, max_pending, ..Options::default() }, hook).unwrap();
    for _ in 0..150 {
        let spec = Spec { period: 900, max_runs: 3, release: true, ..Spec::plain(When::After(70)) };
        let repeat = wheel.add(spec).1;
        ids.borrow_mut().push(repeat);
        let answers = act(&wheel, &mut choices, &ids, batches);
        log.borrow_mut().push(answers);
        if choices.one_in(4) {
            wheel.advance(wheel.now() + choices.magnitude(12), 0);
        }
    }
    wheel.check();
    (log.take(), ids.borrow().clone(), wheel.save().unwrap())
}

#[test]
fn batches_give_the_answers_runs_and_wheel_of_single_calls() {
    for_seeds(20, |seed| assert!(history(seed, true) == history(seed, false)));
}

#[test]
fn a_release_may_free_the_wheel_in_the_middle_of_a_batch() {
    let answers = Rc::new(RefCell::new(None));
    let written = Rc::clone(&answers);
    let wheel = Wheel::new(Options { release: true, ..Options::default() }, move |wheel, _| {
        if !wheel.is_freed() {
            wheel.free();
            written.replace(Some((wheel.schedule_many(&[1, 1]), wheel.reset_many(&[(1, 1)]))));
        }
    })
    .unwrap();
    let ids = wheel.schedule_many(&[5; 3]).2;
    assert_eq!(wheel.cancel_many(&ids), (TW_MIXED, vec![TW_OK, TW_NOT_FOUND, TW_NOT_FOUND]));
    let stopped = |count| vec![TW_ERR_STOPPED; count];
    let expected = ((TW_ERR_STOPPED, stopped(2), vec![0; 2]), (TW_ERR_STOPPED, stopped(1)));
    assert_eq!(answers.take(), Some(expected));
}

#[test]
fn arrays_may_be_null_only_where_nothing_is_read() {
    let (mut wheel, item) = (null_mut(), tw_schedule_item::default());
    // SAFETY: each pointer is NULL or to a local, and the wheel is freed last.
    unsafe {
        assert_eq!(tw_wheel_new(null(), &mut wheel), TW_OK);
        assert_eq!(tw_wheel_cancel_many(wheel, null(), 0, null_mut()), TW_OK);
        assert_eq!(tw_wheel_schedule_many(wheel, &item, 1, null_mut(), null_mut()), TW_OK);
        assert_eq!(tw_wheel_cancel_many(wheel, &0, 1, null_mut()), TW_MIXED);
        let (mut id, mut status) = (7, 7);
        assert_eq!(tw_wheel_schedule_many(wheel, null(), 1, &mut id, &mut status), TW_ERR_ARGUMENT);
        assert_eq!((id, status), (0, TW_ERR_ARGUMENT));
        assert_eq!(
            last_error(),
            "tw_wheel_schedule_many: the array of timers is NULL, or too long"
        );
        assert_eq!(tw_wheel_cancel_many(wheel, &0, usize::MAX, &mut status), TW_ERR_ARGUMENT);
        assert_eq!(tw_wheel_reset_many(null_mut(), null(), 0, null_mut()), TW_ERR_ARGUMENT);
        assert_eq!(tw_wheel_pending(wheel), 1);
        tw_wheel_free(wheel);
    }
}
