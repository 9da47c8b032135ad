//! Which thread is in which timer's user code, and who waits for whom.

use std::collections::HashMap;

use foldhash::fast::RandomState;
use smallvec::{SmallVec, smallvec};

use super::sync::Thread;
use crate::error::OutOfMemory;
use crate::{Event, TimerId};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Awaited {
    /// One timer's run and release.
    Timer(TimerId),
    /// All runs and releases.
    Everything,
}

/// Room for this many calls and waits beyond one a thread is set aside, since they cannot be refused.
const SPARE: usize = 64;

pub(super) type Threads = SmallVec<[Thread; SPARE]>;

struct Loan {
    /// The thread that began it, or has started it since.
    thread: Thread,
    /// A last run that has been passed on and not started. It takes its timer's place under `max_pending`.
    is_waiting: bool,
}

#[derive(Default)]
pub(super) struct Activities {
    /// Callbacks, releases and visitors in progress. The default id stands for no one timer.
    calls: Vec<(Thread, TimerId)>,
    /// Runs that the host has begun and must finish.
    lent: HashMap<TimerId, Loan, RandomState>,
    /// Last runs that a thread has just begun, and may be making itself.
    in_hand: Vec<(Thread, TimerId)>,
    waiting_runs: usize,
    waits: Vec<(Thread, Awaited)>,
}

impl Activities {
    pub fn new(threads: usize) -> Result<Self, OutOfMemory> {
        let mut activities = Self::default();
        activities.calls.try_reserve_exact(threads + SPARE)?;
        activities.waits.try_reserve_exact(threads + SPARE)?;
        Ok(activities)
    }

    pub fn enter(&mut self, id: TimerId) {
        self.calls.push((Thread::current(), id));
    }

    /// Ends this thread's innermost call.
    pub fn leave(&mut self) {
        let me = Thread::current();
        let innermost = self.calls.iter().rposition(|&(thread, _)| thread == me);
        self.calls.remove(innermost.expect("the call was entered"));
    }

    pub fn is_in_callback(&self) -> bool {
        let me = Thread::current();
        self.calls.iter().any(|&(thread, _)| thread == me)
    }

    pub fn reserve_loan(&mut self) -> Result<(), OutOfMemory> {
        self.in_hand.try_reserve(1)?;
        Ok(self.lent.try_reserve(1)?)
    }

    pub fn lend(&mut self, run: &Event) {
        let thread = Thread::current();
        self.lent.insert(run.id, Loan { thread, is_waiting: false });
        if run.last {
            self.in_hand.push((thread, run.id));
        }
    }

    /// This thread is back for another run, so one that it has not finished has gone to a queue.
    pub fn pass_on(&mut self) {
        let me = Thread::current();
        for (_, id) in self.in_hand.extract_if(.., |&mut (thread, _)| thread == me) {
            self.lent.get_mut(&id).expect("a run in hand is lent").is_waiting = true;
            self.waiting_runs += 1;
        }
    }

    #[inline(always)]
    pub fn waiting_runs(&self) -> usize {
        self.waiting_runs
    }

    /// A lent run starts on this thread. False if the host holds no such run.
    pub fn start(&mut self, id: TimerId) -> bool {
        let Some(loan) = self.lent.get_mut(&id) else { return false };
        self.waiting_runs -= usize::from(loan.is_waiting);
        *loan = Loan { thread: Thread::current(), is_waiting: false };
        self.in_hand.retain(|&(_, other)| other != id);
        true
    }

    /// False if the host holds no such run.
    pub fn take_back(&mut self, id: TimerId) -> bool {
        self.start(id) && self.lent.remove(&id).is_some()
    }

    pub fn is_idle(&self) -> bool {
        self.calls.is_empty() && self.lent.is_empty()
    }

    /// The thread that is in a timer's run or release.
    pub fn thread_of(&self, id: TimerId) -> Option<Thread> {
        let call = self.calls.iter().find(|&&(_, other)| other == id && id != TimerId::default());
        call.map(|&(thread, _)| thread).or_else(|| Some(self.lent.get(&id)?.thread))
    }

    /// Every thread that is in a run or a release, perhaps more than once.
    pub fn busy_threads(&self) -> impl Iterator<Item = Thread> {
        self.calls.iter().map(|&(thread, _)| thread).chain(self.lent.values().map(|it| it.thread))
    }

    #[inline(always)]
    pub fn has_waiters(&self) -> bool {
        !self.waits.is_empty()
    }

    pub fn begin_wait(&mut self, awaited: Awaited) {
        self.waits.push((Thread::current(), awaited));
    }

    pub fn end_wait(&mut self) {
        let me = Thread::current();
        self.waits.retain(|&(thread, _)| thread != me);
    }

    /// This thread and all that wait for it, however indirectly. To wait for one of them would be for ever.
    pub fn dependants(&self, thread_of: impl Fn(TimerId) -> Option<Thread>) -> Threads {
        let mut found: Threads = smallvec![Thread::current()];
        while let Some(&(thread, _)) = self.waits.iter().find(|&&(thread, awaited)| {
            !found.contains(&thread)
                && match awaited {
                    Awaited::Timer(id) => thread_of(id).is_some_and(|it| found.contains(&it)),
                    Awaited::Everything => self.busy_threads().any(|it| found.contains(&it)),
                }
        }) {
            found.push(thread);
        }
        found
    }
}
