//! The inbox, through the C ABI and then the Rust API.

mod rig;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{ptr, thread};

use timewheel::ffi::*;
use timewheel::{Error, NEVER, TimerId, TimerSpec, Wheel, WheelOptions};

use self::rig::*;
use crate::support::allocator::{Refuse, metered, refusing, usage};
use crate::support::handle::last_error;

#[test]
fn requests_apply_in_order_and_inboxes_in_order_of_making() {
    let game = Game::new();
    let (first, second) = (game.inbox(0), game.inbox(0));
    second.add(3, 0);
    first.add(1, 0);
    assert_eq!(c!(tw_inbox_cancel_group(first.0, 1)), TW_OK);
    first.add(2, -5);
    assert_eq!(c!(tw_wheel_pending(game.wheel.get())), 0);
    let round = [Added(1), cancelled(1), Added(2), Added(3)];
    assert_eq!(game.advance(7, 0), [round, [Ran(2), fired(2), Ran(3), fired(3)]].concat());
}

#[test]
fn delays_count_from_the_pass_and_requests_come_before_its_runs() {
    let game = Game::new();
    let inbox = game.inbox(0);
    (1..=3).for_each(|number| inbox.add(number, 10));
    assert_eq!((game.advance(100, 0).len(), game.advance(109, 0)), (3, vec![]));
    let ids = game.ids.take();
    assert_eq!(c!([tw_inbox_cancel(inbox.0, ids[0]), tw_inbox_reset(inbox.0, ids[1], 5)]), [0; 2]);
    assert_eq!(game.advance(110, 0), [cancelled(1), Ran(3), fired(3)]);
    assert_eq!((game.advance(114, 0), game.advance(115, 0)), (vec![], vec![Ran(2), fired(2)]));
}

#[test]
fn requests_wait_between_the_parts_of_a_pass() {
    for (later, expected) in [(5, [Ran(2), fired(2)]), (6, [cancelled(2), Added(3)])] {
        let game = Game::new();
        let inbox = game.inbox(0);
        (1..=2).for_each(|number| inbox.add(number, 0));
        assert_eq!(game.advance(5, 1), [Added(1), Added(2), Ran(1), fired(1)]);
        assert_eq!(c!(tw_inbox_cancel_group(inbox.0, 1)), TW_OK);
        inbox.add(3, 9);
        assert_eq!(game.advance(later, 1), expected);
    }
}

#[test]
fn next_applies_requests_only_as_a_pass_starts() {
    let game = Game::new();
    let (inbox, mut event) = (game.inbox(0), tw_event::default());
    let mut next = || (c!(tw_wheel_next(game.wheel.get(), 5, &mut event)), event.user_data.addr());
    inbox.add(1, 0);
    assert_eq!(next(), (TW_OK, 1));
    inbox.add(2, 0);
    assert_eq!([next(), next()], [(TW_NOT_FOUND, 0), (TW_OK, 2)]);
}

#[test]
fn a_post_made_during_the_round_waits_for_the_next() {
    let inbox = std::rc::Rc::new(std::cell::OnceCell::<Posts>::new());
    let echo = inbox.clone();
    let game = Game::with(0, move |_, seen| {
        if let Added(number) = seen {
            echo.get().unwrap().add(number + 1, NEVER);
        }
    });
    inbox.get_or_init(|| game.inbox(1)).add(1, NEVER);
    assert_eq!([game.advance(0, 0), game.advance(0, 0)], [[Added(1)], [Added(2)]]);
}

#[test]
fn a_full_inbox_refuses_the_post_and_a_full_or_freed_wheel_releases_it() {
    let game = Game::with(1, |_, _| {});
    let inbox = game.inbox(2);
    (1..=2).for_each(|number| inbox.add(number, 9));
    assert_eq!(inbox.each_kind(), [TW_ERR_FULL; 4]);
    assert_eq!(game.advance(0, 0), [Added(1), Refused(2)]);
    inbox.add(3, 0);
    game.free();
    assert_eq!(inbox.each_kind(), [TW_ERR_STOPPED; 4]);
    assert_eq!(game.log.take(), [Refused(3), Released(1, TW_END_STOPPED)]);
}

