//! The hash table of the keyed store, and of pre-aggregations.
//!
//! A large table spends its time waiting for memory, so records are buffered and applied in bulk:
//!
//! - Before a short buffer is applied, a tight loop touches its entries, so their cache misses overlap.
//! - Where keys may overtake each other, a large table is [`split`](Table::split_if_large) into parts
//!   that fit the cache, each with its own buffer. A part is then read once, front to back, for
//!   thousands of records. With a million keys this is twice as fast.

use std::hash::{BuildHasher, Hash};
use std::hint::black_box;
use std::mem::needs_drop;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use serde::Serialize;

use crate::base::{Stop, heap_bytes};

const SHORT_BUFFER: usize = 128;
/// The budget does not count what buffered records own, so a few large ones fill a buffer too.
const MAX_BUFFERED_HEAP_BYTES: usize = 256 << 10;
/// A smaller table is in the cache anyway.
const COLD_BYTES: usize = 512 << 10;
const SPLIT_BYTES: usize = 2 << 20;
const PARTS: usize = 128;
const MAX_BUFFER_BYTES: usize = 16 << 20;

pub(crate) struct Table<K, S> {
    /// One, or `PARTS`.
    parts: Vec<Part<K, S>>,
    hasher: RandomState,
}

/// The entries of some hashes.
struct Part<K, S> {
    entries: HashTable<(K, S)>,
    hasher: RandomState,
}

/// Where a key is in the table, or would go.
pub(crate) struct Place<'p, K, S> {
    part: &'p mut Part<K, S>,
    hash: u64,
    pub(super) key: K,
}

/// Records on their way into a table, in a vector for each of its parts.
pub(crate) struct InputBuffer<K, V> {
    parts: Vec<Vec<(K, V)>>,
    part_records: usize,
    /// Records that own memory are only buffered for a table of one part.
    heap_bytes: usize,
}

impl<K, V> InputBuffer<K, V> {
    pub(crate) fn new() -> Self {
        InputBuffer {
            parts: vec![Vec::new()],
            part_records: SHORT_BUFFER,
            heap_bytes: 0,
        }
    }

    pub(super) fn first_filled(&self) -> Option<usize> {
        self.parts.iter().position(|records| !records.is_empty())
    }

    pub(crate) fn peak_bytes(&self) -> usize {
        self.parts.len() * self.part_records * size_of::<(K, V)>()
    }

    /// Takes out the records, and makes the buffer fit an empty table.
    pub(crate) fn take(&mut self) -> impl Iterator<Item = (K, V)> + use<K, V> {
        let buffer = std::mem::replace(self, InputBuffer::new());
        buffer.parts.into_iter().flatten()
    }
}

