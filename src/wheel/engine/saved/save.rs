use super::bytes::Writer;
use super::*;
use crate::error::OutOfMemory;
use crate::wheel::blocks::{BLOCK, ones};
use crate::wheel::engine::Engine;
use crate::wheel::lists::DEFERRED;
use crate::wheel::table::{Cursor, State};
use crate::{Counters, Error, NEVER, TimerId};

/// A saved wheel that has no checksum yet, so that its payloads can still be changed.
pub(crate) struct Draft {
    out: Writer,
    payloads: usize,
}

impl Draft {
    #[cfg(feature = "c-api")]
    pub fn payloads(&mut self) -> impl Iterator<Item = &mut [u8]> {
        let mut rest = &mut self.out.0[self.payloads..];
        std::iter::from_fn(move || {
            let length = u32::from_le_bytes(*rest.split_off_mut(..4)?.first_chunk()?);
            rest.split_off_mut(..length as usize)
        })
    }

    pub fn seal(mut self) -> Result<Vec<u8>, Error> {
        let length = (self.out.0.len() + CHECKSUM) as u64;
        self.out.overwrite(HEADER - 16, &length.to_le_bytes());
        self.out.overwrite(HEADER - 8, &(self.payloads as u64).to_le_bytes());
        self.out.put([crc32fast::hash(&self.out.0)])?;
        Ok(self.out.0)
    }
}

impl<T, A> Engine<T, A> {
    pub(super) fn save_as(
        &self,
        form: Form,
        typical: usize,
        mut encode: impl FnMut(TimerId, &T, Option<&A>, &mut Vec<u8>),
    ) -> Result<Draft, Error> {
        let mut out = Writer(Vec::new());
        out.0.try_reserve(1024 + (23 + typical) * self.table.live()).map_err(OutOfMemory::from)?;
        out.bytes(form.magic())?;
        out.put([VERSION])?;
        out.put([0u64; 2])?;
        self.save_scalars(&mut out)?;
        self.save_timers(&mut out)?;
        self.save_order(&mut out)?;
        self.save_groups(&mut out)?;
        self.save_clocks(&mut out)?;

        let (payloads, mut encoded) = (out.0.len(), Vec::new());
        encoded.try_reserve(typical).map_err(OutOfMemory::from)?;
        for index in self.table.live_from(0) {
            encoded.clear();
            let (payload, attachment) = (self.table.payload(index), self.table.attachment(index));
            encode(self.table.id(index), payload, attachment, &mut encoded);
            let length = u32::try_from(encoded.len());
            out.put([length.or(Err(Error::Argument("a payload is 4 GiB or more")))?])?;
            out.bytes(&encoded)?;
        }
        Ok(Draft { out, payloads })
    }

    fn save_scalars(&self, out: &mut Writer) -> Result<(), OutOfMemory> {
        let Counters { peak, scheduled, refused, runs, fired, cancelled, stopped, .. } =
            self.counters();
        out.put([self.now, self.pass.now, self.levels.cursor() as i64])?;
        out.put([u8::from(self.pass.open)])?;
        out.put([self.table.space.to_bits(), self.max_pending, self.backlog.last_stamp])?;
        out.put([peak, scheduled, refused, runs, fired, cancelled, stopped])
    }

    fn save_timers(&self, out: &mut Writer) -> Result<(), Error> {
        let (Cursor { lap, end, at_hand }, stamps) = (self.table.cursor(), self.backlog_stamps()?);
        let live_end = self.table.live_from(0).last().map_or(0, |last| last + 1);
        let blocks = live_end.max(if at_hand == 0 { 0 } else { end }).div_ceil(BLOCK as u32);
        out.put([lap, end])?;
        out.put([at_hand])?;
        out.put([blocks])?;
        for start in (0..blocks).map(|block| block * BLOCK as u32) {
            let live = self.table.live_in(start);
            out.put([live])?;
            let lap_of = |offset| (live >> offset & 1 != 0).then(|| self.table.lap(start + offset));
            out.put((0..BLOCK as u32).filter(|_| live != 0).map(|it| lap_of(it).unwrap_or(0)))?;
            for index in ones(live).map(|offset| start + offset as u32) {
                self.save_timer(out, index, stamps.get(&index).copied())?;
            }
        }
        Ok(())
    }

