//! Makes calls on a real wheel, from outside and from its callbacks, and has each one judged.

use std::cell::{Cell, Ref, RefCell};
use std::rc::Rc;

use timewheel::ffi::*;

use super::moves::{Moves, Profile, Saving};
use super::referee::{REFILE_ALLOWANCE, Referee};
use super::transcript::{Call, Cause, Op, Output, Reply, Upcall};
use crate::support::allocator;
use crate::support::choices::Choices;
use crate::support::handle::{Handle, Notice, Wheel};
use crate::support::values::Options;

/// How deep callbacks may nest and still make calls.
const MAX_NESTING: usize = 3;
/// How many calls the callbacks of one outside call may make between them.
const FUEL: u32 = 200;
/// The run at which a catch-up timer cancels itself, so that every pass is short.
const MAX_BACKLOG: u64 = 12;

pub struct Driver {
    pub wheel: Wheel,
    /// Every call so far, if the profile is comparable.
    pub history: RefCell<Vec<String>>,
    player: Rc<Player>,
}

/// The part of the driver that callbacks reach.
struct Player {
    moves: RefCell<Moves>,
    /// Up to date as of the last outside call.
    referee: RefCell<Referee>,
    /// The upcalls so far of each call in progress, outermost first.
    frames: RefCell<Vec<Vec<Upcall>>>,
    fuel: Cell<u32>,
    group_cancels_in_progress: Cell<u32>,
    /// Set `TW_TRACE` to print every call.
    traces: bool,
}

impl Driver {
    pub fn new(choices: Choices, profile: Profile) -> Self {
        let player = Rc::new(Player {
            moves: RefCell::new(Moves::new(choices, profile)),
            referee: RefCell::new(Referee::new(profile.options)),
            frames: RefCell::default(),
            fuel: Cell::new(0),
            group_cancels_in_progress: Cell::new(0),
            traces: std::env::var_os("TW_TRACE").is_some(),
        });
        let hooked = Rc::clone(&player);
        let hook = move |wheel: &Handle, notice| match notice {
            Notice::Run(event) => hooked.upcall(wheel, Cause::Run(event)),
            Notice::Release(ending) => hooked.upcall(wheel, Cause::Release(ending)),
        };
        let wheel = Wheel::new(profile.options, hook).unwrap();
        Self { wheel, history: RefCell::default(), player }
    }

    pub fn referee(&self) -> Ref<'_, Referee> {
        self.player.referee.borrow()
    }

    /// Makes one call and judges it. Does nothing once the wheel is freed.
    pub fn perform(&self, mut op: Op) -> Reply {
        if self.wheel.is_freed() {
            return (TW_ERR_STOPPED, Output::None);
        }
        let profile = self.player.moves.borrow().profile;
        if let Op::Advance(now, _) | Op::Next(now, _) = &mut op
            && !profile.abandons_passes
            && self.referee().model.pass_is_open
        {
            *now = self.referee().model.now;
        }
        if let Op::Advance(_, budget) = &mut op
            && profile.comparable
            && self.referee().model.len() > REFILE_ALLOWANCE
        {
            *budget = 0;
        }
        self.player.fuel.set(FUEL);
        let call = self.player.call(&self.wheel, op);
        if self.player.traces {
            eprintln!("{call:?}");
        }
        if profile.comparable {
            self.history.borrow_mut().push(format!("{call:?}"));
        }
        self.player.referee.borrow_mut().judge(&call);
        call.reply
    }

    /// Adds random timers, up to `count` of them, while there are fewer than the profile wants.
    pub fn populate(&self, count: usize) {
        let wanted = self.choose(|moves, view| {
            let population = moves.profile.population;
            population.saturating_sub(view.model.len())
        });
        for _ in 0..count.min(wanted) {
            self.perform(self.choose(Moves::add));
        }
    }

    /// Plays random steps, until the choices are spent or a callback frees the wheel.
    pub fn play(&self, steps: usize) {
        let comparable = self.choose(|moves, _| moves.profile.comparable);
        for _ in 0..steps {
            if self.wheel.is_freed() || self.choose(|moves, _| moves.choices.is_spent()) {
                return;
            }
            match self.up_to(99) {
                0 => self.burst(),
                1 if !comparable && self.up_to(3) == 0 => self.follow_wakeups(),
                2 => self.pull_pass(),
                3..=6 => self.populate(self.up_to(400) as usize),
                _ => {
                    self.perform(self.choose(|moves, view| moves.any(view, None)));
                }
            }
            let size = self.referee().model.len() as u64;
            if self.up_to(4 + size / 16) == 0 && !self.wheel.is_freed() {
                self.wheel.check();
            }
        }
    }

    /// Compares the counters and the state of every timer, and checks the invariants.
    pub fn audit(&self) {
        self.perform(Op::Counters);
        let ids = self.referee().model.ids();
        for id in ids {
            self.perform(Op::Info(id));
        }
        if !self.wheel.is_freed() {
            self.wheel.check();
        }
    }

    /// Runs time out in ever longer jumps, so that a lost or misplaced timer shows.
    pub fn run_out(&self) {
        for shift in (0..63).step_by(7).chain([62, 62]) {
            let now = self.referee().model.now;
            self.perform(Op::Advance(now.saturating_add(1 << shift), 0));
        }
        self.audit();
    }

    fn choose<T>(&self, choose: impl FnOnce(&mut Moves, &Referee) -> T) -> T {
        self.player.choose(choose)
    }

    fn up_to(&self, max: u64) -> u64 {
        self.player.up_to(max)
    }

    /// Calls that leave dead entries behind, with no pass between them to drop those.
    fn burst(&self) {
        let longest = self.choose(|moves, _| moves.choices.pick(&[8, 70, 300]));
        for _ in 0..self.up_to(longest) {
            self.perform(self.choose(Moves::churn));
        }
    }

    /// Advancing to `next_wakeup` again and again must reach the earliest deadline in 64 steps.
    fn follow_wakeups(&self) {
        let reach = self.choose(|moves, view| {
            let span = i64::MAX >> (63 - moves.profile.delay_bits);
            view.model.now.saturating_add(span)
        });
        let Some(deadline) = self.referee().model.earliest().filter(|&due| due <= reach) else {
            return;
        };
        let reached = (0..64).any(|_| {
            let wakeup = self.wheel.next_wakeup();
            assert!(wakeup <= deadline, "wake-up {wakeup} is after {deadline}");
            self.perform(Op::Advance(wakeup, 0));
            wakeup == deadline
        });
        assert!(reached, "64 wake-ups did not reach {deadline}");
    }

    /// The usual loop over `next`, with calls between its turns, sometimes left unfinished.
    fn pull_pass(&self) {
        let now = self.choose(Moves::time);
        let mut held = 0;
        for _ in 0..self.up_to(200) {
            let (_, Output::Event(event)) = self.perform(Op::Next(now, held)) else {
                return;
            };
            held = event.id;
            while self.up_to(2) == 2 {
                self.perform(self.choose(|moves, view| moves.any(view, Some(held))));
            }
        }
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.perform(Op::Free);
        }
    }
}

