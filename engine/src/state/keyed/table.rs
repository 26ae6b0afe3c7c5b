//! The hash table of the keyed store, and of pre-aggregations.
//!
//! A large table spends its time waiting for memory, so records are buffered and applied in bulk:
//!
//! - Before a short buffer is applied, a tight loop touches its entries, so their cache misses overlap.
//! - Where keys may overtake each other, a large table is [`split`](Table::split_if_large) into shards
//!   that fit the cache, each with its own buffer. A shard is then read once, front to back, for
//!   thousands of records. With a million keys this is twice as fast.

use std::hash::{BuildHasher, Hash};
use std::mem::needs_drop;

use foldhash::fast::RandomState;
use serde::Serialize;

use super::shard::{Probe, SHORT_BUFFER, Shard, TableEntry};
use crate::base::{Discarding, Held, Stop, heap_bytes};

/// The budget does not count what buffered records own, so a few large ones fill a buffer too.
const MAX_BUFFERED_HEAP_BYTES: usize = 256 << 10;
/// A smaller table is in the cache anyway.
const COLD_BYTES: usize = 512 << 10;
const SPLIT_BYTES: usize = 2 << 20;
const SHARDS: usize = 128;
const MAX_BUFFER_BYTES: usize = 16 << 20;

pub(crate) struct Table<K, S> {
    /// One, or `SHARDS`.
    shards: Vec<Shard<K, S>>,
    hasher: RandomState,
}

/// Records on their way into a table, in a vector for each of its shards.
pub(crate) struct InputBuffer<K, V> {
    shards: Vec<Held<Vec<(K, V)>>>,
    shard_records: usize,
    /// Records that own memory are only buffered for a table of one shard.
    heap_bytes: usize,
}

impl<K, V> Default for InputBuffer<K, V> {
    fn default() -> Self {
        InputBuffer {
            shards: vec![Held::default()],
            shard_records: SHORT_BUFFER,
            heap_bytes: 0,
        }
    }
}

impl<K, V> InputBuffer<K, V> {
    pub(super) fn first_filled(&self) -> Option<usize> {
        self.shards.iter().position(|records| !records.is_empty())
    }

    /// The records of a buffer for a table that is never split.
    pub(super) fn records(&self) -> &[(K, V)] {
        &self.shards[0]
    }

    pub(crate) fn peak_bytes(&self) -> usize {
        self.shards.len() * self.shard_records * size_of::<(K, V)>()
    }

    /// Takes out the records, and makes the buffer fit an empty table.
    pub(crate) fn take(&mut self) -> impl Iterator<Item = (K, V)> + use<K, V> {
        std::mem::take(self)
            .shards
            .into_iter()
            .flat_map(|mut records| records.take())
    }
}

impl<K, S> Default for Table<K, S> {
    fn default() -> Self {
        let hasher = RandomState::default();
        let shards = vec![Shard::new(&hasher)];
        Table { shards, hasher }
    }
}

impl<K: Hash + Eq, S> Table<K, S> {
    pub(crate) fn len(&self) -> usize {
        self.shards.iter().map(|shard| shard.entries.len()).sum()
    }

    pub(super) fn is_split(&self) -> bool {
        self.shards.len() > 1
    }

    /// The memory that the table may take once the next records are applied. A shard that grows holds
    /// its old entries beside twice as many new ones.
    pub(crate) fn peak_bytes(&self) -> usize {
        let first = &self.shards[0].entries;
        let may_grow = self.is_split() || first.capacity() - first.len() < SHORT_BUFFER;
        let sizes = self
            .shards
            .iter()
            .map(|shard| shard.entries.allocation_size());
        sizes.sum::<usize>()
            + self.shards[0].removed_bytes()
            + usize::from(may_grow) * 2 * first.allocation_size()
    }

    /// From bits that a shard uses neither for its buckets nor for its tags.
    #[inline]
    fn shard_index(&self, hash: u64) -> usize {
        (hash >> 40) as usize & (self.shards.len() - 1)
    }

