//! What a consumer's threads share: the claims in its hand, and what each run has yet to hear.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::ConsumerOptions;
use super::claim::{Claim, Ending, Key, Remarks, Standing};
use crate::clock::{duration, time_left};
use crate::message::{DAMAGED, Found};
use crate::store::Store;
use crate::{DelayQueue, Error, ErrorKind, Message, MessageState, Outcome, lock};

/// Before a call that failed is made again.
pub(super) const PAUSE_IN_OUTAGE: Duration = Duration::from_millis(100);

pub(super) struct Hand {
    pub queue: DelayQueue,
    pub options: ConsumerOptions,
    pub is_stopped: AtomicBool,
    state: Mutex<State>,
    /// One for each kind of thread, since a change seldom concerns more.
    pub for_keeper: Condvar,
    pub for_claimers: Condvar,
    pub for_pollers: Condvar,
}

#[derive(Default)]
pub(super) struct State {
    pub claims: BTreeMap<Key, Claim>,
    pub runs: HashMap<u64, RunState>,
    pub runs_made: u64,
    /// Whether some claim may be ending.
    pub has_endings: bool,
    /// The error that is being outlasted, and a line about it that has not been logged. The threads
    /// here never log, so that the hook is only ever called from the user's own.
    pub outage: Option<Error>,
    pub line: Option<String>,
    pub is_dropped: bool,
}

#[derive(Default)]
pub(super) struct RunState {
    /// Its claims, in any standing.
    pub in_hand: usize,
    /// How many messages its last poll had room for.
    pub wanted: usize,
    pub unstarted: VecDeque<Key>,
    pub news: Vec<Event>,
    /// Why it claims no more.
    pub end: Option<Error>,
    pub has_claimer: bool,
    pub ends_when_idle: bool,
}

/// What a run tells the code that drives it.
pub(crate) struct Event {
    pub kind: Kind,
    pub message: Arc<Message>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Start,
    Void,
    TimedOut,
    Dead,
}