impl Player {
    fn choose<T>(&self, choose: impl FnOnce(&mut Moves, &Referee) -> T) -> T {
        choose(&mut self.moves.borrow_mut(), &self.referee.borrow())
    }

    fn up_to(&self, max: u64) -> u64 {
        self.moves.borrow_mut().choices.up_to(max)
    }

    fn call(&self, wheel: &Handle, op: Op) -> Call {
        let refusals = allocator::usage().refusals;
        self.frames.borrow_mut().push(Vec::new());
        let (reply, moves) = match op {
            Op::RoundTrip(group, start, as_bytes) => self.round_trip(wheel, group, start, as_bytes),
            _ => (self.dispatch(wheel, op), Vec::new()),
        };
        moves.iter().for_each(|&(_, id)| self.moves.borrow_mut().note_issued(id));
        if let (TW_OK, Output::Id(id)) = reply {
            self.moves.borrow_mut().note_issued(id);
        }
        Call {
            op,
            reply,
            starved: allocator::usage().refusals > refusals,
            upcalls: self.frames.borrow_mut().pop().unwrap(),
            moves,
            scanned: if let Op::Scan = op { wheel.scan() } else { Vec::new() },
        }
    }

    fn upcall(&self, wheel: &Handle, cause: Cause) {
        let subject = match cause {
            Cause::Run(event) => event.id,
            Cause::Release(ending) => ending.id,
            Cause::Visit { info, .. } => info.id,
        };
        let mut calls = Vec::new();
        if let Cause::Run(event) = cause
            && event.run >= MAX_BACKLOG
            && event.due < event.now
        {
            calls.push(self.call(wheel, Op::Cancel(subject)));
        }
        while let Some(op) = self.reaction(wheel, subject) {
            calls.push(self.call(wheel, op));
        }
        let mut frames = self.frames.borrow_mut();
        frames.last_mut().unwrap().push(Upcall { cause, calls });
    }

    /// The next call that a callback makes, if it makes another.
    fn reaction(&self, wheel: &Handle, subject: tw_id) -> Option<Op> {
        let profile = self.moves.borrow().profile;
        let may_call = self.fuel.get() > 0 && self.frames.borrow().len() <= MAX_NESTING;
        if !profile.reentrant || !may_call || self.up_to(1) == 0 {
            return None;
        }
        self.fuel.set(self.fuel.get() - 1);
        if wheel.is_freed() {
            return Some(self.choose(|moves, view| moves.after_free(view, subject)));
        }
        if self.up_to(profile.population as u64 + 8) == 1 {
            wheel.check();
        }
        if profile.frees && self.up_to(profile.population as u64 + 200) == 1 {
            return Some(Op::Free);
        }
        Some(self.choose(|moves, view| moves.any(view, Some(subject))))
    }

    fn walk(&self, wheel: &Handle, group: Option<u64>) -> tw_status {
        let mut visits_left = self.choose(|moves, _| moves.choices.pick(&[u32::MAX, u32::MAX, 3]));
        wheel.walk(group, |info| {
            visits_left -= 1;
            let stop = visits_left == 0;
            self.upcall(wheel, Cause::Visit { info, stop });
            stop
        })
    }

