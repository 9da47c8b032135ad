//! A saved group is a saved wheel that the group has been copied to. Loading it is a move from that wheel.

use super::bytes::{DAMAGED, require};
use super::save::Draft;
use super::{Form, Saved};
use crate::error::OutOfMemory;
use crate::wheel::engine::{Engine, WheelOptions};
use crate::{Error, Moved, TimerId};

const THE_GROUP: u64 = 1;

/// A group that has been loaded, and is in no wheel of the user's yet.
pub(crate) struct Parcel<T, A> {
    engine: Engine<T, A>,
    /// By index, each timer's id when it was saved and its id here.
    ids: Vec<Moved>,
}

impl<T, A: Copy> Engine<T, A> {
    /// Saves one group, or else the whole wheel. `encode` gives each timer's payload as bytes, of which it expects
    /// about `typical` each.
    pub fn save(
        &self,
        group: Option<u64>,
        typical: usize,
        mut encode: impl FnMut(TimerId, &T, Option<&A>, &mut Vec<u8>),
    ) -> Result<Draft, Error> {
        let Some(group) = group else { return self.save_as(Form::Wheel, typical, encode) };
        let mut alone = Engine::<TimerId>::new(WheelOptions::new().start(self.now))?;
        self.copy_group(group, &mut alone, THE_GROUP, |id, _, _| (id, None))?;
        alone.save_as(Form::Group, typical + size_of::<TimerId>(), |_, &id, _, out| {
            encode(id, self.payload(id).expect("the timer is live"), self.attachment(id), out);
            out.extend(id.to_bits().to_le_bytes());
        })
    }

    pub fn receive(&mut self, parcel: &mut Parcel<T, A>, group: u64) -> Result<Vec<Moved>, Error> {
        let Parcel { engine, ids } = parcel;
        let mut moved = engine.move_group(THE_GROUP, self, group)?;
        let index_of = |id| engine.table.space.identity(id).index;
        for timer in &mut moved {
            timer.old = ids[ids.partition_point(|it| index_of(it.new) < index_of(timer.old))].old;
        }
        Ok(moved)
    }
}

impl Saved<'_> {
    /// Like [`Self::load`]. `decode` gets the id that each timer was saved with.
    pub fn load_group<T, A: Copy>(
        &self,
        mut decode: impl FnMut(TimerId, u64, &[u8]) -> Result<(T, Option<A>), Error>,
    ) -> Result<Parcel<T, A>, Error> {
        let mut ids = Vec::new();
        let engine = self.load(WheelOptions::new(), |new, tag, bytes| {
            let (bytes, &old) = bytes.split_last_chunk().ok_or(DAMAGED)?;
            let old = TimerId::from_bits(u64::from_le_bytes(old));
            ids.try_reserve(1).map_err(OutOfMemory::from)?;
            ids.push(Moved { old, new });
            decode(old, tag, bytes)
        })?;
        require(engine.movers(THE_GROUP).count() == ids.len())?;
        Ok(Parcel { engine, ids })
    }
}