#[test]
fn a_freed_inbox_is_still_applied_and_then_gives_its_memory_back() {
    let game = Game::new();
    game.inbox(1000).add(1, 0);
    assert_eq!(game.advance(0, 0), [Added(1), Ran(1), fired(1)]);
    let before = usage().bytes;
    metered(true, || game.advance(0, 0));
    assert!(before - usage().bytes > 1000 * 32);
}

#[test]
fn the_wheel_can_be_freed_from_any_hook_of_the_round() {
    let cases = [
        (Added(1), vec![Added(1), Refused(2), Refused(3), Released(1, TW_END_STOPPED)]),
        (Refused(2), vec![Added(1), Refused(2), Refused(3), Released(1, TW_END_STOPPED)]),
        (cancelled(1), vec![Added(1), Refused(2), cancelled(1), Refused(3)]),
    ];
    for (trigger, expected) in cases {
        let game = Game::with(1, move |game, seen| _ = (seen == trigger).then(|| game.free()));
        let (first, second) = (game.inbox(0), game.inbox(0));
        (1..=2).for_each(|number| first.add(number, 0));
        assert_eq!(c!(tw_inbox_cancel_group(first.0, 1)), TW_OK);
        second.add(3, 0);
        assert_eq!(game.advance(0, 0), expected);
        assert_eq!(second.each_kind(), [TW_ERR_STOPPED; 4]);
    }
}

#[test]
fn next_wakeup_is_now_while_a_request_waits() {
    let game = Game::new();
    let (inbox, wakeup) = (game.inbox(0), || c!(tw_wheel_next_wakeup(game.wheel.get())));
    game.advance(50, 0);
    assert_eq!(wakeup(), NEVER);
    inbox.add(1, 1);
    assert_eq!(wakeup(), 50);
    game.advance(50, 0);
    assert_eq!(wakeup(), 51);
}

#[test]
fn bad_input_is_refused_at_the_call() {
    let game = Game::new();
    let (flags, size) = (1, 4);
    let misfits =
        [tw_inbox_options { flags, ..options(1) }, tw_inbox_options { size, ..options(1) }];
    for bad in misfits.into_iter().chain([options((1 << 24) + 1), options(u64::MAX)]) {
        assert_eq!(game.open(bad).err(), Some(TW_ERR_ARGUMENT));
    }
    let starved = refusing(Refuse::Only(1), || metered(true, || game.open(options(0)).err()));
    assert_eq!(starved, (Some(TW_ERR_MEMORY), true));
    let (inbox, mut out) = (game.inbox(0), ptr::null_mut());
    let answers = c!([
        tw_inbox_new(ptr::null_mut(), ptr::null(), &mut out),
        tw_inbox_new(game.wheel.get(), ptr::null(), ptr::null_mut()),
        tw_inbox_add(inbox.0, ptr::null()),
        tw_inbox_cancel_group(inbox.0, 0),
        inbox.try_add(tw_timer_spec { period: -1, ..spec(1, 0) }),
        inbox.try_add(tw_timer_spec { max_runs: 2, ..spec(1, 0) }),
    ]);
    assert_eq!(answers, [TW_ERR_ARGUMENT; 6]);
    assert_eq!(Posts(ptr::null_mut()).each_kind(), [TW_ERR_ARGUMENT; 4]);
    assert!(last_error().contains("inbox is NULL"));
    assert_eq!(game.advance(0, 0), []);
}

#[test]
fn no_post_allocates_whatever_it_answers() {
    let game = Game::new();
    let inbox = game.inbox(4);
    let on_new_thread = || {
        let post = || (metered(true, || inbox.each_kind()), usage().requests);
        thread::scope(|scope| scope.spawn(post).join().unwrap())
    };
    assert_eq!([on_new_thread(), on_new_thread()], [([TW_OK; 4], 0), ([TW_ERR_FULL; 4], 0)]);
    game.free();
    assert_eq!(on_new_thread(), ([TW_ERR_STOPPED; 4], 0));
}

