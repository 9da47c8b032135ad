//! Which thread is in which timer's user code, and who waits for whom.

use std::collections::HashMap;

use foldhash::fast::RandomState;

use super::sync::Thread;
use crate::TimerId;
use crate::error::OutOfMemory;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Awaited {
    /// One timer's run and release.
    Timer(TimerId),
    /// All runs and releases.
    Everything,
}

#[derive(Default)]
pub(super) struct Activities {
    /// Callbacks, releases and visitors in progress. The default id stands for no one timer.
    calls: Vec<(Thread, TimerId)>,
    /// Runs that the host has begun and must finish, each with the thread that began it.
    lent: HashMap<TimerId, Thread, RandomState>,
    waits: Vec<(Thread, Awaited)>,
}

impl Activities {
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
        Ok(self.lent.try_reserve(1)?)
    }

    pub fn lend(&mut self, id: TimerId) {
        self.lent.insert(id, Thread::current());
    }

    /// False if the host holds no such run.
    pub fn take_back(&mut self, id: TimerId) -> bool {
        self.lent.remove(&id).is_some()
    }

    pub fn is_idle(&self) -> bool {
        self.calls.is_empty() && self.lent.is_empty()
    }

    /// The thread that is in a timer's run or release.
    pub fn thread_of(&self, id: TimerId) -> Option<Thread> {
        let call = self.calls.iter().find(|&&(_, other)| other == id && id != TimerId::default());
        call.map(|&(thread, _)| thread).or_else(|| self.lent.get(&id).copied())
    }

    /// Every thread that is in a run or a release, perhaps more than once.
    pub fn busy_threads(&self) -> impl Iterator<Item = Thread> {
        self.calls.iter().map(|&(thread, _)| thread).chain(self.lent.values().copied())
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
    pub fn dependants(&self, thread_of: impl Fn(TimerId) -> Option<Thread>) -> Vec<Thread> {
        let mut found = vec![Thread::current()];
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
