//! Questions. None of them changes what the wheel will do.

use std::collections::HashMap;

use foldhash::fast::RandomState;

use super::Engine;
use crate::error::OutOfMemory;
use crate::wheel::lists::{Allowance, DEFERRED, Front};
use crate::wheel::scale::Scale;
use crate::wheel::table::{Plan, State};
use crate::{NEVER, Time, TimerId, TimerInfo, TimerSpec, TimerState};

/// The dead entries that one look for the next wake-up may drop.
const WAKEUP_ALLOWANCE: usize = 4096;

/// Sorts timers for a walk: a class, then a tick or a time remaining, then a rank among equals.
pub(super) type WalkKey = (Class, i64, u64);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Class {
    Running,
    Waiting,
    NeverDue,
    Paused,
}

/// Sorting is a step of its own, which needs no lock.
pub(crate) struct Snapshot(Vec<(WalkKey, TimerId)>);

impl Snapshot {
    pub fn retain(&mut self, keep: impl Fn(TimerId) -> bool) {
        self.0.retain(|&(_, id)| keep(id));
    }

    /// Those running, then in firing order, then frozen or never due, then paused.
    pub fn sorted(mut self) -> impl ExactSizeIterator<Item = TimerId> {
        self.0.sort_unstable();
        self.0.into_iter().map(|(_, id)| id)
    }
}

impl<T, A, S: Scale> Engine<T, A, S> {
    /// A time to advance to: not before now, and not after the first deadline.
    pub fn next_wakeup(&mut self) -> Time {
        let allowance = &mut Allowance(WAKEUP_ALLOWANCE);
        if !matches!(self.backlog.front(None, allowance, &self.table), Front::Nothing) {
            return self.now;
        }
        if self.table.listed() == 0 {
            return NEVER;
        }
        self.levels.lists.trim(DEFERRED, allowance, &self.table);
        if !self.levels.lists.is_empty(DEFERRED) {
            return self.now;
        }
        let tick = self.levels.next_wakeup(allowance, &self.table, self.scale);
        tick.map_or(NEVER, |tick| self.scale.time(tick as i64).max(self.now))
    }

    #[inline]
    pub fn payload(&self, id: TimerId) -> Option<&T> {
        Some(self.table.payload(self.find(id)?.0))
    }

    #[inline]
    pub fn payload_mut(&mut self, id: TimerId) -> Option<&mut T> {
        let (index, _) = self.find(id)?;
        Some(self.table.payload_mut(index))
    }

    #[inline]
    pub fn attachment(&self, id: TimerId) -> Option<&A> {
        self.table
            .attachment(self.table.space.identity(id).index)
            .filter(|_| self.find(id).is_some())
    }

    /// The deadline that a timer waits for, if it does.
    #[inline]
    pub fn due(&self, id: TimerId) -> Time {
        if let Some((_, State::Waiting { due })) = self.table.find(id) { due } else { NEVER }
    }

    #[cfg(feature = "c-api")]
    pub fn tag(&self, id: TimerId) -> u64 {
        self.table.tag(self.table.space.identity(id).index)
    }

    /// Shows all of a live timer to `view`.
    pub fn inspect<R>(
        &self,
        id: TimerId,
        view: impl FnOnce(&TimerInfo, &T, Option<&A>) -> R,
    ) -> Option<R> {
        Some(view(&self.info(id)?, self.payload(id)?, self.attachment(id)))
    }

    pub fn info(&self, id: TimerId) -> Option<TimerInfo> {
        let (index, state) = self.find(id)?;
        let has_run = matches!(state, State::Running { plan, .. } if !plan.has(Plan::RESET));
        let runs = self.table.details(index).map_or(u64::from(has_run), |it| it.runs());
        let next = self.next_deadline(index, state);
        let planned = (next.due, next.remaining(self.now));
        let (state, (due, remaining)) = match state {
            State::Waiting { .. } if next.is_frozen() => (TimerState::Frozen, planned),
            State::Waiting { .. } => (TimerState::Waiting, planned),
            State::Paused { remaining } => (TimerState::Paused, (NEVER, remaining)),
            State::Running { plan, .. } if plan.runs_again() => (TimerState::Running, planned),
            _ => (TimerState::Running, (NEVER, 0)),
        };
        let TimerSpec { period, cadence, max_runs, group, is_unscaled, tag, .. } = self.spec(index);
        Some(TimerInfo {
            id,
            state,
            due,
            remaining,
            period,
            cadence,
            runs,
            max_runs,
            group,
            is_unscaled,
            tag,
        })
    }

    /// All that a timer was given, but for its first deadline.
    pub(super) fn spec(&self, index: u32) -> TimerSpec {
        let plain = TimerSpec::at(NEVER).tag(self.table.tag(index));
        self.table.details(index).map_or(plain, |it| TimerSpec {
            period: it.period,
            cadence: it.cadence(),
            max_runs: self.table.max_runs(index),
            group: it.group,
            is_unscaled: it.is_unscaled(),
            ..plain
        })
    }

    /// The next timer from index `*from` on.
    pub fn scan(&self, from: &mut u32) -> Option<TimerId> {
        let has_not_ended = |&index: &u32| !matches!(self.table.state(index), State::Doomed { .. });
        let index = self.table.live_from(*from).find(has_not_ended)?;
        *from = index + 1;
        Some(self.table.id(index))
    }

    /// The ids of a group's timers, or of all.
    pub fn snapshot(&self, group: Option<u64>) -> Result<Snapshot, OutOfMemory> {
        let (mut timers, stamps) = (Vec::new(), self.backlog_stamps()?);
        let entry = |index| Some((self.walk_key(index, &stamps)?, self.table.id(index)));
        if let Some(group) = group {
            timers.try_reserve_exact(self.groups.members(group, &self.table).count())?;
            timers.extend(self.groups.members(group, &self.table).filter_map(entry));
        } else {
            timers.try_reserve_exact(self.table.live())?;
            timers.extend(self.table.live_from(0).filter_map(entry));
        }
        Ok(Snapshot(timers))
    }

    /// By index. The backlog is empty unless catch-up timers are behind.
    pub(super) fn backlog_stamps(&self) -> Result<HashMap<u32, u64, RandomState>, OutOfMemory> {
        let mut stamps = HashMap::default();
        stamps.try_reserve(self.backlog.entries(&self.table).count())?;
        stamps.extend(self.backlog.entries(&self.table).map(|entry| (entry.index, entry.stamp)));
        Ok(stamps)
    }

    pub(super) fn walk_key(
        &self,
        index: u32,
        stamps: &HashMap<u32, u64, RandomState>,
    ) -> Option<WalkKey> {
        Some(match (self.table.state(index), self.table.position(index)) {
            (State::Doomed { .. }, _) => return None,
            (State::Running { .. }, _) => (Class::Running, 0, 0),
            (State::Paused { remaining }, _) => (Class::Paused, remaining, 0),
            (State::Waiting { due: NEVER }, None) => (Class::NeverDue, 0, 0),
            (State::Waiting { due }, None) => {
                (Class::Waiting, self.scale.ceil(due), stamps[&index])
            }
            (State::Waiting { .. }, Some(position)) => {
                let (list, rank) = self.levels.lists.rank(position);
                // Of one tick's timers, those that have cascaded come first, and the deferred last.
                let (tick, list) = match list {
                    DEFERRED => (self.pass.tick, usize::from(u16::MAX)),
                    _ => (self.levels.tick_of(list, index, &self.table, self.scale) as i64, list),
                };
                (Class::Waiting, tick, (list as u64) << 48 | rank)
            }
        })
    }
}