#[test]
fn in_a_race_with_free_exactly_the_accepted_posts_are_released() {
    const THREADS: usize = 6;
    for round in 0..100 {
        let (game, numbers) = (Game::with(20, |_, _| {}), AtomicUsize::new(0));
        let (inbox, mut log) = (game.inbox(if round % 2 == 0 { 8 } else { 4096 }), Vec::new());
        let post_until_stopped = || {
            let mut accepted = Vec::new();
            loop {
                let number = numbers.fetch_add(1, Relaxed);
                match inbox.try_add(spec(number, number as tw_time % 3)) {
                    TW_OK => accepted.push(number),
                    TW_ERR_FULL => thread::yield_now(),
                    _ => return accepted,
                }
            }
        };
        let mut accepted = thread::scope(|scope| {
            let posters = [(); THREADS].map(|()| scope.spawn(post_until_stopped));
            while log.len() <= round {
                log.extend(game.advance(log.len() as tw_time, 0));
            }
            game.free();
            posters.map(|poster| poster.join().unwrap()).concat()
        });
        let number_released = |seen| match seen {
            Released(number, _) | Refused(number) => Some(number),
            _ => None,
        };
        log.extend(game.log.take());
        let mut released: Vec<_> = log.into_iter().filter_map(number_released).collect();
        accepted.sort_unstable();
        released.sort_unstable();
        assert_eq!(released, accepted);
    }
}

#[test]
fn rust_posts_apply_in_order_and_on_added_learns_the_id() {
    let mut wheel = Wheel::<TimerId>::new();
    let inbox = wheel.inbox(8, |id, payload| *payload = id).unwrap();
    let [doomed, moved] = [(); 2].map(|()| wheel.schedule(1, TimerId::default()).unwrap());
    inbox.add(TimerSpec::after(0).group(7), doomed).unwrap();
    let posts = [inbox.cancel_group(7), inbox.cancel(doomed), inbox.reset(moved, 5)];
    inbox.add(TimerSpec::after(0), doomed).unwrap();
    assert_eq!((posts, wheel.next_wakeup()), ([Ok(()); 3], 0));
    let event = wheel.begin(10).unwrap();
    assert_eq!((wheel[event.id], event.due), (event.id, 10));
    inbox.cancel(moved).unwrap();
    assert_eq!((wheel.begin(10), wheel.remaining(moved)), (None, Some(5)));
}

#[test]
fn rust_payloads_come_back_or_are_dropped_by_the_wheel() {
    let mut wheel = Wheel::with_options(WheelOptions::new().max_pending(1)).unwrap();
    assert!(matches!(wheel.inbox(0, |_, _| {}), Err(Error::Argument(_))));
    let (inbox, token) = (wheel.inbox(2, |_, _| {}).unwrap(), Arc::new(()));
    let post =
        |period| inbox.add(TimerSpec::after(9).every(period), token.clone()).map_err(|it| it.error);
    let answers = [post(-1), post(1), post(1), post(1)];
    assert!(matches!(answers, [Err(Error::Argument(_)), Ok(()), Ok(()), Err(Error::Full(_))]));
    assert_eq!((wheel.advance(0, |_, _| {}), Arc::strong_count(&token)), (0, 2));
    post(1).unwrap();
    drop(wheel);
    assert_eq!((post(1), Arc::strong_count(&token)), (Err(Error::Stopped), 1));
}

#[test]
fn a_post_that_a_rust_wheel_has_no_room_for_is_handed_back() {
    let mut wheel = Wheel::with_options(WheelOptions::new().max_pending(1)).unwrap();
    let (inbox, (sender, refusals)) =
        (wheel.inbox(2, |_, _| {}).unwrap(), std::sync::mpsc::channel());
    wheel.on_refused(move |refused| sender.send(refused).unwrap()).unwrap();
    for name in ["first", "second"] {
        inbox.add(TimerSpec::after(5), name).unwrap();
    }
    wheel.advance(0, |_, _| {});
    let refused = refusals.try_recv().unwrap();
    assert!(matches!((refused.error, refused.payload), (Error::Full(_), "second")));
}
