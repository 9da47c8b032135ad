use super::bytes::{DAMAGED, Reader, require};
use super::*;
use crate::wheel::blocks::{BLOCK, ones};
use crate::wheel::engine::backlog::Entry;
use crate::wheel::engine::clock::Clock;
use crate::wheel::engine::pass::Pass;
use crate::wheel::engine::{Engine, WheelOptions};
use crate::wheel::lists::DEFERRED;
use crate::wheel::table::{Cursor, Details, IdSpace, Identity, MAX_TIMERS, Plan, State};
use crate::{Error, NEVER, Time, TimerId, TimerSpec};

/// Bytes of a version that we know, whose checksum holds.
pub(crate) struct Saved<'a> {
    version: u32,
    state: Reader<'a>,
    payloads: Reader<'a>,
}

impl<'a> Saved<'a> {
    pub fn open(bytes: &'a [u8], form: Form) -> Result<Self, Error> {
        const TRUNCATED: Error = Error::Format("the saved wheel is truncated");
        let may_be = |form: Form| bytes.iter().zip(form.magic()).all(|(byte, magic)| byte == magic);
        if !may_be(form) {
            return Err(Error::Format(match (may_be(Form::Wheel), may_be(Form::Group)) {
                (true, _) => "the bytes are a saved wheel, not a saved group",
                (_, true) => "the bytes are a saved group, not a saved wheel",
                _ => "the bytes are not a saved wheel or group",
            }));
        }
        let mut header = Reader(bytes.get(form.magic().len()..).ok_or(TRUNCATED)?);
        let version = header.get().or(Err(TRUNCATED))?;
        match version {
            1..=VERSION => {}
            0 => return Err(Error::Format("the saved wheel is corrupt: its version is 0")),
            _ => {
                return Err(Error::Format(
                    "the saved wheel is from a newer version of the library",
                ));
            }
        }
        let (length, payloads): (u64, u64) =
            (header.get().or(Err(TRUNCATED))?, header.get().or(Err(TRUNCATED))?);
        if (bytes.len() as u64) < length {
            return Err(TRUNCATED);
        }
        if bytes.len() as u64 > length {
            return Err(Error::Format("the saved wheel is corrupt, or is followed by other bytes"));
        }
        let (body, &checksum) = bytes.split_last_chunk::<CHECKSUM>().ok_or(TRUNCATED)?;
        if crc32fast::hash(body) != u32::from_le_bytes(checksum) {
            return Err(Error::Format("the saved wheel is corrupt: its checksum does not match"));
        }
        let (state, payloads) =
            payloads.try_into().ok().and_then(|at| body.split_at_checked(at)).ok_or(DAMAGED)?;
        Ok(Self {
            version,
            state: Reader(state.get(HEADER..).ok_or(DAMAGED)?),
            payloads: Reader(payloads),
        })
    }

    /// What `encode` made of each timer.
    fn payloads(&self) -> impl Iterator<Item = Result<&'a [u8], Error>> + use<'a> {
        let mut rest = self.payloads.clone();
        std::iter::from_fn(move || {
            (!rest.0.is_empty()).then(|| rest.get().and_then(|length| rest.items(length, 1)))
        })
    }

    /// Builds the wheel, and calls `decode` with each timer's id, tag and bytes. Its open runs are for the caller to finish.
    pub fn load<T, A>(
        &self,
        options: WheelOptions,
        mut decode: impl FnMut(TimerId, u64, &[u8]) -> Result<(T, Option<A>), Error>,
    ) -> Result<Engine<T, A>, Error> {
        if options.start != 0 {
            return Err(Error::Argument("start is set, but a saved wheel has its own time"));
        }
        if options.id_space != 0 {
            return Err(Error::Argument("id_space is set, but a saved wheel has its own ids"));
        }
        let (input, mut payloads) = (&mut self.state.clone(), self.payloads());
        let (mut engine, cancelled) = Engine::load_scalars(input, self.version, options)?;
        let mut tally = Tally::default();
        let load_timer = |input: &mut Reader<'_>, id, is_extended| {
            let timer = SavedTimer::read(input, is_extended, self.version)?;
            let bytes = payloads.next().ok_or(DAMAGED)??;
            let payload = decode(engine.table.space.id(id), timer.spec.tag, bytes)?;
            engine.load_timer(timer, id, payload, &mut tally)
        };
        let read_timers = if self.version == 1 { version_1::read_timers } else { read_timers };
        let cursor = read_timers(input, &mut { load_timer })?;
        require(engine.table.restore_cursor(cursor)?)?;
        engine.levels.lists.reserve(engine.table.live() + BLOCK)?;
        for _ in 0..input.get::<u32>()? {
            tally.unfiled -= engine.load_list(input)?;
        }
        for _ in 0..input.get::<u32>()? {
            tally.members -= engine.load_members(input)?;
        }
        for _ in 0..if self.version == 1 { 0 } else { input.count()? } {
            engine.load_clock(input)?;
        }
        require(tally.unfiled == 0 && tally.members == 0)?;
        require(input.0.is_empty() && payloads.next().is_none())?;
        let ledger = &engine.ledger;
        let parts = [engine.table.live() as u64, ledger.fired, cancelled, ledger.stopped];
        require(parts.into_iter().try_fold(0, u64::checked_add) == Some(ledger.scheduled))?;
        require(ledger.peak >= engine.pending() as u64)?;
        if !engine.pass.open {
            engine.leave_pass();
        }
        engine.reserve(options.capacity)?;
        Ok(engine)
    }
}