    fn save(&self, wheel: &Handle) -> tw_status {
        if self.moves.borrow().profile.saving == Saving::Really {
            match wheel.save().and_then(|bytes| Wheel::load_silent(&bytes)) {
                Ok(loaded) => loaded.check(),
                Err(TW_ERR_STATE) if self.group_cancels_in_progress.get() > 0 => {}
                Err(status) => return status,
            }
        }
        TW_OK
    }

    /// The group is lost if the wheel does not take it back.
    fn round_trip(
        &self,
        wheel: &Handle,
        group: u64,
        start: tw_time,
        as_bytes: bool,
    ) -> (Reply, Vec<(tw_id, tw_id)>) {
        let options =
            Options { start, max_pending: 0, id_space: 77, ..self.moves.borrow().profile.options };
        let (other, third) = (Wheel::silent(options), Wheel::silent(options));
        let (status, out) = wheel.move_group(group, &other, 5);
        if status != TW_OK {
            return ((status, Output::None), out);
        }
        other.check();
        let (from, between) = match as_bytes {
            true => (&third, third.load_group(5, &other.save_group(5).unwrap()).1),
            false => (&other, out.iter().map(|&(_, id)| (id, id)).collect()),
        };
        let (status, back) = from.move_group(5, wheel, group);
        assert!(out.iter().map(|it| it.1).eq(between.iter().map(|it| it.0)));
        assert!(status != TW_OK || between.iter().map(|it| it.1).eq(back.iter().map(|it| it.0)));
        (
            (status, Output::Count(out.len())),
            out.iter().zip(back).map(|(out, back)| (out.0, back.1)).collect(),
        )
    }

    fn reload(&self, wheel: &Handle) -> tw_status {
        let Profile { options, saving, .. } = self.moves.borrow().profile;
        if saving == Saving::Really {
            return wheel.reload(Options { start: 0, max_pending: 0, id_space: 0, ..options });
        }
        let open_runs = self.referee.borrow().open_runs_by_index();
        for id in open_runs {
            wheel.finish(id);
        }
        TW_OK
    }

    fn dispatch(&self, wheel: &Handle, op: Op) -> Reply {
        let bare = |status| (status, Output::None);
        let id = |(status, id)| (status, Output::Id(id));
        let count = |(status, count)| (status, Output::Count(count));
        let time = |(status, time)| (status, Output::Time(time));
        match op {
            Op::Schedule(spec) => id(wheel.schedule(spec.first, spec.callback, spec.data)),
            Op::Add(spec) => id(wheel.add(spec)),
            Op::Cancel(id) => bare(wheel.cancel(id)),
            Op::Discard(id) => {
                wheel.discard(id);
                bare(TW_OK)
            }
            Op::Reset(id, when) => bare(wheel.reset(id, when)),
            Op::Touch(id, delay) => {
                wheel.touch(id, delay);
                bare(TW_OK)
            }
            Op::Retime(id, remaining, period) => bare(wheel.retime(id, remaining, period)),
            Op::Pause(id) => bare(wheel.pause(id)),
            Op::Resume(id) => bare(wheel.resume(id)),
            Op::CancelGroup(group) => {
                let outer = self.group_cancels_in_progress.get();
                self.group_cancels_in_progress.set(outer + 1);
                let reply = count(wheel.cancel_group(group));
                self.group_cancels_in_progress.set(outer);
                reply
            }
            Op::PauseGroup(group) => count(wheel.pause_group(group)),
            Op::ResumeGroup(group) => count(wheel.resume_group(group)),
            Op::ChangeClock(group, change) => time(wheel.change_clock(group, change)),
            Op::GroupInfo(group) => {
                let (status, info) = wheel.group_info(group);
                (status, Output::Group(info))
            }
            Op::RoundTrip(..) | Op::Scan => bare(TW_OK),
            Op::Advance(now, budget) => count(wheel.advance(now, budget)),
            Op::Next(now, held) => {
                let (status, event) = wheel.next(now, held);
                (status, event.map_or(Output::None, Output::Event))
            }
            Op::Finish(id) => bare(wheel.finish(id)),
            Op::Now => time((TW_OK, wheel.now())),
            Op::NextWakeup => time((TW_OK, wheel.next_wakeup())),
            Op::Pending => count((TW_OK, wheel.pending())),
            Op::Remaining(id) => time(wheel.remaining(id)),
            Op::Info(id) => {
                let (status, info) = wheel.info(id);
                (status, info.map_or(Output::None, Output::Info))
            }
            Op::Walk(group) => bare(self.walk(wheel, group)),
            Op::Counters => (TW_OK, Output::Counters(wheel.counters())),
            Op::Shrink => bare(wheel.shrink()),
            Op::Save => bare(self.save(wheel)),
            Op::Reload => bare(self.reload(wheel)),
            Op::Free => {
                wheel.free();
                bare(TW_OK)
            }
        }
    }
}