impl Hand {
    pub fn new(queue: DelayQueue, options: ConsumerOptions) -> Self {
        let (is_stopped, state, for_keeper, for_claimers, for_pollers) = Default::default();
        Self { queue, options, is_stopped, state, for_keeper, for_claimers, for_pollers }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub fn check_running(&self) -> Result<(), Error> {
        match self.is_stopped.load(Ordering::SeqCst) {
            true => Err(Error::new(ErrorKind::Stopped, "the consumer has stopped")),
            false => self.queue.check_open(),
        }
    }

    /// Why a message that has just been claimed must not be handled.
    pub fn refusal(&self, Found { message, is_intact, has_lapsed }: &Found) -> Option<String> {
        let earlier = message.attempt - 1;
        if !is_intact {
            return Some(DAMAGED.into());
        }
        let was_last = *has_lapsed && earlier > 0 && self.options.backoff.gap(earlier) == Ok(None);
        was_last.then(|| {
            format!("attempt {earlier}, its last, was never reported; it may kill its process")
        })
    }

    /// The message as the store has it after an ending that kills it.
    pub fn dead_letter(&self, message: Message, ending: &Ending) -> Message {
        let (now, error) = (self.queue.now(), Some(ending.change().error().into()));
        let attempt = message.attempt - u64::from(matches!(ending, Ending::SetAside(_)));
        let state = MessageState::Dead;
        // Damage is in the series, and not in one occurrence.
        let message = if error.as_deref() == Some(DAMAGED) { message } else { message.detached() };
        Message { state, at: now, failed_at: Some(now), error, attempt, token: 0, ..message }
    }

    /// Keeps a claim's lease alive from now on.
    pub fn hold<'a>(
        &self,
        state: &'a mut State,
        message: Message,
        store: &Arc<dyn Store>,
        run: Option<u64>,
    ) -> &'a mut Claim {
        if state.claims.is_empty() {
            self.for_keeper.notify_one();
        }
        let (key, now) = (Key::of(message.receipt()), Instant::now());
        let earlier = Vec::from_iter(state.claims_on(&key.id).map(|(key, _)| key.clone()));
        earlier.iter().for_each(|key| state.void(key));
        if let Some(run) = state.run(run) {
            run.in_hand += 1;
        }
        state.claims.entry(key).or_insert(Claim {
            message: Arc::new(message),
            store: store.clone(),
            run,
            standing: Standing::Held,
            is_running: false,
            is_late: false,
            thread: None,
            since: now,
            extended: now,
            remarks: Remarks::default(),
        })
    }

    /// Fails the attempts that have run out of time, and says when the next could. A message that has waited
    /// that long for an earlier handler of its id is given back, so that another consumer can take it.
    pub fn expire(&self, state: &mut State) -> Option<Instant> {
        if self.options.timeout == crate::NEVER {
            return None;
        }
        let (timeout, now, mut soonest) = (duration(self.options.timeout), Instant::now(), None);
        let can_expire = |it: &&mut Claim| !it.is_late && (it.is_held() || it.is_running);
        for claim in state.claims.values_mut().filter(can_expire) {
            let deadline = claim.since + timeout;
            if now < deadline {
                soonest = Some(deadline.min(soonest.unwrap_or(deadline)));
                continue;
            }
            if claim.is_held() {
                claim.remarks = Remarks::default();
                claim.remarks.explain(&format!("it timed out after {timeout:?}"));
                let has_started = claim.is_running || claim.run.is_none();
                claim.end(has_started.then_some(Outcome::Again), &self.options.backoff);
            }
            claim.is_late = true;
            claim.tell(&mut state.runs, Kind::TimedOut);
            state.has_endings = true;
            self.for_keeper.notify_one();
            self.for_pollers.notify_all();
        }
        soonest
    }

    /// Whether a lease in hand may have lapsed, as in an outage. A claim could then take that message again.
    pub fn is_behind(&self, state: &State) -> bool {
        let (lease, now) = (duration(self.options.lease), Instant::now());
        state.claims.values().any(|claim| claim.needs_lease() && claim.extended + lease <= now)
    }

    /// Notes how a call on the store went. Returns whether it is worth making again.
    pub fn outlasts(&self, state: &mut State, error: &Error) -> bool {
        use ErrorKind::{Full, Unavailable, UnknownOutcome};
        let may_pass = matches!(error.kind(), Unavailable | UnknownOutcome | Full);
        if may_pass && state.outage.as_ref() != Some(error) {
            state.line = Some(format!("consuming goes on after an error: {error}"));
            state.outage = Some(error.clone());
            self.for_pollers.notify_all();
        }
        may_pass
    }
}

impl Claim {
    /// News of a claim matters only while its handler runs.
    fn tell(&self, runs: &mut HashMap<u64, RunState>, kind: Kind) {
        if let Some(run) = self.run.filter(|_| self.is_running).and_then(|it| runs.get_mut(&it)) {
            run.news.push(Event { kind, message: self.message.clone() });
        }
    }
}

impl State {
    pub fn run(&mut self, run: Option<u64>) -> Option<&mut RunState> {
        self.runs.get_mut(&run?)
    }

    pub fn claims_on(&self, id: &str) -> impl Iterator<Item = (&Key, &Claim)> {
        let from = Key { id: id.into(), token: 0 };
        self.claims.range(from..).take_while(move |(key, _)| key.id == id)
    }

    pub fn void(&mut self, key: &Key) {
        if let Some(claim) = self.claims.get(key).filter(|claim| claim.is_held()) {
            claim.tell(&mut self.runs, Kind::Void);
            self.update(key, |claim| claim.standing = Standing::Over);
        }
    }

    /// Changes a claim if it is in hand, and lets go of it if it is then spent.
    pub fn update(&mut self, key: &Key, change: impl FnOnce(&mut Claim)) {
        let Some(claim) = self.claims.get_mut(key) else { return };
        change(claim);
        self.has_endings |= matches!(claim.standing, Standing::Ending(_));
        if claim.is_spent()
            && let Some(claim) = self.claims.remove(key)
            && let Some(run) = self.run(claim.run)
        {
            run.in_hand -= 1;
        }
    }
}

/// Sleeps until a notification, or `until`.
pub(super) fn sleep<'a>(
    condition: &Condvar,
    state: MutexGuard<'a, State>,
    until: Option<Instant>,
) -> MutexGuard<'a, State> {
    let longest = until.map_or(Duration::MAX, time_left);
    condition.wait_timeout(state, longest).unwrap_or_else(PoisonError::into_inner).0
}
