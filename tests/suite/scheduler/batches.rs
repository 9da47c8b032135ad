//! Calls on many timers.

use timewheel::{Error, Event, SchedulerOptions, Status};

use super::rig::*;

#[test]
fn each_item_gets_the_answer_of_the_single_call() {
    let scheduler = build(SchedulerOptions::new().manual_clock().max_pending(3));
    let (sender, fired) = reports();
    let timers = [(2, 'a'), (1, 'b'), (2, 'c'), (1, 'd')].map(|(delay, name)| {
        let sender = sender.clone();
        (delay * MS, move |_: &Event| sender.send(name).unwrap())
    });
    let [Ok(a), Ok(b), Ok(_), Err(Error::Full(_))] = scheduler.schedule_many(timers).unwrap()[..]
    else {
        panic!("only the fourth is refused");
    };
    assert_eq!(scheduler.cancel_many(&[b, b]), Ok(vec![Status::Done, Status::NotFound]));
    let answers = scheduler.reset_many(&[(b, 0), (a, 2 * MS)]);
    assert_eq!(answers, Ok(vec![Ok(Status::NotFound), Ok(Status::Done)]));
    assert_eq!((pass_at(&scheduler, 2 * MS), fired.so_far()), (2, vec!['c', 'a']));
}

#[test]
fn a_release_may_call_the_scheduler_in_the_middle_of_a_batch() {
    let scheduler = manual();
    let (later, handle) = (silent(&scheduler, FAR), scheduler.handle());
    let first = scheduler.add(FAR, releasing(move || _ = handle.cancel(later))).unwrap();
    let answers = on_thread(&scheduler, move |it| it.cancel_many(&[first, later])).result();
    assert_eq!(answers, Ok(vec![Status::Done, Status::NotFound]));
}

#[test]
fn a_batch_counts_from_one_reading_of_the_clock_and_wakes_the_thread() {
    with_threads(1, |scheduler| {
        let (far, ran) = watched(&scheduler, FAR);
        let (sender, deadlines) = reports();
        let timer = |_| {
            let sender = sender.clone();
            (MS, move |event: &Event| sender.send(event.due).unwrap())
        };
        scheduler.schedule_many((0..500).map(timer)).unwrap();
        let first = deadlines.result();
        (1..500).for_each(|_| assert_eq!(deadlines.result(), first));
        scheduler.reset_many(&[(far, MS)]).unwrap();
        assert_eq!(ran.result().id, far);
    });
}
