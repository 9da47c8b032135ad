//! Which operations are watched under which key.

use smallvec::SmallVec;

use super::maps::{Key, Keyed, copy_key, reserve_one, trim};
use super::roster::Roster;
use crate::Error;

/// An operation's keys, each once.
pub(super) type Keys = SmallVec<[Key; 1]>;

pub(super) fn copy_keys(keys: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<Keys, Error> {
    let mut copies = Keys::new();
    for key in keys {
        copies.try_reserve(1).map_err(|_| Error::Memory)?;
        copies.push(copy_key(key.as_ref())?);
    }
    copies.sort_unstable();
    copies.dedup();
    if copies.is_empty() { Err(Error::Argument("there are no keys")) } else { Ok(copies) }
}

#[derive(Default)]
pub(super) struct Watching {
    pub operations: Roster,
    /// A check has been deferred, and will stand for any others that are before it starts.
    pub is_check_deferred: bool,
}

#[derive(Default)]
pub(super) struct Watchers(pub Keyed<Watching>);

impl Watchers {
    /// Lists the newest operation under all of its keys, or under none.
    pub fn insert(
        &mut self,
        keys: &[Key],
        id: u64,
        is_listed: impl Fn(u64) -> bool,
    ) -> Result<(), Error> {
        for (done, key) in keys.iter().enumerate() {
            self.insert_under(key, id).inspect_err(|_| self.remove(&keys[..done], &is_listed))?;
        }
        Ok(())
    }

    fn insert_under(&mut self, key: &Key, id: u64) -> Result<(), Error> {
        if let Some(Watching { operations, .. }) = self.0.get_mut(key) {
            return operations.reserve().map(|()| operations.push(id));
        }
        reserve_one(&mut self.0)?;
        self.0.entry(copy_key(key)?).or_default().operations.push(id);
        Ok(())
    }

    /// An operation that had these keys is no longer listed.
    pub fn remove(&mut self, keys: &[Key], is_listed: impl Fn(u64) -> bool) {
        for key in keys {
            let Some(Watching { operations, .. }) = self.0.get_mut(key) else { continue };
            operations.note_leaver(&is_listed);
            if operations.is_empty() {
                self.take(key);
            }
        }
    }

    pub fn take(&mut self, key: &[u8]) -> Roster {
        let watching = self.0.remove(key);
        trim(&mut self.0);
        watching.unwrap_or_default().operations
    }
}
