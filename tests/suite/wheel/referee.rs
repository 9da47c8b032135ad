//! Replays a transcript on the model, and panics where the wheel broke the contract.
//!
//! Where the contract allows several outcomes (ids, wake-ups, an early `TW_MORE`, the order of
//! releases at free), it checks that the wheel's is one of them and has the model follow it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::slice;

use timewheel::ffi::*;

use super::model::{Model, Rank};
use super::transcript::{Call, Cause, Op, Output, Reply, Upcall};
use crate::support::values::{Ending, Options, Spec, TW_NEVER, When};

/// A budgeted advance always has time to refile this many timers.
pub const REFILE_ALLOWANCE: usize = 256;

type Upcalls<'a> = slice::Iter<'a, Upcall>;

#[derive(Default)]
pub struct Referee {
    pub model: Model,
    /// The runs begun by `next` and not yet finished.
    pub open_runs: Vec<tw_id>,
    issued: HashSet<tw_id>,
    /// The low half of the first id, whose index is 0.
    flipped_bits: Option<u32>,
    callbacks_in_progress: u32,
    /// Whether free is ending timers, which it does in no set order.
    tearing_down: bool,
}

impl Referee {
    pub fn new(options: Options) -> Self {
        Self { model: Model::new(options), ..Self::default() }
    }

    pub fn judge(&mut self, call: &Call) {
        let upcalls = &mut call.upcalls.iter();
        let expected = self.replay(call, upcalls);
        let (op, now) = (call.op, self.model.now);
        assert_eq!(call.reply, expected, "wheel, then model: {op:?} at {now}");
        if self.model.stopped && self.callbacks_in_progress == 0 {
            self.tear_down(upcalls, true);
        }
        let extra = upcalls.next().map(|upcall| upcall.cause);
        assert_eq!(extra, None, "an upcall too many in {op:?} at {now}");
    }

    /// In the order in which a load finishes them.
    pub fn open_runs_by_index(&self) -> Vec<tw_id> {
        let mut ids = self.open_runs.clone();
        ids.sort_by_key(|&id| id as u32 ^ self.flipped_bits.unwrap());
        ids
    }

    fn replay(&mut self, call: &Call, upcalls: &mut Upcalls) -> Reply {
        let bare = |status| (status, Output::None);
        let in_callback = self.callbacks_in_progress > 0;
        match call.op {
            Op::Schedule(spec) | Op::Add(spec) => self.add(spec, call),
            Op::Cancel(_) if self.tearing_down && call.reply.0 == TW_NOT_FOUND => call.reply,
            Op::Cancel(id) => bare(self.cancel(id, upcalls)),
            Op::Discard(id) => {
                self.cancel(id, upcalls);
                bare(TW_OK)
            }
            Op::Reset(id, when) => bare(self.model.reset(id, when)),
            Op::Touch(id, delay) => {
                self.model.reset(id, When::After(delay));
                bare(TW_OK)
            }
            Op::Retime(id, remaining, period) => bare(self.model.retime(id, remaining, period)),
            Op::Pause(id) => bare(self.model.pause(id)),
            Op::Resume(id) => bare(self.model.resume(id)),
            Op::CancelGroup(0) | Op::PauseGroup(0) | Op::ResumeGroup(0) => {
                (TW_ERR_ARGUMENT, Output::Count(0))
            }
            Op::CancelGroup(group) => self.cancel_group(group, upcalls),
            Op::PauseGroup(group) => self.for_members(group, Model::pause),
            Op::ResumeGroup(_) if self.model.stopped => (TW_ERR_STOPPED, Output::Count(0)),
            Op::ResumeGroup(group) => self.for_members(group, Model::resume),
            Op::ChangeClock(..) if call.starved && call.reply.0 == TW_ERR_MEMORY => call.reply,
            Op::ChangeClock(group, change) => {
                let (status, at) = self.model.change_clock(group, change);
                (status, Output::Time(at))
            }
            Op::GroupInfo(0) => (TW_ERR_ARGUMENT, Output::Group([0; 4])),
            Op::GroupInfo(group) => (TW_OK, Output::Group(self.model.group_info(group))),
            Op::RoundTrip(0, ..) => bare(TW_ERR_ARGUMENT),
            Op::RoundTrip(group, start, _) => {
                assert!(call.moves.iter().all(|&(_, id)| self.issued.insert(id)));
                let (status, count) = self.model.round_trip(group, start, &call.moves);
                self.open_runs.retain(|&id| self.model.has(id));
                (status, Output::Count(count))
            }
            Op::Scan => {
                let mut scanned = call.scanned.clone();
                scanned.sort_by_key(|info| info.id);
                assert!(
                    scanned.into_iter().eq(self
                        .model
                        .ids()
                        .into_iter()
                        .flat_map(|id| self.model.info(id)))
                );
                bare(TW_OK)
            }
            Op::Advance(..) if in_callback => (TW_ERR_STATE, Output::Count(0)),
            Op::Advance(now, budget) => self.advance(now, budget, call.reply, upcalls),
            Op::Next(..) if in_callback => bare(TW_ERR_STATE),
            Op::Next(now, held) => self.next(now, held, upcalls),
            Op::Finish(id) => bare(self.finish(id, upcalls)),
            Op::Now => (TW_OK, Output::Time(self.model.now)),
            Op::NextWakeup => self.next_wakeup(call.reply),
            Op::Pending => (TW_OK, Output::Count(self.model.counters.pending as usize)),
            Op::Remaining(id) => {
                let remaining = self.model.info(id).map_or(0, |info| info.remaining);
                (self.status_of(id), Output::Time(remaining))
            }
            Op::Info(id) => {
                let info = self.model.info(id).map_or(Output::None, Output::Info);
                (self.status_of(id), info)
            }
            Op::Walk(Some(0)) => bare(TW_ERR_ARGUMENT),
            Op::Walk(_) if call.starved && call.reply.0 == TW_ERR_MEMORY => call.reply,
            Op::Walk(group) => bare(self.walk(group, upcalls)),
            Op::Counters => (TW_OK, Output::Counters(self.model.counters)),
            Op::Shrink | Op::Save => bare(TW_OK),
            Op::Reload => {
                for id in self.open_runs_by_index() {
                    self.finish(id, upcalls);
                }
                bare(TW_OK)
            }
            Op::Free => {
                if !std::mem::replace(&mut self.model.stopped, true) {
                    self.tear_down(upcalls, !in_callback);
                }
                bare(TW_OK)
            }
        }
    }