    fn save_timer(&self, out: &mut Writer, index: u32, stamp: Option<u64>) -> Result<(), Error> {
        let (state, due) = match (self.table.state(index), self.table.position(index), stamp) {
            (State::Waiting { due }, Some(_), None) => (LISTED, due),
            (State::Waiting { due }, Some(_), Some(_)) => (LISTED_CATCHING_UP, due),
            (State::Waiting { due }, None, Some(_)) => (BEHIND, due),
            (State::Waiting { .. }, None, None) => (PARKED, NEVER),
            (State::Paused { remaining }, ..) => (PAUSED, remaining),
            (State::Running { next, plan }, ..) => (RUNNING + plan.0, next),
            (State::Doomed { .. }, ..) => {
                return Err(Error::State(
                    "a wheel cannot be saved while a group is being released",
                ));
            }
        };
        let sorts_at = if state == LISTED { self.table.sort_tick(index, self.scale) } else { due };
        let is_extended =
            sorts_at != due || self.table.details(index).is_some() || self.table.tag(index) != 0;
        out.put([u8::from(is_extended), state])?;
        out.put([sorts_at])?;
        if is_extended {
            let info = self.info(self.table.id(index)).expect("the timer is live");
            let (tag, countdown) =
                (Some(info.tag).filter(|&it| it != 0), self.table.countdown(index));
            let flags = [
                (info.is_unscaled, IS_UNSCALED),
                (tag.is_some(), HAS_TAG),
                (countdown.is_some(), HAS_COUNTDOWN),
            ];
            let cadence = CADENCES.iter().take_while(|&&other| other != info.cadence).count();
            out.put([due, info.period])?;
            out.put([info.runs, info.max_runs, info.group, stamp.unwrap_or(0)])?;
            out.put([cadence as u8, flags.iter().filter(|it| it.0).map(|it| it.1).sum()])?;
            out.put(tag)?;
            out.put(countdown)?;
        }
        Ok(())
    }

    fn save_order(&self, out: &mut Writer) -> Result<(), OutOfMemory> {
        let lists = &self.levels.lists;
        let in_use =
            || lists.occupied().filter(|&it| lists.timers(it, &self.table).next().is_some());
        out.put([in_use().count() as u32])?;
        for list in in_use() {
            out.put([match list {
                DEFERRED => NEXT_PASS,
                _ => self.levels.only_tick_of(list).map_or(OWN_TICKS, |tick| tick as i64),
            }])?;
            out.list(lists.timers(list, &self.table))?;
        }
        Ok(())
    }

    fn save_clocks(&self, out: &mut Writer) -> Result<(), OutOfMemory> {
        let mut clocks = Vec::new();
        clocks.try_reserve_exact(self.clocks.all().count())?;
        clocks.extend(self.clocks.all());
        clocks.sort_unstable_by_key(|&(group, _)| group);
        out.put([clocks.len() as u64])?;
        for (group, clock) in clocks {
            out.put([group, clock.since as u64, clock.freezes, clock.parts])?;
            out.put([clock.rate.0, clock.rate.1])?;
        }
        Ok(())
    }

    /// In the order of their first members' indices, which does not depend on a hash's seed.
    fn save_groups(&self, out: &mut Writer) -> Result<(), OutOfMemory> {
        out.put([self.groups.len() as u32])?;
        for index in self.table.live_from(0) {
            if let Some(member) = self.table.details(index).filter(|it| it.group != 0)
                && self.groups.first(member.group, &self.table) == Some(index)
            {
                out.list(self.groups.members(member.group, &self.table))?;
            }
        }
        Ok(())
    }
}
