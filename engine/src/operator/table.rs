//! The hash table behind keyed operators.
//!
//! A large table spends its time waiting for memory, so records are staged and applied in bulk:
//!
//! - Before a short stage is applied, a tight loop touches its entries, and their cache misses overlap.
//! - Where keys may overtake each other, a large table is [`split`](Table::split_if_large) into parts
//!   that fit the cache, each with a lane of the stage. A part is read once, front to back, for
//!   thousands of records. With a million keys this is twice as fast.

use std::hash::{BuildHasher, Hash};
use std::hint::black_box;
use std::mem::needs_drop;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use serde::Serialize;

use crate::error::Stop;
use crate::record::heap_bytes;

const SHORT_LANE: usize = 128;
/// Staged records are outside the budget, so a few large ones fill a lane too.
const MAX_STAGED_HEAP_BYTES: usize = 256 << 10;
/// A smaller table is in the cache anyway.
const COLD_BYTES: usize = 512 << 10;
const SPLIT_BYTES: usize = 2 << 20;
const PARTS: usize = 128;
const MAX_STAGE_BYTES: usize = 16 << 20;

pub(super) struct Table<K, S> {
    /// One, or `PARTS`.
    parts: Vec<Part<K, S>>,
    hasher: RandomState,
}

/// The entries of some hashes.
pub(super) struct Part<K, S> {
    entries: HashTable<(K, S)>,
    hasher: RandomState,
}

/// Records on their way into a table, in a lane for each of its parts.
pub(super) struct Stage<K, V> {
    lanes: Vec<Vec<(K, V)>>,
    lane_records: usize,
    /// Only a stage with one lane holds records that own memory.
    heap_bytes: usize,
}

impl<K, V> Stage<K, V> {
    pub(super) fn new() -> Self {
        Stage {
            lanes: vec![Vec::new()],
            lane_records: SHORT_LANE,
            heap_bytes: 0,
        }
    }

    pub(super) fn lanes(&self) -> std::ops::Range<usize> {
        0..self.lanes.len()
    }

    pub(super) fn peak_bytes(&self) -> usize {
        self.lanes.len() * self.lane_records * size_of::<(K, V)>()
    }

    /// Takes out the records, and makes the stage fit an empty table.
    pub(super) fn take(&mut self) -> impl Iterator<Item = (K, V)> + use<K, V> {
        std::mem::replace(self, Stage::new())
            .lanes
            .into_iter()
            .flatten()
    }
}

