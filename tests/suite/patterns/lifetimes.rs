//! What holds for all four: their timers, stopping, panics, and being dropped at awkward times.

use std::sync::{Arc, Mutex};

use timewheel::patterns::*;
use timewheel::{Error, SchedulerHandle, SchedulerOptions, Time};

use super::rig::*;

/// One of each, with a hook due every second. The operation expires after ten.
pub struct AllFour {
    retrier: Retrier,
    keeper: LeaseKeeper,
    purgatory: Purgatory,
    _held: (IdleWatch, Lease),
}

pub struct Owners {
    retry: Reports<Notice>,
    idle: Reports<Idle>,
    lease: Reports<(Time, Loss)>,
    operation: Reports<Completion>,
}

/// `hook` is called by each attempt, idle event and renewal. `second` scales the times.
pub fn all_four(
    scheduler: &SchedulerHandle,
    second: Time,
    hook: impl Fn() + Clone + Send + Sync + 'static,
) -> (AllFour, Owners) {
    let [on_attempt, on_idle, on_renewal] = [hook.clone(), hook.clone(), hook];
    let (retrier, (task, retry)) = (retrier(scheduler), task(move |_| on_attempt()));
    retrier.start(RetrySpec::new(Backoff::fixed(second)).attempted(), task).unwrap();
    let (sender, idle) = reports();
    let idle_watch =
        IdleWatch::new(scheduler, IdleThresholds::new().read(second), move |kind, _| {
            let _ = sender.send(kind);
            on_idle();
        });
    let (keeper, lease) = keeper(scheduler, 3 * second, move |renewal| {
        renewal.report(Outcome::Success);
        on_renewal();
    });
    let _held = (idle_watch.unwrap(), keeper.hold("key").unwrap());
    let purgatory = Purgatory::new(scheduler).unwrap();
    let (_, operation) = watch(&purgatory, &["key"], 10 * second, || false);
    (AllFour { retrier, keeper, purgatory, _held }, Owners { retry, idle, lease, operation })
}

impl AllFour {
    fn refusals(&self, scheduler: &SchedulerHandle) -> [Error; 4] {
        [
            self.retrier.start(each_second(), drop).unwrap_err(),
            IdleWatch::new(scheduler, IdleThresholds::new().read(S), |_, _| {}).unwrap_err(),
            self.keeper.hold("other").unwrap_err(),
            self.purgatory.watch(["other"], S, || false, drop).unwrap_err(),
        ]
    }
}

impl Owners {
    /// How the lease and the operation ended is left to the caller: in real time they may expire.
    #[track_caller]
    pub fn each_told_once(&self) -> (Loss, Completion) {
        assert_eq!(self.retry.so_far(), [Notice::Done(RetryEnd::Stopped)]);
        self.idle.so_far();
        self.idle.assert_released();
        let [(_, loss)] = self.lease.so_far().try_into().unwrap();
        let [completion] = self.operation.so_far().try_into().unwrap();
        (loss, completion)
    }
}

const STOPPED: (Loss, Completion) = (Loss::Stopped, Completion::Stopped);

#[test]
fn max_pending_refuses_new_ones_and_breaks_none() {
    let scheduler = build(SchedulerOptions::new().manual_clock().max_pending(4));
    let (handle, (sender, was_refused)) = (scheduler.handle(), reports());
    let take_room = move || _ = sender.send(handle.schedule(S, |_| {}).is_err());
    let (all, owners) = all_four(&scheduler, S, take_room);
    assert!(all.refusals(&scheduler).iter().all(|error| matches!(error, Error::Full(_))));
    run_until(&scheduler, 9 * S);
    assert_eq!(was_refused.so_far(), [true; 27]);
    drop(all);
    assert_eq!((owners.each_told_once(), scheduler.pending()), (STOPPED, Ok(0)));
}

#[test]
fn stop_tells_each_owner_once_and_shows_none_of_their_timers() {
    let scheduler = manual();
    let (all, owners) = all_four(&scheduler, S, || {});
    let own = silent(&scheduler, FAR);
    assert_eq!((scheduler.ids().unwrap().collect(), scheduler.pending()), (vec![own], Ok(5)));
    assert_eq!(scheduler.stop().unwrap().len(), 1);
    assert_eq!(owners.each_told_once(), STOPPED);
    assert!(all.refusals(&scheduler).iter().all(|error| *error == Error::Stopped));
    drop((scheduler, all));
    owners.lease.assert_released();
}

#[test]
fn begin_runs_the_hooks_and_lends_only_the_hosts_timers() {
    let (scheduler, (sender, calls)) = (manual(), reports());
    let _all = all_four(&scheduler, S, move || _ = sender.send(()));
    let own = scheduler.schedule(S, |_| {}).unwrap();
    scheduler.set_time(S).unwrap();
    assert_eq!(scheduler.begin().unwrap().map(|run| run.event().id), Some(own));
    assert!(scheduler.begin().unwrap().is_none());
    assert_eq!(calls.so_far().len(), 3);
}

