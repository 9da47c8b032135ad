//! Chooses calls, leaning toward the ones that find faults: equal deadlines, level boundaries,
//! and timers that are running or about to.

use timewheel::ffi::*;

use super::referee::Referee;
use super::transcript::Op;
use crate::support::choices::Choices;
use crate::support::values::{ClockChange, Options, Spec, TW_NEVER, When};

/// What a run does about saving.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Saving {
    #[default]
    Never,
    Really,
    /// Makes the same choices, but keeps to one wheel that is never saved.
    Pretend,
}

/// The character of one randomised run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Profile {
    pub options: Options,
    /// Most delays are below `2^delay_bits`.
    pub delay_bits: u32,
    /// Most steps of time are below `2^step_bits`.
    pub step_bits: u32,
    /// About how many timers to keep alive.
    pub population: usize,
    /// Whether timers may repeat and join groups.
    pub features: bool,
    /// Whether groups may be frozen and given rates.
    pub clocks: bool,
    /// Whether groups may go to other wheels.
    pub travels: bool,
    /// Whether timers may have release functions of their own.
    pub own_releases: bool,
    /// Whether callbacks make calls.
    pub reentrant: bool,
    /// Whether one of those calls may be free.
    pub frees: bool,
    /// Whether time may move on while a pass is unfinished.
    pub abandons_passes: bool,
    pub saving: Saving,
    /// Whether to avoid the calls whose results depend on how the levels are laid out, and keep a history.
    pub comparable: bool,
}

impl Profile {
    pub fn choose(choices: &mut Choices, population: usize) -> Self {
        let any_bits = choices.up_to(63) as u32;
        let delay_bits = choices.pick(&[3, 7, 9, 10, 12, 17, 18, 25, 63, any_bits, any_bits]);
        let boundary = i64::MAX >> choices.up_to(62);
        let near_boundary = boundary.saturating_sub(choices.magnitude(delay_bits));
        let anywhere = choices.magnitude(63);
        let limit = 1 + choices.up_to(population as u64);
        let releases = choices.one_in(2);
        Self {
            options: Options {
                start: choices.pick(&[0, 1, near_boundary.max(0), anywhere]),
                capacity: choices.pick(&[0, 0, limit]),
                max_pending: choices.pick(&[0, 0, 0, limit]),
                release: releases && choices.one_in(2),
                id_space: choices.pick(&[0, 0, 1, u64::MAX]),
            },
            delay_bits,
            step_bits: delay_bits.saturating_sub(choices.up_to(9) as u32),
            population,
            features: !choices.one_in(4),
            clocks: choices.one_in(2),
            travels: choices.one_in(2),
            own_releases: releases && !choices.one_in(4),
            reentrant: !choices.one_in(4),
            frees: choices.one_in(4),
            abandons_passes: true,
            saving: Saving::Never,
            comparable: false,
        }
    }
}

pub struct Moves {
    pub choices: Choices,
    pub profile: Profile,
    /// Issued ids that are not yet known to have ended.
    live: Vec<tw_id>,
    stale: Vec<tw_id>,
    latest: [tw_id; 2],
    /// Deadlines to use again, so that timers set at different times share a tick.
    favourites: [tw_time; 8],
}

impl Moves {
    pub fn new(choices: Choices, profile: Profile) -> Self {
        Self {
            choices,
            profile,
            live: Vec::new(),
            stale: vec![0],
            latest: [0; 2],
            favourites: [0; 8],
        }
    }

    pub fn note_issued(&mut self, id: tw_id) {
        self.live.push(id);
        self.latest = [self.latest[1], id];
    }