impl<K: Hash + Eq, S> Table<K, S> {
    pub(crate) fn new() -> Self {
        let hasher = RandomState::default();
        Table {
            parts: vec![Part {
                entries: HashTable::new(),
                hasher: hasher.clone(),
            }],
            hasher,
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.parts.iter().map(|part| part.entries.len()).sum()
    }

    /// The memory that the table may take once the next records are applied. A part that grows holds its old
    /// entries beside twice as many new ones.
    pub(crate) fn peak_bytes(&self) -> usize {
        let first = &self.parts[0].entries;
        let may_grow = self.parts.len() > 1 || first.capacity() - first.len() < SHORT_BUFFER;
        let sizes = self.parts.iter().map(|part| part.entries.allocation_size());
        sizes.sum::<usize>() + usize::from(may_grow) * 2 * first.allocation_size()
    }

    /// From bits that a part uses neither for its buckets nor for its tags.
    #[inline]
    fn part_index(&self, hash: u64) -> usize {
        (hash >> 40) as usize & (self.parts.len() - 1)
    }

    /// Buffers a record. Returns the index of its part if enough have gathered for it.
    #[inline]
    pub(crate) fn buffer<V: Serialize>(
        &self,
        buffer: &mut InputBuffer<K, V>,
        record: (K, V),
    ) -> Option<usize>
    where
        K: Serialize,
    {
        buffer.heap_bytes += heap_bytes(&record);
        let owns_much = needs_drop::<(K, V)>() && buffer.heap_bytes >= MAX_BUFFERED_HEAP_BYTES;
        let index = match buffer.parts.len() {
            1 => 0,
            _ => self.part_index(self.hasher.hash_one(&record.0)),
        };
        let records = &mut buffer.parts[index];
        records.push(record);
        (records.len() >= buffer.part_records || owns_much).then_some(index)
    }

    /// Passes the buffered records of a part to `each`, with the place of the key.
    #[inline]
    pub(crate) fn apply<V>(
        &mut self,
        buffer: &mut InputBuffer<K, V>,
        index: usize,
        mut each: impl FnMut(Place<'_, K, S>, V) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        buffer.heap_bytes = 0;
        let (is_split, records) = (self.parts.len() > 1, &mut buffer.parts[index]);
        let part = &mut self.parts[index];
        let is_read_whole = is_split && records.len() >= part.entries.len() / 8;
        if is_read_whole {
            part.touch_all(&records[..]);
        }
        let is_cold = !is_read_whole && (is_split || part.entries.allocation_size() >= COLD_BYTES);
        let mut records = records.drain(..);
        while records.len() > 0 {
            let chunk = records.len().min(SHORT_BUFFER);
            if is_cold {
                part.touch(&records.as_slice()[..chunk]);
            }
            for (key, value) in records.by_ref().take(chunk) {
                let hash = self.hasher.hash_one(&key);
                each(Place { part, hash, key }, value)?;
            }
        }
        Ok(())
    }

    /// Splits a large table, and sizes the buffer for it. Call it only right after `apply`, and only
    /// if the order among keys does not matter.
    pub(crate) fn split_if_large<V>(&mut self, buffer: &mut InputBuffer<K, V>) {
        // Records that own memory would hide it in the buffer, and miss the cache anyway.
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
            for (key, state) in entries {
                let hash = self.hasher.hash_one(&key);
                let index = self.part_index(hash);
                let part = &mut self.parts[index];
                Place { part, hash, key }.insert(state);
            }
        }
        self.fit(buffer);
    }

    /// Gives a buffer room for so many records of each part that reading the whole part pays.
    pub(crate) fn fit<V>(&self, buffer: &mut InputBuffer<K, V>) {
        if self.parts.len() > 1 {
            let most = MAX_BUFFER_BYTES / PARTS / size_of::<(K, V)>().max(1);
            buffer.parts.resize_with(PARTS, Vec::new);
            buffer.part_records = self.parts[0].entries.capacity().min(most).max(SHORT_BUFFER);
        }
    }

    pub(super) fn states_mut(&mut self) -> impl Iterator<Item = &mut S> {
        let entries = self.parts.iter_mut().flat_map(|part| &mut part.entries);
        entries.map(|(_, state)| state)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &(K, S)> {
        self.parts.iter().flat_map(|part| &part.entries)
    }

    /// Empties the table and frees its memory.
    pub(crate) fn take(&mut self) -> impl Iterator<Item = (K, S)> + use<K, S> {
        let table = std::mem::replace(self, Table::new());
        table.parts.into_iter().flat_map(|part| part.entries)
    }
}

impl<K: Hash + Eq, S> Part<K, S> {
    /// Brings the entries of up to `SHORT_BUFFER` records into the cache.
    fn touch<V>(&self, records: &[(K, V)]) {
        let mut buckets = [0; SHORT_BUFFER];
        for (bucket, (key, _)) in buckets.iter_mut().zip(records) {
            let hash = self.hasher.hash_one(key);
            *bucket = self.entries.find_bucket_index(hash, |_| true).unwrap_or(0);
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
}

impl<'p, K: Hash + Eq, S> Place<'p, K, S> {
    #[inline]
    pub(crate) fn get_mut(&mut self) -> Option<&mut S> {
        let found = self
            .part
            .entries
            .find_mut(self.hash, |entry| entry.0 == self.key);
        found.map(|entry| &mut entry.1)
    }

    #[inline]
    pub(super) fn into_state(self) -> (K, Option<&'p S>) {
        let Place { part, hash, key } = self;
        let found = part.entries.find(hash, |entry| entry.0 == key);
        (key, found.map(|entry| &entry.1))
    }

    /// Adds the key, which must not be in the table.
    #[inline]
    pub(crate) fn insert(self, state: S) {
        let Part { entries, hasher } = self.part;
        entries.insert_unique(self.hash, (self.key, state), |(key, _)| {
            hasher.hash_one(key)
        });
    }

    /// Replaces the state with what `f` makes of it. `None` stands for no entry.
    #[inline]
    pub(crate) fn update(self, f: impl FnOnce(&K, Option<S>) -> Option<S>) {
        let entries = &mut self.part.entries;
        if let Ok(entry) = entries.find_entry(self.hash, |entry| entry.0 == self.key) {
            entry.replace_entry_with(|(key, state)| f(&key, Some(state)).map(|state| (key, state)));
        } else if let Some(state) = f(&self.key, None) {
            self.insert(state);
        }
    }
}
