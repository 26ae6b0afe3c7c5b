//! The hash table behind keyed operators.
//!
//! A large table spends its time waiting for memory. So records are staged, and before a stage is
//! processed, a tight loop touches all its entries: the processor then overlaps their cache misses.

use std::hash::{BuildHasher, Hash};
use std::hint::black_box;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

const STAGE_RECORDS: usize = 128;
/// A smaller table is in the cache anyway.
const COLD_BYTES: usize = 512 << 10;

pub(super) struct Table<K, S> {
    entries: HashTable<(K, S)>,
    hasher: RandomState,
}

/// Records on their way into a table, with the hashes of their keys.
pub(super) struct Stage<K, V>(Vec<(u64, K, V)>);

impl<K, V> Stage<K, V> {
    pub(super) fn new() -> Self {
        Stage(Vec::with_capacity(STAGE_RECORDS))
    }
}

impl<K: Hash + Eq, S> Table<K, S> {
    pub(super) fn new() -> Self {
        Table {
            entries: HashTable::new(),
            hasher: RandomState::default(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn hash(&self, key: &K) -> u64 {
        self.hasher.hash_one(key)
    }

    /// The memory that the table may take before another stage is in. Growing holds the old entries
    /// beside twice as many new ones.
    pub(super) fn peak_bytes(&self) -> usize {
        let may_grow = self.entries.capacity() - self.entries.len() < STAGE_RECORDS;
        self.entries.allocation_size() * if may_grow { 3 } else { 1 }
    }

    /// Adds a record to the stage, and says whether that is now full.
    #[inline]
    pub(super) fn stage<V>(&self, stage: &mut Stage<K, V>, key: K, value: V) -> bool {
        stage.0.push((self.hash(&key), key, value));
        stage.0.len() == STAGE_RECORDS
    }

    /// Empties the stage, having brought the entries of its keys into the cache.
    #[inline]
    pub(super) fn unstage<'s, V>(
        &self,
        stage: &'s mut Stage<K, V>,
    ) -> std::vec::Drain<'s, (u64, K, V)> {
        if self.entries.allocation_size() >= COLD_BYTES {
            let mut buckets = [0; STAGE_RECORDS];
            for (bucket, (hash, ..)) in buckets.iter_mut().zip(&stage.0) {
                *bucket = self.entries.find_bucket_index(*hash, |_| true).unwrap_or(0);
            }
            let is_hit = |(bucket, (_, key, _)): &(&usize, &(u64, K, V))| {
                self.entries
                    .get_bucket(**bucket)
                    .is_some_and(|entry| entry.0 == *key)
            };
            black_box(buckets.iter().zip(&stage.0).filter(is_hit).count());
        }
        stage.0.drain(..)
    }

    #[inline]
    pub(super) fn get(&self, hash: u64, key: &K) -> Option<&S> {
        self.entries
            .find(hash, |entry| entry.0 == *key)
            .map(|entry| &entry.1)
    }

    #[inline]
    pub(super) fn get_mut(&mut self, hash: u64, key: &K) -> Option<&mut S> {
        self.entries
            .find_mut(hash, |entry| entry.0 == *key)
            .map(|entry| &mut entry.1)
    }

    /// Adds a key that is not in the table.
    #[inline]
    pub(super) fn insert(&mut self, hash: u64, key: K, state: S) {
        self.entries
            .insert_unique(hash, (key, state), |entry| self.hasher.hash_one(&entry.0));
    }

    /// Replaces the state of a key with what `f` makes of it. `None` stands for no entry.
    #[inline]
    pub(super) fn update(&mut self, hash: u64, key: K, f: impl FnOnce(&K, Option<S>) -> Option<S>) {
        match self.entries.find_entry(hash, |entry| entry.0 == key) {
            Ok(entry) => {
                let _: Entry<'_, _> = entry.replace_entry_with(|(key, state)| {
                    f(&key, Some(state)).map(|state| (key, state))
                });
            }
            Err(_) => {
                if let Some(state) = f(&key, None) {
                    self.insert(hash, key, state);
                }
            }
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &(K, S)> {
        self.entries.iter()
    }

    /// Empties the table and frees its memory.
    pub(super) fn take(&mut self) -> impl Iterator<Item = (K, S)> + use<K, S> {
        std::mem::take(&mut self.entries).into_iter()
    }
}