    /// Any call but free. `subject` is the timer whose callback is in progress.
    pub fn any(&mut self, view: &Referee, subject: Option<tw_id>) -> Op {
        let id = match subject {
            Some(id) if self.choices.one_in(2) => id,
            _ => self.id(view),
        };
        let now = view.model.now;
        // A call that visits many timers comes more rarely in a crowd.
        let sweeps = self.choices.one_in(1 + view.model.len() as u64 / 64);
        let saves = self.profile.saving != Saving::Never;
        match self.choices.up_to(59) {
            0..=9 => self.add(view),
            10..=11 => Op::Cancel(id),
            12..=13 => Op::Discard(id),
            14..=17 => Op::Reset(id, self.when(now)),
            18..=19 => Op::Touch(id, self.delay(now)),
            20..=21 => Op::Pause(id),
            22..=24 => Op::Resume(id),
            25 if sweeps => Op::CancelGroup(self.group()),
            26 if sweeps => Op::PauseGroup(self.group()),
            27 if sweeps => Op::ResumeGroup(self.group()),
            28 if sweeps => Op::Walk(None),
            29 if sweeps => Op::Walk(Some(self.group())),
            30 if sweeps => Op::Shrink,
            31..=34 => Op::Advance(self.time(view), self.budget()),
            35..=37 => Op::Next(self.time(view), self.held(view)),
            38 => Op::Finish(self.held(view)),
            39 => Op::Finish(id),
            40 => Op::Now,
            41 => Op::Pending,
            42 => Op::Counters,
            43..=44 if !self.profile.comparable => Op::NextWakeup,
            45 => Op::Remaining(id),
            46..=48 => Op::Retime(id, self.delay(now), self.new_period()),
            49 if sweeps && saves => Op::Save,
            50..=54 if sweeps && self.profile.clocks => {
                Op::ChangeClock(self.group(), self.clock_change())
            }
            55 if sweeps => Op::GroupInfo(self.group()),
            56 if sweeps && self.profile.travels => self.round_trip(now),
            57 if sweeps => Op::Scan,
            _ => Op::Info(id),
        }
    }

    /// A call that the wheel may batch.
    pub fn churn(&mut self, view: &Referee) -> Op {
        let now = view.model.now;
        match self.choices.up_to(3) {
            0 => Op::Schedule(self.plain(now)),
            1 => Op::Discard(self.id(view)),
            _ => Op::Touch(self.id(view), self.delay(now)),
        }
    }

    /// A call whose result is settled even though free has begun.
    pub fn after_free(&mut self, view: &Referee, subject: tw_id) -> Op {
        let other = self.id(view);
        let id = self.choices.pick(&[subject, other]);
        match self.choices.up_to(8) {
            0 => self.add(view),
            1 => Op::Reset(id, When::After(1)),
            2 => Op::Touch(id, 1),
            3 => Op::Resume(id),
            4 => Op::ResumeGroup(1),
            5 => Op::Advance(view.model.now, 0),
            6 => Op::Free,
            7 => Op::Retime(id, 1, 0),
            _ => Op::Cancel(id),
        }
    }

    pub fn add(&mut self, view: &Referee) -> Op {
        let mut spec = self.plain(view.model.now);
        if self.choices.one_in(2) {
            return Op::Schedule(spec);
        }
        spec.release = self.profile.own_releases && self.choices.one_in(2);
        if self.profile.features && self.choices.one_in(2) {
            spec.group = self.group();
            spec.unscaled = spec.group != 0 && self.choices.one_in(5);
        }
        if self.profile.features && self.choices.one_in(4) {
            spec.tag = self.choices.up_to(u64::MAX);
        }
        if self.profile.features && self.choices.one_in(2) {
            let period = self.choices.magnitude(self.profile.delay_bits).max(1);
            let is_huge = self.choices.one_in(30);
            spec.period = if is_huge { TW_NEVER } else { period };
            let cadences = [TW_CADENCE_SKIP, TW_CADENCE_CATCH_UP, TW_CADENCE_FIXED_DELAY];
            spec.cadence = self.choices.pick(&cadences);
            spec.max_runs = self.choices.up_to(5);
            // Only its callback can cut short a backlog of up to 2^63 runs.
            spec.callback |= spec.cadence == TW_CADENCE_CATCH_UP && spec.max_runs == 0;
        }
        Op::Add(spec)
    }

    pub fn budget(&mut self) -> usize {
        self.choices.pick(&[0, 0, 0, 0, 1, 2, 5, 100])
    }

    /// A time to advance to.
    pub fn time(&mut self, view: &Referee) -> tw_time {
        let now = view.model.now;
        let step = self.choices.bits(self.profile.step_bits);
        match self.choices.up_to(15) {
            0..=3 => now,
            4 => now - self.choices.magnitude(63),
            5..=6 => now.saturating_add(1),
            7..=8 => match view.model.earliest() {
                Some(due) if due - now <= step.saturating_mul(4) => due - self.choices.bits(1),
                _ => now,
            },
            9 => self.boundary(now, self.profile.step_bits),
            10 if self.choices.one_in(20) => {
                now.saturating_add(self.choices.bits(self.profile.delay_bits))
            }
            _ => now.saturating_add(step),
        }
    }