impl<K: Hash + Eq, S> Table<K, S> {
    pub(super) fn new() -> Self {
        let hasher = RandomState::default();
        Table {
            parts: vec![Part {
                entries: HashTable::new(),
                hasher: hasher.clone(),
            }],
            hasher,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.parts.iter().map(|part| part.entries.len()).sum()
    }

    /// The memory that the table may take before another lane is in. A part that grows holds its old
    /// entries beside twice as many new ones.
    pub(super) fn peak_bytes(&self) -> usize {
        let first = &self.parts[0].entries;
        let may_grow = self.parts.len() > 1 || first.capacity() - first.len() < SHORT_LANE;
        let now: usize = self
            .parts
            .iter()
            .map(|part| part.entries.allocation_size())
            .sum();
        now + if may_grow {
            2 * first.allocation_size()
        } else {
            0
        }
    }

    /// From bits that a part uses neither for its buckets nor for its tags.
    #[inline]
    fn part_index(&self, hash: u64) -> usize {
        (hash >> 40) as usize & (self.parts.len() - 1)
    }

    /// The hash of a key, and the part that it belongs in.
    #[inline]
    pub(super) fn locate(&mut self, key: &K) -> (u64, &mut Part<K, S>) {
        let hash = self.hasher.hash_one(key);
        let index = self.part_index(hash);
        (hash, &mut self.parts[index])
    }

    /// Adds a record to the stage, and returns its lane if that is now full.
    #[inline]
    pub(super) fn stage<V: Serialize>(
        &self,
        stage: &mut Stage<K, V>,
        record: (K, V),
    ) -> Option<usize>
    where
        K: Serialize,
    {
        stage.heap_bytes += heap_bytes(&record);
        let is_heavy = needs_drop::<(K, V)>() && stage.heap_bytes >= MAX_STAGED_HEAP_BYTES;
        let index = match stage.lanes.len() {
            1 => 0,
            _ => self.part_index(self.hasher.hash_one(&record.0)),
        };
        let lane = &mut stage.lanes[index];
        lane.push(record);
        (lane.len() >= stage.lane_records || is_heavy).then_some(index)
    }

    /// Empties a lane through `each`, which gets the lane's part and each key's hash.
    #[inline]
    pub(super) fn apply<V>(
        &mut self,
        stage: &mut Stage<K, V>,
        lane: usize,
        mut each: impl FnMut(&mut Part<K, S>, u64, K, V) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        stage.heap_bytes = 0;
        let (is_split, records) = (self.parts.len() > 1, &mut stage.lanes[lane]);
        let part = &mut self.parts[lane];
        let is_swept = is_split && records.len() >= part.entries.len() / 8;
        if is_swept {
            part.touch_all(&records[..]);
        }
        let is_cold = !is_swept && (is_split || part.entries.allocation_size() >= COLD_BYTES);
        let mut records = records.drain(..);
        while records.len() > 0 {
            let chunk = records.len().min(SHORT_LANE);
            if is_cold {
                part.touch(&records.as_slice()[..chunk]);
            }
            for (key, value) in records.by_ref().take(chunk) {
                each(part, self.hasher.hash_one(&key), key, value)?;
            }
        }
        Ok(())
    }

    /// Splits a large table, and sizes the stage for it. Call it only after a lane has been applied,
    /// and only if the order among keys does not matter.
    pub(super) fn split_if_large<V>(&mut self, stage: &mut Stage<K, V>) {
        // Records that own memory would hide it in the stage, and miss the cache anyway.
        if self.parts.len() == 1
            && self.parts[0].entries.allocation_size() >= SPLIT_BYTES
            && !needs_drop::<(K, V)>()
        {
            let entries = std::mem::take(&mut self.parts[0].entries);
            let part = |_| Part {
                entries: HashTable::new(),
                hasher: self.hasher.clone(),
            };
            self.parts = (0..PARTS).map(part).collect();
            entries
                .into_iter()
                .for_each(|(key, state)| self.insert(key, state));
        }
        self.fit(stage);
    }

    /// Gives a stage a lane for each part, long enough to be worth reading the part for.
    pub(super) fn fit<V>(&self, stage: &mut Stage<K, V>) {
        if self.parts.len() > 1 {
            let most = MAX_STAGE_BYTES / PARTS / size_of::<(K, V)>().max(1);
            stage.lanes.resize_with(PARTS, Vec::new);
            stage.lane_records = self.parts[0].entries.capacity().min(most).max(SHORT_LANE);
        }
    }

    /// Adds a key that is not in the table.
    pub(super) fn insert(&mut self, key: K, state: S) {
        let (hash, part) = self.locate(&key);
        part.insert(hash, key, state);
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &(K, S)> {
        self.parts.iter().flat_map(|part| &part.entries)
    }

    /// Empties the table and frees its memory.
    pub(super) fn take(&mut self) -> impl Iterator<Item = (K, S)> + use<K, S> {
        std::mem::replace(self, Table::new())
            .parts
            .into_iter()
            .flat_map(|part| part.entries)
    }
}

impl<K: Hash + Eq, S> Part<K, S> {
    /// Brings the entries of up to `SHORT_LANE` records into the cache.
    fn touch<V>(&self, records: &[(K, V)]) {
        let mut buckets = [0; SHORT_LANE];
        for (bucket, (key, _)) in buckets.iter_mut().zip(records) {
            *bucket = self
                .entries
                .find_bucket_index(self.hasher.hash_one(key), |_| true)
                .unwrap_or(0);
        }
        let is_hit = |(bucket, (key, _)): &(&usize, &(K, V))| {
            self.entries
                .get_bucket(**bucket)
                .is_some_and(|entry| entry.0 == *key)
        };
        black_box(buckets.iter().zip(records).filter(is_hit).count());
    }

    /// Brings every entry into the cache, by comparing it with any key.
    fn touch_all<V>(&self, records: &[(K, V)]) {
        if let Some((key, _)) = records.first() {
            black_box(self.entries.iter().filter(|entry| entry.0 == *key).count());
        }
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
                _ = entry.replace_entry_with(|(key, state)| {
                    f(&key, Some(state)).map(|state| (key, state))
                })
            }
            Err(_) => {
                if let Some(state) = f(&key, None) {
                    self.insert(hash, key, state);
                }
            }
        }
    }
}