    #[inline]
    pub(super) fn entry(&mut self, key: K) -> TableEntry<'_, K, S> {
        let hash = self.hasher.hash_one(&key);
        let index = self.shard_index(hash);
        let shard = &mut self.shards[index];
        let probe = Probe::unplaced(hash);
        TableEntry { shard, key, probe }
    }

    /// The only shard of a table that is never split.
    pub(super) fn whole(&mut self) -> &mut Shard<K, S> {
        &mut self.shards[0]
    }

    /// Buffers a record. Returns the index of its shard if enough have gathered for it.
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
        let index = match buffer.shards.len() {
            1 => 0,
            _ => self.shard_index(self.hasher.hash_one(&record.0)),
        };
        let records = &mut buffer.shards[index];
        records.push(record);
        (records.len() >= buffer.shard_records || owns_much).then_some(index)
    }

    /// Passes up to `limit` buffered records of a shard to `each`, with the entries of their keys.
    #[inline]
    pub(crate) fn apply<V>(
        &mut self,
        buffer: &mut InputBuffer<K, V>,
        index: usize,
        limit: usize,
        mut each: impl FnMut(TableEntry<'_, K, S>, V) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        buffer.heap_bytes = 0;
        let (is_split, records) = (self.is_split(), &mut buffer.shards[index]);
        let shard = &mut self.shards[index];
        let is_read_whole = is_split && records.len() >= shard.entries.len() / 8;
        if is_read_whole {
            shard.touch_all(&records[..]);
        }
        let is_cold = !is_read_whole && (is_split || shard.entries.allocation_size() >= COLD_BYTES);
        let count = limit.min(records.len());
        let mut records = Discarding(records.drain(..count));
        let mut probes = [Probe::unplaced(0); SHORT_BUFFER];
        while records.0.len() > 0 {
            let probes = &mut probes[..records.0.len().min(SHORT_BUFFER)];
            if is_cold {
                shard.touch(records.0.as_slice(), probes);
            }
            for (&probe, (key, value)) in probes.iter().zip(&mut records) {
                let probe = if is_cold {
                    probe
                } else {
                    Probe::unplaced(self.hasher.hash_one(&key))
                };
                each(TableEntry { shard, key, probe }, value)?;
            }
        }
        Ok(())
    }

    /// Splits a large table, and sizes the buffer for it. Call it only right after `apply`, and only
    /// if the order among keys does not matter.
    pub(super) fn split_if_large<V>(&mut self, buffer: &mut InputBuffer<K, V>, memory: usize) {
        // The budget does not count what buffered records own, and such records miss the cache anyway.
        if !self.is_split()
            && self.shards[0].entries.allocation_size() >= SPLIT_BYTES
            && !needs_drop::<(K, V)>()
        {
            let entries = self.shards[0].entries.take();
            self.shards = (0..SHARDS).map(|_| Shard::new(&self.hasher)).collect();
            for (key, state) in entries {
                self.entry(key).insert(state);
            }
        }
        self.fit(buffer, memory);
    }

    /// Sizes each shard's buffer to about that shard's capacity, within a quarter of `memory`.
    pub(super) fn fit<V>(&self, buffer: &mut InputBuffer<K, V>, memory: usize) {
        if self.is_split() {
            let most = MAX_BUFFER_BYTES.min(memory / 4) / SHARDS / size_of::<(K, V)>().max(1);
            buffer.shards.resize_with(SHARDS, Held::default);
            let capacity = self.shards[0].entries.capacity();
            buffer.shard_records = capacity.min(most).max(SHORT_BUFFER);
        }
    }

    pub(super) fn states_mut(&mut self) -> impl Iterator<Item = &mut S> {
        let entries = self.shards.iter_mut().flat_map(|shard| &mut *shard.entries);
        entries.map(|(_, state)| state)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &(K, S)> {
        self.shards.iter().flat_map(|shard| &*shard.entries)
    }

    /// Empties the table and frees its memory.
    pub(crate) fn take(&mut self) -> impl Iterator<Item = (K, S)> + use<K, S> {
        let table = std::mem::take(self);
        table
            .shards
            .into_iter()
            .flat_map(|mut shard| shard.entries.take())
    }
}
