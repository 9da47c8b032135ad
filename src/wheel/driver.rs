//! What runs user code around the engine: passes, releases and the inboxes' requests.
//!
//! User code may call back in, so the engine is only ever borrowed between one piece of it and the next.

use super::engine::{Budget, Cancelled, Ended, Engine, Finished, LOOK_AHEAD, Seek};
use crate::inbox::{Inboxes, Request};
use crate::timer::When;
use crate::{Event, Refused, Status, Time, TimerId};

/// What [`Wheel::advance_with_budget`](crate::Wheel::advance_with_budget) got done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The number of runs.
    pub fired: usize,
    /// The budget ran out. A call with no later `now` continues the same pass.
    pub more: bool,
}

/// A wheel as one language holds it.
pub(crate) trait Driver {
    type Payload;
    type Attachment: Copy;
    /// Whom to tell of the timers that come through an inbox.
    type Listener: Clone;

    fn engine<R>(&mut self, body: impl FnOnce(&mut EngineOf<Self>) -> R) -> R;
    fn inboxes<R>(&mut self, body: impl FnOnce(&mut InboxesOf<Self>) -> R) -> R;
    fn release(&mut self, ended: Ended<Self::Payload, Self::Attachment>);
    fn tell_added(&mut self, id: TimerId, listener: Self::Listener);
    fn tell_refused(&mut self, refused: Refused<Self::Payload>, attachment: Option<Self::Attachment>);

    /// Whether the wheel is being freed.
    fn is_stopped(&self) -> bool {
        false
    }

    /// Starts loading what a run will need.
    fn warm(_: &Self::Payload) {}

    #[inline(always)]
    fn cancel(&mut self, id: TimerId) -> Status {
        match self.engine(|engine| engine.cancel(id)) {
            Cancelled::Ended(ended) => {
                self.release(ended);
                Status::Done
            }
            Cancelled::Running => Status::Running,
            Cancelled::NotFound => Status::NotFound,
        }
    }

    /// Calls `call` for each item in turn, while the timers of the next ones load.
    #[inline(always)]
    fn for_each_timer<Item>(
        &mut self,
        items: &[Item],
        id_of: impl Fn(&Item) -> TimerId,
        needs_record: bool,
        mut call: impl FnMut(&mut Self, usize, &Item),
    ) {
        let prefetch = |this: &mut Self, item| this.engine(|it| it.prefetch(id_of(item), needs_record));
        items.iter().take(LOOK_AHEAD).for_each(|item| prefetch(self, item));
        for (place, item) in items.iter().enumerate() {
            items.get(place + LOOK_AHEAD).inspect(|item| prefetch(self, item));
            call(self, place, item);
        }
    }

    fn cancel_group(&mut self, group: u64) -> usize {
        let (members, mut doomed) = self.engine(|engine| engine.cancel_group(group, 0));
        while let Some(ended) = self.engine(|engine| engine.reap(&mut doomed)) {
            self.release(ended);
        }
        members
    }

    /// False if the timer has no run in progress.
    #[inline(always)]
    fn finish(&mut self, id: TimerId) -> bool {
        let is_stopped = self.is_stopped();
        match self.engine(#[inline(always)] |engine| engine.finish(id, is_stopped)) {
            Finished::Ended(ended) => self.release(ended),
            Finished::Kept => {}
            Finished::NotFound => return false,
        }
        true
    }

    fn finish_open_runs(&mut self) {
        let mut from = 0;
        while let Some(id) = self.engine(|engine| engine.next_open_run(&mut from)) {
            self.finish(id);
        }
    }

    fn next_wakeup(&mut self) -> Time {
        let has_requests = self.inboxes(|inboxes| inboxes.have_requests());
        self.engine(|engine| if has_requests { engine.now() } else { engine.next_wakeup() })
    }

    /// Runs a pass. Each run is described into `note`, and then handed to `run`.
    #[inline(always)]
    fn advance<Note>(
        &mut self,
        now: Time,
        budget: usize,
        note: &mut Note,
        describe: impl Fn(&mut Note, &Event, &Self::Payload),
        mut run: impl FnMut(&mut Self, TimerId, &Note),
    ) -> Progress {
        let (mut budget, mut fired) = (Budget::new(budget), 0);
        self.enter_pass(now);
        loop {
            let begun = self.begin(&mut budget, #[inline(always)] |event, payload| {
                describe(note, event, payload);
                event.id
            });
            let id = match begun {
                Ok(id) => id,
                Err(more) => return Progress { fired, more },
            };
            run(self, id, note);
            self.finish(id);
            fired += 1;
        }
    }

    /// Begins the next run of the pass at `now`. `None` ends the pass.
    #[inline(always)]
    fn next<R>(&mut self, now: Time, view: impl FnOnce(&Event, &Self::Payload) -> R) -> Option<R> {
        self.enter_pass(now);
        self.begin(&mut Budget::new(0), view).ok()
    }

    /// With no run to begin, says whether that is for want of budget.
    #[inline(always)]
    fn begin<R>(
        &mut self,
        budget: &mut Budget,
        view: impl FnOnce(&Event, &Self::Payload) -> R,
    ) -> Result<R, bool> {
        if self.is_stopped() {
            return Err(false);
        }
        self.engine(#[inline(always)] |engine| match engine.seek(budget, Self::warm) {
            Seek::Due(due) => Ok(engine.begin(due, view)),
            Seek::Done => Err(false),
            Seek::More => Err(true),
        })
    }

    #[inline(always)]
    fn enter_pass(&mut self, now: Time) {
        if self.inboxes(|inboxes| inboxes.are_open()) && self.engine(|it| it.prepare_pass(now)) {
            self.apply_requests();
        }
        self.engine(|engine| engine.enter_pass(now));
    }

    #[inline(never)]
    fn apply_requests(&mut self) {
        self.inboxes(Inboxes::begin_round);
        while let Some((request, listener)) = self.inboxes(Inboxes::take) {
            match request {
                Request::Add(spec, payload, attachment) => {
                    match self.engine(|engine| engine.add(&spec, payload, attachment)) {
                        Ok(id) => self.tell_added(id, listener),
                        Err(refused) => self.tell_refused(refused, attachment),
                    }
                }
                Request::Cancel(id) => _ = self.cancel(id),
                Request::Reset(id, delay) => _ = self.engine(|it| it.reset(id, When::After(delay))),
                Request::CancelGroup(group) => _ = self.cancel_group(group),
            }
        }
    }
}

pub(crate) type EngineOf<D> = Engine<<D as Driver>::Payload, <D as Driver>::Attachment>;
pub(crate) type InboxesOf<D> =
    Inboxes<<D as Driver>::Payload, <D as Driver>::Attachment, <D as Driver>::Listener>;
