//! What only Rust callers see. The behaviour suite, which covers every store, is in
//! `bindings/python/tests/delay_queue`.

use std::sync::{Barrier, mpsc};
use std::thread;
use std::time::{Duration, UNIX_EPOCH};

use tempfile::TempDir;
use timewheel_queue::{
    Backoff, Consumer, ConsumerOptions, DelayQueue, ErrorKind, MAX_ID, MINUTE, MessageState, NEVER,
    Outcome, QueueItem, QueueOptions, Rule, SECOND, When,
};

fn open() -> (DelayQueue, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let options = QueueOptions::new().manual_clock();
    (DelayQueue::with_options(folder.path().join("queue.db"), options).unwrap(), folder)
}

#[test]
#[cfg(feature = "c-api")]
fn committed_header_equals_the_generated_one() {
    let fresh = include_str!(concat!(env!("OUT_DIR"), "/timewheel_queue.h"));
    assert!(include_str!("../../include/timewheel_queue.h") == fresh, "run `make header`");
}

#[test]
fn times_come_from_std_and_round_up() {
    let (queue, _folder) = open();
    queue.set_time(100 * SECOND).unwrap();
    queue.put("delay", b"", Duration::from_nanos(1)).unwrap();
    queue.put("time", b"", UNIX_EPOCH + Duration::from_secs(200)).unwrap();
    queue.put("before the epoch", b"", UNIX_EPOCH - Duration::from_secs(1)).unwrap();
    queue.put("never", b"", Duration::MAX).unwrap();
    let listed = queue.list(MessageState::Unclaimed, None, 10).unwrap();
    let due: Vec<_> = listed.iter().map(|message| message.due).collect();
    assert_eq!(due, [0, 100 * SECOND + 1000, 200 * SECOND, NEVER]);

    queue.set_time(NEVER).unwrap();
    assert_eq!(queue.claim(10, 0, NEVER).unwrap().len(), 3);
}

#[test]
fn a_batch_mixes_new_and_replacing_items_or_names_the_bad_one() {
    let (queue, _folder) = open();
    let item = |id, payload| QueueItem::new(id, payload, When::After(0));
    assert_eq!(
        queue.put_many(&[item("a", b"1"), item("a", b"2"), item("a", b"3").replace()]),
        Ok(2)
    );
    let long = "x".repeat(MAX_ID + 1);
    let error = queue.put_many(&[item("b", b""), item(&long, b"")]).unwrap_err();
    assert_eq!(error.to_string(), "item 1: id is 513 bytes, over the limit of 512");
    let messages = queue.claim(10, 0, MINUTE).unwrap();
    assert_eq!(messages.iter().map(|message| &message.payload).collect::<Vec<_>>(), [b"3"]);
}

#[test]
fn a_handler_that_panics_has_failed() {
    let (queue, _folder) = open();
    queue.put("poison", b"", When::After(0)).unwrap();
    let options = ConsumerOptions::new().backoff(Backoff::ladder([0, 0]));
    let consumer = Consumer::new(&queue, options).unwrap();
    let handler = |message: &timewheel_queue::Message| -> Outcome {
        if message.attempt == 3 {
            consumer.stop().unwrap();
        }
        panic!("on purpose")
    };
    assert_eq!(consumer.run(handler), Ok(()));
    assert_eq!(queue.list(MessageState::Dead, None, 10).unwrap()[0].attempt, 3);
}

#[test]
fn a_ladder_runs_on_the_manual_clock_and_ends_in_the_hook() {
    let (queue, _folder) = open();
    let (sender, dead) = mpsc::channel();
    let options = ConsumerOptions::new().backoff(Backoff::ladder([MINUTE]));
    let options = options.on_dead(move |message| sender.send(message.clone()).unwrap());
    let consumer = Consumer::new(&queue, options).unwrap();
    queue.put("a", b"lamp", When::After(0)).unwrap();
    assert_eq!(consumer.run_due(|message| consumer.snooze(message, SECOND)), Ok(1));
    for (now, attempts) in [(SECOND, 1), (MINUTE + SECOND, 0), (2 * MINUTE + SECOND, 1)] {
        queue.set_time(now).unwrap();
        assert_eq!(consumer.run_due(|it| consumer.retry_after(it, 2 * MINUTE)), Ok(attempts));
    }
    assert_eq!(dead.try_recv().ok(), queue.get("a").unwrap());

    assert_eq!(queue.requeue_dead(When::After(0)), Ok(1));
    assert_eq!(consumer.report(&consumer.next(0).unwrap().unwrap(), Outcome::GiveUp), Ok(true));
    assert_eq!(dead.try_recv().ok(), queue.get("a").unwrap());
}