/// Takes a timer's id and whether it is extended, and reads the rest of it.
pub(super) type LoadTimer<'a> =
    dyn FnMut(&mut Reader<'_>, Identity, bool) -> Result<(), Error> + 'a;

/// Returns where the next id comes from.
fn read_timers(input: &mut Reader<'_>, load_timer: &mut LoadTimer<'_>) -> Result<Cursor, Error> {
    let cursor = Cursor { lap: input.get()?, end: input.get()?, at_hand: input.get()? };
    let (blocks, end) = (input.get::<u32>()? as usize, cursor.end as usize);
    require(cursor.lap != 0 && end.is_multiple_of(BLOCK) && blocks <= MAX_TIMERS / BLOCK)?;
    require(end <= if cursor.at_hand == 0 { MAX_TIMERS } else { blocks * BLOCK })?;
    for start in (0..blocks).map(|block| block * BLOCK) {
        let live: u64 = input.get()?;
        let laps = input.items(if live == 0 { 0 } else { BLOCK as u32 }, 4)?.as_chunks().0;
        for offset in ones(live) {
            let (index, lap) = (start + offset, u32::from_le_bytes(laps[offset]));
            // Otherwise the cursor could come to the same id again.
            require(lap != 0 && (lap < cursor.lap || lap == cursor.lap && index < end))?;
            let is_extended = input.flag()?;
            load_timer(input, Identity { index: index as u32, lap }, is_extended)?;
        }
    }
    Ok(cursor)
}

/// What the timers promise of the sections after them.
#[derive(Default)]
struct Tally {
    unfiled: usize,
    members: usize,
}

/// All that the bytes say of one timer.
struct SavedTimer {
    state: u8,
    sorts_at: Time,
    due: Time,
    spec: TimerSpec,
    runs: u64,
    stamp: u64,
    countdown: Option<i128>,
}

impl SavedTimer {
    fn read(input: &mut Reader<'_>, is_extended: bool, version: u32) -> Result<Self, Error> {
        let (state, time) = (input.get()?, input.get()?);
        let spec = TimerSpec::at(time);
        let plain =
            Self { state, sorts_at: time, due: time, spec, runs: 0, stamp: 0, countdown: None };
        if !is_extended {
            return Ok(plain);
        }
        let (due, period, runs): (_, Time, _) = (input.get()?, input.get()?, input.count()?);
        let (spec, stamp) =
            (spec.every(period).max_runs(input.get()?).group(input.get()?), input.get()?);
        let spec = spec.cadence(*CADENCES.get(usize::from(input.get::<u8>()?)).ok_or(DAMAGED)?);
        let flags: u8 = if version == 1 { 0 } else { input.get()? };
        let tag = if flags & HAS_TAG == 0 { 0 } else { input.get()? };
        let countdown = (flags & HAS_COUNTDOWN != 0).then(|| input.get()).transpose()?;
        let spec = TimerSpec { tag, is_unscaled: flags & IS_UNSCALED != 0, ..spec };
        require(
            flags < 2 * HAS_COUNTDOWN && spec.validate().is_ok() && runs < Details::MOST_RUNS / 2,
        )?;
        require(countdown.is_none() || spec.group != 0 && !spec.is_unscaled)?;
        Ok(Self { due, spec, runs, stamp, countdown, ..plain })
    }
}

impl<T, A> Engine<T, A> {
    /// Also returns the count of the cancelled, which the engine does not keep.
    fn load_scalars(
        input: &mut Reader<'_>,
        version: u32,
        options: WheelOptions,
    ) -> Result<(Self, u64), Error> {
        let (now, pass_now, cursor): (Time, Time, Time) =
            (input.get()?, input.get()?, input.get()?);
        require(0 <= cursor && cursor <= pass_now && pass_now <= now)?;
        let mut engine = Self::new(options.start(cursor).capacity(0))?;
        (engine.now, engine.pass) =
            (now, Pass { now: pass_now, tick: pass_now, open: input.flag()? });
        if version == 1 {
            let _batches_discards = input.flag()?;
        } else {
            engine.table.space = IdSpace::from_bits(input.get()?).ok_or(DAMAGED)?;
        }
        let max_pending = input.get()?;
        require(max_pending != 0)?;
        if options.max_pending == 0 {
            engine.max_pending = max_pending;
        }
        let (it, mut cancelled) = (&mut engine.ledger, 0);
        let counters = [
            &mut engine.backlog.last_stamp,
            &mut it.peak,
            &mut it.scheduled,
            &mut it.refused,
            &mut it.runs,
            &mut it.fired,
            &mut cancelled,
            &mut it.stopped,
        ];
        for counter in counters {
            *counter = input.count()?;
        }
        Ok((engine, cancelled))
    }

    fn load_timer(
        &mut self,
        timer: SavedTimer,
        id: Identity,
        (payload, attachment): (T, Option<A>),
        tally: &mut Tally,
    ) -> Result<(), Error> {
        let SavedTimer { state: code, sorts_at, due, spec, runs, stamp, countdown } = timer;
        let state = match code {
            // At the end of time an overdue timer sorts at `NEVER`, though its deadline is earlier.
            LISTED if due != NEVER && due <= sorts_at => State::Waiting { due },
            RUNNING..32 => State::Running { next: due, plan: Plan(code - RUNNING) },
            _ if due != sorts_at => return Err(DAMAGED),
            LISTED_CATCHING_UP if due != NEVER && due == self.pass.tick => State::Waiting { due },
            BEHIND if due < self.levels.cursor() as Time => State::Waiting { due },
            PARKED if due == NEVER => State::Waiting { due },
            PAUSED if due >= 0 => State::Paused { remaining: due },
            _ => return Err(DAMAGED),
        };
        let is_last_run = matches!(state, State::Running { plan, .. } if !plan.has(Plan::AGAIN));
        let is_owed = matches!(code, BEHIND | LISTED_CATCHING_UP);
        require(spec.max_runs == 0 || runs + u64::from(!is_last_run) <= spec.max_runs)?;
        require(stamp <= self.backlog.last_stamp)?;
        require(!is_owed || stamp != 0 && spec.cadence == Cadence::CatchUp)?;

        if spec.cadence == Cadence::CatchUp {
            self.backlog.reserve_one()?;
            self.backlog.admit();
        }
        let index = id.index;
        self.table.restore(id, &spec, payload, attachment)?;
        self.table.set_state(index, state);
        self.table.details_mut(index).into_iter().for_each(|details| details.set_runs(runs));
        if let Some(countdown) = countdown {
            self.table.provide_countdown(index)?;
            self.table.set_countdown(index, countdown);
        }
        if code == LISTED && sorts_at != due {
            self.table.provide_sort_tick(index)?;
            self.table.set_sort_tick(index, sorts_at, self.scale);
        }
        if is_owed {
            self.backlog.restore(Entry { tick: due, stamp, index }, &mut self.table);
        }
        self.ledger.spent += u64::from(is_last_run);
        tally.unfiled += usize::from(matches!(code, LISTED | LISTED_CATCHING_UP));
        tally.members += usize::from(spec.group != 0);
        Ok(())
    }

    /// The tick that a timer sorts at, if it belongs in a list and is in none yet.
    fn unfiled_tick(&self, index: u32) -> Option<i64> {
        let State::Waiting { due } = self.table.try_state(index)? else { return None };
        let is_behind = self.table.is_owed(index) && due < self.levels.cursor() as Time;
        let is_unfiled = due != NEVER && !is_behind && self.table.position(index).is_none();
        is_unfiled.then(|| self.table.sort_tick(index, self.scale))
    }

    /// Returns how many timers it filed.
    fn load_list(&mut self, input: &mut Reader<'_>) -> Result<usize, Error> {
        let (tick, timers): (i64, _) = (input.get()?, input.list()?);
        let (count, cursor) = (timers.len(), self.levels.cursor() as i64);
        for index in timers {
            let own_tick = self.unfiled_tick(index).ok_or(DAMAGED)?;
            let list = match tick {
                NEXT_PASS if own_tick <= self.pass.tick => DEFERRED,
                _ if self.table.is_owed(index) => return Err(DAMAGED),
                OWN_TICKS if own_tick >= cursor => self.levels.slot_for(own_tick as u64),
                _ if tick >= cursor.max(own_tick) && !self.levels.cascades(tick as u64) => {
                    self.levels.slot_for(tick as u64)
                }
                _ => return Err(DAMAGED),
            };
            self.levels.lists.push(list, index, &mut self.table);
        }
        Ok(count)
    }

    fn load_clock(&mut self, input: &mut Reader<'_>) -> Result<(), Error> {
        let (group, since, freezes, parts) =
            (input.get()?, input.get()?, input.count()?, input.get()?);
        let clock = Clock { since, freezes, parts, rate: (input.get()?, input.get()?) };
        require(group != 0 && self.clocks.get(group).is_none())?;
        require(clock.is_sound() && (0..=self.now).contains(&since))?;
        Ok(self.clocks.set(group, clock)?)
    }

    /// Returns how many timers joined.
    fn load_members(&mut self, input: &mut Reader<'_>) -> Result<usize, Error> {
        let (members, mut group) = (input.list()?, None);
        let count = members.len();
        for index in members {
            let member = self.table.details(index).filter(|it| it.group != 0).ok_or(DAMAGED)?;
            let (number, first) = (member.group, self.groups.first(member.group, &self.table));
            let has_joined = member.next != index || first == Some(index);
            require(!has_joined && group.replace(number) == first.and(Some(number)))?;
            self.groups.reserve(number, &self.table)?;
            self.groups.join(index, &mut self.table);
        }
        Ok(count)
    }
}