    fn status_of(&self, id: tw_id) -> tw_status {
        match self.model.has(id).then(|| self.model.rank(id)) {
            None => TW_NOT_FOUND,
            Some(Rank::Running) => TW_RUNNING,
            Some(_) => TW_OK,
        }
    }

    fn add(&mut self, spec: Spec, call: &Call) -> Reply {
        let refusal = match call.reply {
            _ if self.model.stopped => return (TW_ERR_STOPPED, Output::Id(0)),
            _ if self.model.is_full() => TW_ERR_FULL,
            (TW_ERR_MEMORY, _) if call.starved => TW_ERR_MEMORY,
            (TW_OK, Output::Id(id)) => {
                assert!(id != 0 && self.issued.insert(id), "id {id} is not new");
                self.flipped_bits.get_or_insert(id as u32);
                self.model.add(id, spec);
                return call.reply;
            }
            reply => panic!("{spec:?} was refused without cause: {reply:?}"),
        };
        self.model.counters.refused += 1;
        (refusal, Output::Id(0))
    }

    fn cancel(&mut self, id: tw_id, upcalls: &mut Upcalls) -> tw_status {
        let (status, ending) = self.model.cancel(id);
        self.expect_release(ending, upcalls);
        status
    }

    fn cancel_group(&mut self, group: u64, upcalls: &mut Upcalls) -> Reply {
        let members = self.model.members(group);
        let endings: Vec<_> = members.iter().map(|&id| self.model.cancel(id).1).collect();
        self.model.drop_clock(group);
        for ending in endings {
            self.expect_release(ending, upcalls);
        }
        (TW_OK, Output::Count(members.len()))
    }

    fn for_members(&mut self, group: u64, verb: fn(&mut Model, tw_id) -> tw_status) -> Reply {
        let members = self.model.members(group);
        for &id in &members {
            verb(&mut self.model, id);
        }
        (TW_OK, Output::Count(members.len()))
    }

    fn advance(&mut self, now: tw_time, budget: usize, got: Reply, upcalls: &mut Upcalls) -> Reply {
        let may_stop_early = budget != 0 && self.model.len() > REFILE_ALLOWANCE;
        let stopped_early_after = match got {
            (TW_MORE, Output::Count(runs)) if may_stop_early && runs <= budget => Some(runs),
            _ => None,
        };
        self.model.open_pass(now);
        let mut runs = 0;
        let status = loop {
            if self.model.stopped {
                break TW_OK;
            } else if stopped_early_after == Some(runs) {
                break TW_MORE;
            } else if self.model.try_close_pass() {
                break TW_OK;
            } else if budget != 0 && runs == budget {
                break TW_MORE;
            }
            let event = self.model.begin().unwrap();
            runs += 1;
            if event.callback {
                self.expect(Cause::Run(event), upcalls);
            }
            if !self.model.stopped && self.model.has(event.id) {
                let ending = self.model.finish(event.id);
                self.expect_release(ending, upcalls);
            }
        };
        self.model.begun = None;
        (status, Output::Count(runs))
    }