/// A panic that prints nothing.
fn fail<T>() -> T {
    std::panic::resume_unwind(Box::new(()))
}

#[test]
fn hooks_that_panic_are_called_again() {
    let (scheduler, (sender, calls)) = (manual(), reports());
    let (all, owners) = all_four(&scheduler, S, move || sender.send(()).map(|()| fail()).unwrap());
    run_until(&scheduler, 5 * S);
    assert_eq!(calls.so_far().len(), 15);
    drop(all);
    assert_eq!(owners.each_told_once(), STOPPED);
}

#[test]
fn last_notices_that_panic_harm_no_other_timer() {
    let scheduler = manual();
    let keeper = LeaseKeeper::new(&scheduler, S, |_| fail(), |_, _| fail()).unwrap();
    let (lease, purgatory) = (keeper.hold("key").unwrap(), Purgatory::new(&scheduler).unwrap());
    purgatory.watch(["key"], S, fail, |_| fail()).unwrap();
    let (_, bystander) = watch(&purgatory, &["key"], S, || false);
    assert_eq!(purgatory.check("key"), Ok(0));
    run_until(&scheduler, S);
    assert!(lease.is_lost());
    assert_eq!((bystander.so_far(), scheduler.pending()), (vec![Completion::Expired], Ok(0)));
}

#[test]
fn each_hook_may_drop_them_all_and_the_scheduler_too() {
    for (dropping_call, drops_scheduler) in (0..3).flat_map(|call| [(call, false), (call, true)]) {
        let (scheduler, doomed) = (manual(), Arc::new(Mutex::new(Vec::new())));
        let (handle, stack) = (scheduler.handle(), doomed.clone());
        let (all, owners) = all_four(&handle, S, move || drop(stack.lock().unwrap().pop()));
        let mut scheduler = Some(scheduler);
        doomed.lock().unwrap().push(Some((scheduler.take_if(|_| drops_scheduler), all)));
        doomed.lock().unwrap().resize_with(dropping_call + 1, || None);
        pass_at(&handle, S);
        assert_eq!((owners.each_told_once(), handle.pending()), (STOPPED, Ok(0)));
    }
}

#[test]
fn done_may_drop_its_purgatory() {
    let scheduler = manual();
    let purgatory = Arc::new(Purgatory::new(&scheduler).unwrap());
    let last = purgatory.clone();
    purgatory.watch(["a"], S, || false, move |_| drop(last)).unwrap();
    let (_, other) = watch(&purgatory, &["a"], 2 * S, || false);
    drop(purgatory);
    pass_at(&scheduler, S);
    assert_eq!(other.so_far(), [Completion::Stopped]);
}

#[test]
fn an_id_is_valid_on_no_other_object() {
    let schedulers = [manual(), manual()];
    let retriers = schedulers.each_ref().map(|it| retrier(it));
    let retries = retriers.each_ref().map(|it| it.start(each_second(), drop::<Attempt>).unwrap());
    assert_eq!(retries.map(|id| retriers[1].cancel(id)), [Ok(false), Ok(true)]);
    let purgatories = schedulers.each_ref().map(|it| Purgatory::new(it).unwrap());
    let operations = purgatories.each_ref().map(|it| watch(it, &["a"], S, || false).0);
    assert_eq!(operations.map(|id| purgatories[1].complete(id)), [Ok(false), Ok(true)]);
}

#[test]
fn queued_work_can_tell_that_it_is_no_longer_wanted() {
    let (scheduler, (sender, renewals)) = (manual(), reports());
    let retrier = retrier(&scheduler);
    let (cancelled, _) = deferred(&retrier, each_second());
    let (timed_out, _) = deferred(&retrier, each_second().attempt_timeout(2 * S));
    let (keeper, _) = keeper(&scheduler, 3 * S, move |renewal| drop(sender.send(renewal)));
    let leases = ["released", "expired"].map(|key| keeper.hold(key).unwrap());
    run_until(&scheduler, S);
    let (attempts, renewals) = ([cancelled.result(), timed_out.result()], renewals.so_far());
    let wanted = || {
        let attempts = attempts.iter().map(Attempt::is_wanted);
        attempts.chain(renewals.iter().map(Renewal::is_wanted)).collect::<Vec<_>>()
    };
    assert_eq!(wanted(), [true; 4]);

    let [released, _expired] = leases;
    drop((released, retrier.cancel(attempts[0].id())));
    assert_eq!(wanted(), [false, true, false, true]);
    run_until(&scheduler, 2 * S);
    scheduler.set_time(3 * S).unwrap();
    assert_eq!(wanted(), [false; 4]);
}
