//! Group membership: a ring through the members' details, in order of joining.

use std::hash::BuildHasher;

use foldhash::quality::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use crate::error::OutOfMemory;
use crate::wheel::table::{Details, Table};

const SHARDS: usize = 128;

/// The first member of each group. Many small tables, so that no growth rehashes all the groups.
pub(super) struct Groups {
    shards: Vec<HashTable<u32>>,
    hasher: RandomState,
}

fn member<T, A>(table: &Table<T, A>, index: u32) -> &Details {
    table.details(index).expect("a member of a group has details")
}

pub(super) fn member_mut<T, A>(table: &mut Table<T, A>, index: u32) -> &mut Details {
    table.details_mut(index).expect("a member of a group has details")
}

/// From bits that the table does not use.
fn shard_of(hash: u64) -> usize {
    (hash >> 32) as usize % SHARDS
}

impl Groups {
    pub fn new() -> Self {
        Self { shards: Vec::new(), hasher: RandomState::default() }
    }

    pub fn reserve<T, A>(&mut self, group: u64, table: &Table<T, A>) -> Result<(), OutOfMemory> {
        if self.shards.is_empty() {
            self.shards.try_reserve_exact(SHARDS)?;
            self.shards.resize_with(SHARDS, HashTable::new);
        }
        let rehash = |&first: &u32| self.hasher.hash_one(member(table, first).group);
        self.shards[shard_of(self.hasher.hash_one(group))]
            .try_reserve(1, rehash)
            .or(Err(OutOfMemory))
    }

    pub fn first<T, A>(&self, group: u64, table: &Table<T, A>) -> Option<u32> {
        let hash = self.hasher.hash_one(group);
        self.shards.get(shard_of(hash))?.find(hash, |&it| member(table, it).group == group).copied()
    }

    /// Room has been reserved for the group that the timer's details name.
    pub fn join<T, A>(&mut self, index: u32, table: &mut Table<T, A>) {
        let group_of = |&index: &u32| member(table, index).group;
        let (group, hasher) = (group_of(&index), &self.hasher);
        let hash = hasher.hash_one(group);
        let shard = &mut self.shards[shard_of(hash)];
        let first =
            match shard.entry(hash, |it| group_of(it) == group, |it| hasher.hash_one(group_of(it)))
            {
                Entry::Occupied(first) => *first.get(),
                Entry::Vacant(vacant) => {
                    vacant.insert(index);
                    return;
                }
            };
        let last = std::mem::replace(&mut member_mut(table, first).previous, index);
        member_mut(table, last).next = index;
        let joined = member_mut(table, index);
        (joined.previous, joined.next) = (last, first);
    }

    /// True if it was the last member.
    pub fn leave<T, A>(&mut self, index: u32, table: &mut Table<T, A>) -> bool {
        let &Details { group, previous, next, .. } = member(table, index);
        member_mut(table, previous).next = next;
        member_mut(table, next).previous = previous;
        let hash = self.hasher.hash_one(group);
        match self.shards[shard_of(hash)].find_entry(hash, |&first| first == index) {
            Ok(first) if next == index => drop(first.remove()),
            Ok(first) => *first.into_mut() = next,
            Err(_) => {}
        }
        next == index
    }

    /// The members of a group, in order of joining.
    pub fn members<T, A>(&self, group: u64, table: &Table<T, A>) -> impl Iterator<Item = u32> {
        let first = self.first(group, table);
        std::iter::successors(first, move |&index| {
            Some(member(table, index).next).filter(|&next| Some(next) != first)
        })
    }

    /// A group's first and last members, for a walk that may change those that it has passed.
    pub fn ends<T, A>(&self, group: u64, table: &Table<T, A>) -> Option<(u32, u32)> {
        self.first(group, table).map(|first| (first, member(table, first).previous))
    }

    pub fn len(&self) -> usize {
        self.shards.iter().map(HashTable::len).sum()
    }

    pub fn shrink<T, A>(&mut self, table: &Table<T, A>) {
        if self.len() == 0 {
            self.shards = Vec::new();
        }
        let rehash = |&first: &u32| self.hasher.hash_one(member(table, first).group);
        for shard in self.shards.iter_mut().filter(|shard| shard.len() < shard.capacity() / 2) {
            let mut smaller = HashTable::new();
            if smaller.try_reserve(shard.len(), rehash).is_ok() {
                shard.drain().for_each(|it| _ = smaller.insert_unique(rehash(&it), it, rehash));
                *shard = smaller;
            }
        }
    }

    pub fn bytes(&self) -> usize {
        let shards = self.shards.capacity() * size_of::<HashTable<u32>>();
        shards + self.shards.iter().map(HashTable::allocation_size).sum::<usize>()
    }
}