#[test]
fn a_series_follows_its_rule() {
    let (queue, _folder) = open();
    let rule = Rule::cron("0 */6 * * *", "Asia/Kolkata").count(3);
    let times = [30, 390, 750].map(|minutes| minutes * MINUTE);
    assert!(rule.occurrences(0).unwrap().eq(times));
    assert_eq!(queue.put_recurring("a", b"", &rule), Ok(true));
    queue.set_time(NEVER).unwrap();
    for due in times {
        let message = queue.claim(9, 0, MINUTE).unwrap().remove(0);
        assert_eq!((message.due, &message.occurrence.as_ref().unwrap().rule), (due, &rule));
        assert_eq!(queue.ack(&message), Ok(true));
    }
    assert_eq!(queue.is_empty(), Ok(true));
}

#[test]
fn handlers_run_side_by_side() {
    let (queue, _folder) = open();
    (0..8).for_each(|id| assert_eq!(queue.put(&id.to_string(), b"", When::After(0)), Ok(true)));
    let (consumer, all) = (Consumer::new(&queue, ConsumerOptions::new()).unwrap(), Barrier::new(8));
    let handler = |_: &_| {
        all.wait();
        consumer.stop().unwrap();
        Outcome::Success
    };
    assert_eq!(consumer.run_concurrently(0, handler).unwrap_err().kind(), ErrorKind::Argument);
    assert_eq!((consumer.run_concurrently(8, handler), queue.len()), (Ok(()), Ok(0)));
}

#[test]
fn a_consumer_lets_go_of_a_claim_that_was_settled_without_it() {
    let (queue, folder) = open();
    queue.put("a", b"", When::After(0)).unwrap();
    let consumer = Consumer::new(&queue, ConsumerOptions::new().lease(SECOND / 100)).unwrap();
    assert_eq!(queue.ack(&consumer.next(0).unwrap().unwrap()), Ok(true));
    queue.stop().unwrap();
    // A message in hand puts off the closing of the store.
    let has_closed = |_| {
        thread::sleep(Duration::from_millis(5));
        let mut files = std::fs::read_dir("/proc/self/fd").unwrap().flatten();
        !files.any(|it| it.path().read_link().is_ok_and(|it| it.starts_with(folder.path())))
    };
    assert!((0..4000).any(has_closed));
}

#[test]
fn stop_ends_the_waits_of_every_clone() {
    let (queue, _folder) = open();
    let consumer = Consumer::new(&queue, ConsumerOptions::new()).unwrap();
    let clone = queue.clone();
    thread::scope(|scope| {
        let claiming = scope.spawn(|| clone.claim(1, NEVER, MINUTE));
        let running = scope.spawn(|| consumer.run(|_| Outcome::Success));
        thread::sleep(Duration::from_millis(50));
        queue.stop().unwrap();
        assert_eq!(claiming.join().unwrap().unwrap_err().kind(), ErrorKind::Stopped);
        assert_eq!(running.join().unwrap(), Ok(()));
    });
}

#[test]
fn a_delay_that_is_todays_unix_time_is_refused() {
    let (queue, _folder) = open();
    let today = UNIX_EPOCH.elapsed().unwrap();
    queue.put("a", b"", Duration::ZERO).unwrap();
    let message = queue.claim(1, 0, MINUTE).unwrap().remove(0);
    let refusals = [
        queue.put("b", b"", today),
        queue.reschedule("a", today),
        queue.requeue("a", today),
        queue.nack(&message, today),
        queue.extend(&message, today.as_nanos() as i64),
    ];
    for error in refusals.map(Result::unwrap_err) {
        assert!(error.kind() == ErrorKind::Argument && error.to_string().contains("Unix time"));
    }
    assert!(queue.ack(&message).unwrap() && queue.is_empty().unwrap());
}
