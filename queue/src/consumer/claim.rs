//! One message in a consumer's hand, and what its handler's outcome does to it.

use std::sync::Arc;
use std::time::Instant;

use crate::message::Receipt;
use crate::store::{Change, Condition, Store, Target};
use crate::{Backoff, MAX_ERROR, Message, Outcome, Time, When};

/// Sorted by id first, so that the claims on one id are neighbours.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    pub id: String,
    pub token: u64,
}

impl Key {
    pub fn of(Receipt { id, token }: Receipt) -> Self {
        Self { id: id.into(), token }
    }

    pub fn target(&self) -> Target<'_> {
        Target { id: self.id.as_bytes(), condition: Condition::Token(self.token) }
    }
}

pub(super) struct Claim {
    pub message: Arc<Message>,
    /// Outlives a stop of the queue, so that a clean shutdown runs no message twice.
    pub store: Arc<dyn Store>,
    /// The run that took it. `None` for one from `next`.
    pub run: Option<u64>,
    pub standing: Standing,
    pub is_running: bool,
    pub is_late: bool,
    /// Where its handler runs, if that is known.
    pub thread: Option<u64>,
    /// When it was claimed, and then when its handler started.
    pub since: Instant,
    pub extended: Instant,
    pub remarks: Remarks,
}

pub(super) enum Standing {
    /// Its lease is being extended.
    Held,
    /// The store has yet to hear of it.
    Ending(Ending),
    /// Its own loop is recording it, or has failed to and may try again.
    Reported(Instant),
    Over,
}

/// What a handler has said of an attempt that it is about to end.
#[derive(Clone, Default)]
pub(super) struct Remarks {
    reason: String,
    pub gap: Option<Gap>,
}

#[derive(Clone, Copy)]
pub(crate) enum Gap {
    Retry(Time),
    Snooze(Time),
}

/// A `Change` that owns its text.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Ending {
    Remove,
    Release,
    Snooze(Time),
    Retry(Time, String),
    Bury(String),
    SetAside(String),
}

impl Remarks {
    pub fn explain(&mut self, reason: &str) {
        let end = (0..=MAX_ERROR.min(reason.len())).rfind(|&end| reason.is_char_boundary(end));
        self.reason = reason[..end.unwrap_or(0)].into();
    }

    /// With no outcome, the message is released.
    pub fn ending(&self, outcome: Option<Outcome>, attempt: u64, backoff: &Backoff) -> Ending {
        let reason_or = |other| if self.reason.is_empty() { other } else { self.reason.clone() };
        let failure = || reason_or(format!("attempt {attempt} failed"));
        match (outcome, self.gap) {
            (None, _) => Ending::Release,
            (Some(Outcome::Success), _) => Ending::Remove,
            (Some(Outcome::GiveUp), _) => Ending::Bury(reason_or("its handler gave up".into())),
            (_, Some(Gap::Snooze(delay))) => Ending::Snooze(delay),
            (_, own) => match (backoff.gap(attempt.max(1)).ok().flatten(), own) {
                (None, _) => Ending::Bury(failure()),
                (_, Some(Gap::Retry(gap))) | (Some(gap), _) => Ending::Retry(gap, failure()),
            },
        }
    }
}

impl Ending {
    pub fn change(&self) -> Change<'_> {
        match self {
            Self::Remove => Change::Remove,
            Self::Release => Change::Release,
            Self::Snooze(delay) => Change::Snooze(When::After(*delay)),
            Self::Retry(gap, error) => Change::Wait(When::After(*gap), error),
            Self::Bury(error) => Change::Bury(error),
            Self::SetAside(error) => Change::SetAside(error),
        }
    }

    pub fn kills(&self) -> bool {
        matches!(self, Self::Bury(_) | Self::SetAside(_))
    }
}

impl Claim {
    pub fn is_held(&self) -> bool {
        matches!(self.standing, Standing::Held)
    }

    pub fn needs_lease(&self) -> bool {
        matches!(self.standing, Standing::Held | Standing::Ending(_))
    }

    /// Nothing more can happen to it.
    pub fn is_spent(&self) -> bool {
        matches!(self.standing, Standing::Over) && !self.is_running
    }

    /// Its handler has returned, or will never start.
    pub fn finish(&mut self, outcome: Option<Outcome>, backoff: &Backoff) {
        self.is_running = false;
        self.end(outcome, backoff);
    }

    /// Does nothing to one that has timed out or become void.
    pub fn end(&mut self, outcome: Option<Outcome>, backoff: &Backoff) {
        if self.is_held() {
            let ending = self.remarks.ending(outcome, self.message.attempt, backoff);
            self.standing = Standing::Ending(ending);
        }
    }
}