    fn next(&mut self, now: tw_time, held: tw_id, upcalls: &mut Upcalls) -> Reply {
        self.finish(held, upcalls);
        self.model.open_pass(now);
        let Some(event) = self.model.begin() else {
            self.model.try_close_pass();
            return (TW_NOT_FOUND, Output::None);
        };
        self.open_runs.push(event.id);
        (TW_OK, Output::Event(event))
    }

    fn finish(&mut self, id: tw_id, upcalls: &mut Upcalls) -> tw_status {
        let Some(index) = self.open_runs.iter().position(|&open| open == id) else {
            return TW_NOT_FOUND;
        };
        self.open_runs.swap_remove(index);
        let ending = self.model.finish(id);
        self.expect_release(ending, upcalls);
        TW_OK
    }

    fn next_wakeup(&self, got: Reply) -> Reply {
        let allowed = match self.model.earliest() {
            Some(earliest) => self.model.now..=earliest,
            None => TW_NEVER..=TW_NEVER,
        };
        let kept = matches!(got.1, Output::Time(time) if allowed.contains(&time));
        assert!(kept, "next_wakeup gave {got:?}, outside {allowed:?}");
        got
    }

    fn walk(&mut self, group: Option<u64>, upcalls: &mut Upcalls) -> tw_status {
        let ids = group.map_or_else(|| self.model.ids(), |group| self.model.members(group));
        let ranks: HashMap<_, _> = ids.iter().map(|&id| (id, self.model.rank(id))).collect();
        let mut unvisited: BTreeSet<_> = ranks.iter().map(|(&id, &rank)| (rank, id)).collect();
        while let Some(&Cause::Visit { info, stop }) = upcalls.as_slice().first().map(|u| &u.cause)
        {
            let rank = ranks.get(&info.id).copied();
            let is_new = rank.is_some_and(|rank| unvisited.remove(&(rank, info.id)));
            assert!(is_new, "visited twice, late or unasked: {info:?}");
            while let Some(&(_, id)) = unvisited.first().filter(|first| Some(first.0) < rank) {
                assert!(!self.model.has(id), "the walk passed over {id}: {info:?}");
                unvisited.pop_first();
            }
            let info = self.model.info(info.id).expect("visited an ended timer");
            self.expect(Cause::Visit { info, stop }, upcalls);
            if stop {
                return TW_MORE;
            }
        }
        let missed = unvisited.iter().find(|(_, id)| self.model.has(*id));
        assert_eq!(missed, None, "the walk left out a timer");
        TW_OK
    }

    /// Ends the timers in whichever order their releases came.
    fn tear_down(&mut self, upcalls: &mut Upcalls, runs_too: bool) {
        self.tearing_down = true;
        while let Some(upcall) = upcalls.as_slice().first() {
            let cause = upcall.cause;
            let owed = match cause {
                Cause::Release(ending) if self.is_doomed(ending.id, runs_too) => {
                    self.model.stop(ending.id)
                }
                _ => None,
            };
            assert!(owed.is_some(), "not expected once free began: {cause:?}");
            self.expect_release(owed, upcalls);
        }
        for id in self.model.ids() {
            if self.is_doomed(id, runs_too) {
                assert_eq!(self.model.stop(id), None, "free left out a release");
            }
        }
        self.tearing_down = false;
    }

    fn is_doomed(&self, id: tw_id, runs_too: bool) -> bool {
        self.model.has(id) && (runs_too || self.model.rank(id) != Rank::Running)
    }

    fn expect_release(&mut self, ending: Option<Ending>, upcalls: &mut Upcalls) {
        if let Some(ending) = ending {
            self.expect(Cause::Release(ending), upcalls);
        }
    }

    /// Requires the next upcall to have this cause, and judges the calls made from it.
    fn expect(&mut self, cause: Cause, upcalls: &mut Upcalls) {
        let upcall = upcalls.next();
        assert_eq!(upcall.map(|u| u.cause), Some(cause), "wheel, then model");
        self.callbacks_in_progress += 1;
        for call in &upcall.unwrap().calls {
            self.judge(call);
        }
        self.callbacks_in_progress -= 1;
    }
}