    fn plain(&mut self, now: tw_time) -> Spec {
        Spec {
            callback: !self.choices.one_in(8),
            data: self.choices.up_to(u64::MAX) as usize,
            ..Spec::plain(self.when(now))
        }
    }

    fn new_period(&mut self) -> tw_time {
        let usual = self.choices.magnitude(self.profile.delay_bits);
        let extreme = self.choices.pick(&[-1, 1, TW_NEVER]);
        self.choices.pick(&[0, 0, usual, usual, extreme])
    }

    fn clock_change(&mut self) -> ClockChange {
        let terms = [1, 1, 2, 3, 7, 100, 0];
        let rate = ClockChange::Rate(self.choices.pick(&terms), self.choices.pick(&terms));
        self.choices.pick(&[ClockChange::Freeze, ClockChange::Thaw, ClockChange::Thaw, rate, rate])
    }

    /// By way of a wheel whose time is no later, so that no deadline saturates there.
    fn round_trip(&mut self, now: tw_time) -> Op {
        let earlier = (now - self.choices.magnitude(self.profile.delay_bits)).max(0);
        Op::RoundTrip(self.group(), self.choices.pick(&[now, earlier]), self.choices.one_in(2))
    }

    fn group(&mut self) -> u64 {
        let any = self.choices.magnitude(9) as u64;
        self.choices.pick(&[1, 2, u64::MAX, any, any << 32])
    }

    fn held(&mut self, view: &Referee) -> tw_id {
        match self.choices.up_to(7) {
            0 => self.id(view),
            1..=2 => 0,
            _ if view.open_runs.is_empty() => 0,
            _ => self.choices.pick(&view.open_runs),
        }
    }

    fn id(&mut self, view: &Referee) -> tw_id {
        let [previous, latest] = self.latest;
        match self.choices.up_to(15) {
            0 => self.choices.pick(&self.stale),
            1 => {
                // Guesses at ids that are yet to be issued, and plain noise.
                let stale = self.choices.pick(&self.stale);
                let bit = 1 << self.choices.up_to(63);
                let noise = self.choices.up_to(u64::MAX);
                let next = latest.wrapping_add(latest.wrapping_sub(previous));
                let guesses = [next, stale.wrapping_add(bit), latest ^ bit, noise];
                self.choices.pick(&guesses)
            }
            2..=3 => self.choices.pick(&self.latest),
            4..=5 => view.model.upcoming().nth(self.choices.index(4)).unwrap_or(0),
            6..=7 if !view.open_runs.is_empty() => self.choices.pick(&view.open_runs),
            _ => self.live_id(view),
        }
    }

    fn live_id(&mut self, view: &Referee) -> tw_id {
        while !self.live.is_empty() {
            let index = self.choices.index(self.live.len());
            if view.model.has(self.live[index]) {
                return self.live[index];
            }
            self.stale.push(self.live.swap_remove(index));
        }
        0
    }

    fn when(&mut self, now: tw_time) -> When {
        let delay = self.delay(now);
        if self.choices.one_in(3) {
            When::At(now.saturating_add(delay))
        } else {
            When::After(delay)
        }
    }

    fn delay(&mut self, now: tw_time) -> tw_time {
        let bits = self.profile.delay_bits;
        match self.choices.up_to(31) {
            0 => 0,
            1 => -self.choices.magnitude(bits),
            2 => {
                let any = self.choices.magnitude(63);
                let extremes = [TW_NEVER, TW_NEVER - now, TW_NEVER - now - 1, i64::MIN];
                let extreme = self.choices.pick(&extremes);
                self.choices.pick(&[extreme, any])
            }
            3..=5 => self.boundary(now, bits) - now,
            6..=13 => {
                let index = self.choices.index(self.favourites.len());
                if self.favourites[index] <= now {
                    self.favourites[index] = now.saturating_add(self.choices.bits(bits));
                }
                self.favourites[index] - now
            }
            14..=19 => self.choices.magnitude(bits),
            _ => self.choices.bits(bits),
        }
    }

    /// A time within one tick of a coming multiple of a power of two.
    fn boundary(&mut self, now: tw_time, max_bits: u32) -> tw_time {
        let bits = max_bits.min(62);
        let any = self.choices.up_to(bits.into()) as u32;
        let span = 1 << self.choices.pick(&[any, bits / 8 * 8]);
        let last_of_span = (now | (span - 1)).saturating_add(span * self.choices.bits(1));
        last_of_span.saturating_add(self.choices.up_to(2) as i64)
    }
}
