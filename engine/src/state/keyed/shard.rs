//! One hash table, and which of its entries have changed.

use std::hash::{BuildHasher, Hash};
use std::hint::black_box;
use std::mem::needs_drop;

use foldhash::fast::RandomState;
use hashbrown::{HashSet, HashTable};

use super::replace::replace_state;
use crate::base::Held;

/// How many records are applied at once to a table that is not split.
pub(super) const SHORT_BUFFER: usize = 128;

pub(super) struct Shard<K, S> {
    pub(super) entries: Held<HashTable<(K, S)>>,
    hasher: RandomState,
    changes: Option<Changes<K>>,
}

/// Kept beside the entries, so that these stay as small as in a job without checkpoints.
struct Changes<K> {
    /// A bit for each bucket.
    buckets: Vec<u64>,
    removed: HashSet<K, RandomState>,
}

/// Where a key is in the table, or would go.
pub(crate) struct TableEntry<'p, K, S> {
    pub(super) shard: &'p mut Shard<K, S>,
    pub(super) key: K,
    pub(super) probe: Probe,
}

/// A key's hash, and a bucket that probably has the key.
#[derive(Clone, Copy)]
pub(super) struct Probe {
    pub(super) hash: u64,
    bucket: usize,
}

impl Probe {
    #[inline]
    pub(super) fn unplaced(hash: u64) -> Self {
        let bucket = usize::MAX;
        Probe { hash, bucket }
    }
}

impl<K> Changes<K> {
    fn bits(buckets: usize) -> Vec<u64> {
        vec![0; buckets.div_ceil(64)]
    }

    #[inline]
    fn mark(&mut self, bucket: usize) {
        self.buckets[bucket / 64] |= 1 << (bucket % 64);
    }
}

fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

impl<K, S> Shard<K, S> {
    pub(super) fn new(hasher: &RandomState) -> Self {
        let (entries, hasher) = (Held::default(), hasher.clone());
        Shard {
            entries,
            hasher,
            changes: None,
        }
    }
}

impl<K: Hash + Eq, S> Shard<K, S> {
    #[inline]
    fn holds(&self, bucket: usize, key: &K) -> bool {
        self.entries
            .get_bucket(bucket)
            .is_some_and(|entry| entry.0 == *key)
    }

    /// Brings the entries of the first records into the cache, and notes where they are.
    pub(super) fn touch<V>(&self, records: &[(K, V)], probes: &mut [Probe]) {
        for (probe, (key, _)) in probes.iter_mut().zip(records) {
            probe.hash = self.hasher.hash_one(key);
            // This reads only the table's tags.
            probe.bucket = self
                .entries
                .find_bucket_index(probe.hash, |_| true)
                .unwrap_or(0);
        }
        let hits = probes
            .iter()
            .zip(records)
            .filter(|(probe, (key, _))| self.holds(probe.bucket, key));
        black_box(hits.count());
    }

    /// Brings every entry into the cache, by comparing it with any key.
    pub(super) fn touch_all<V>(&self, records: &[(K, V)]) {
        if let Some((key, _)) = records.first() {
            black_box(self.entries.iter().filter(|entry| entry.0 == *key).count());
        }
    }
}

impl<K: Hash + Eq, S> Shard<K, S> {
    /// Takes all entries as unchanged, and notes changes from here on.
    pub(super) fn track_changes(&mut self) {
        self.changes = Some(Changes {
            buckets: Changes::<K>::bits(self.entries.num_buckets()),
            removed: HashSet::default(),
        });
    }

    pub(super) fn stop_tracking(&mut self) {
        self.changes = None;
    }

    /// The keys that have changed or, without tracking, all. Removed ones have no state.
    pub(super) fn changes(&self) -> impl Iterator<Item = (&K, Option<&S>)> {
        let words = 0..self.entries.num_buckets().div_ceil(64);
        let buckets = words.flat_map(|word| {
            let changes = self.changes.as_ref();
            let bits = changes.map_or(u64::MAX, |changes| changes.buckets[word]);
            set_bits(bits).map(move |bit| word * 64 + bit)
        });
        let updated = buckets.filter_map(|bucket| self.entries.get_bucket(bucket));
        let removed = self.changes.iter().flat_map(|changes| &changes.removed);
        let removed = removed.filter(|key| !self.contains(key));
        updated
            .map(|(key, state)| (key, Some(state)))
            .chain(removed.map(|key| (key, None)))
    }

    /// About how many keys [`changes`](Self::changes) gives.
    pub(super) fn change_count(&self) -> usize {
        self.changes.as_ref().map_or(self.entries.len(), |changes| {
            let updated: usize = changes
                .buckets
                .iter()
                .map(|bits| bits.count_ones() as usize)
                .sum();
            updated + changes.removed.len()
        })
    }

    pub(super) fn removed(&self) -> impl Iterator<Item = &K> {
        self.changes.iter().flat_map(|changes| &changes.removed)
    }

    pub(super) fn removed_bytes(&self) -> usize {
        self.changes
            .as_ref()
            .map_or(0, |changes| 3 * changes.removed.allocation_size())
    }

    /// Whether the table has the key's state, or knows that it has none.
    pub(super) fn knows(&self, key: &K) -> bool {
        self.contains(key)
            || self
                .changes
                .as_ref()
                .is_some_and(|changes| changes.removed.contains(key))
    }

    /// Adds a key that is not in the table, as unchanged. Returns its bucket.
    #[inline]
    pub(super) fn insert(&mut self, hash: u64, key: K, state: S) -> usize {
        if self.changes.is_some() && self.entries.len() == self.entries.capacity() {
            self.grow_with_changes();
        }
        let rehash = |(key, _): &(K, S)| self.hasher.hash_one(key);
        self.entries
            .insert_unique(hash, (key, state), rehash)
            .bucket_index()
    }

    fn contains(&self, key: &K) -> bool {
        let hash = self.hasher.hash_one(key);
        self.entries.find(hash, |entry| entry.0 == *key).is_some()
    }

    /// The table's own growth would move entries without their bits.
    #[cold]
    fn grow_with_changes(&mut self) {
        let Some(changes) = &mut self.changes else {
            return;
        };
        let larger = HashTable::with_capacity(self.entries.len() * 3 / 2 + 8);
        let marks = std::mem::replace(
            &mut changes.buckets,
            Changes::<K>::bits(larger.num_buckets()),
        );
        let mut old = std::mem::replace(&mut *self.entries, larger);
        let rehash = |(key, _): &(K, S)| self.hasher.hash_one(key);
        for bucket in 0..old.num_buckets() {
            if let Ok(found) = old.get_bucket_entry(bucket) {
                let (entry, _) = found.remove();
                let moved = self.entries.insert_unique(rehash(&entry), entry, rehash);
                if marks[bucket / 64] >> (bucket % 64) & 1 == 1 {
                    changes.mark(moved.bucket_index());
                }
            }
        }
    }
}

impl<'p, K: Hash + Eq, S> TableEntry<'p, K, S> {
    /// The probe may have hit another key, or the table may have changed since.
    #[inline]
    fn bucket(&self) -> Option<usize> {
        let Probe { hash, bucket } = self.probe;
        match self.shard.holds(bucket, &self.key) {
            true => Some(bucket),
            false => self
                .shard
                .entries
                .find_bucket_index(hash, |entry| entry.0 == self.key),
        }
    }

    #[inline]
    pub(crate) fn get_mut(&mut self) -> Option<&mut S> {
        let bucket = self.bucket()?;
        Some(&mut self.shard.entries.get_bucket_mut(bucket)?.1)
    }

    #[inline]
    pub(super) fn into_state(self) -> (K, Option<&'p S>) {
        let (bucket, shard) = (self.bucket(), self.shard);
        let found = bucket.and_then(|bucket| shard.entries.get_bucket(bucket));
        (self.key, found.map(|entry| &entry.1))
    }

    /// Adds the key, which must not be in the table.
    #[inline]
    pub(crate) fn insert(self, state: S) {
        let bucket = self.shard.insert(self.probe.hash, self.key, state);
        if let Some(changes) = &mut self.shard.changes {
            changes.mark(bucket);
        }
    }

    /// Like [`update`](Self::update), but faster, for a function that always leaves a state.
    #[inline]
    pub(crate) fn fold(self, f: impl FnOnce(&K, Option<S>) -> S) {
        if needs_drop::<(K, S)>() {
            return self.update(|key, state| Some(f(key, state)));
        }
        let Some(bucket) = self.bucket() else {
            let state = f(&self.key, None);
            return self.insert(state);
        };
        if let Some(changes) = &mut self.shard.changes {
            changes.mark(bucket);
        }
        replace_state(&mut self.shard.entries, bucket, |key, state| {
            f(key, Some(state))
        });
    }

    /// Changes the state in place, starting from `new()` if there is none. `f` says whether to keep it.
    #[inline]
    pub(crate) fn modify(self, new: impl FnOnce(&K) -> S, f: impl FnOnce(&K, &mut S) -> bool) {
        let bucket = self.bucket();
        let Shard {
            entries, changes, ..
        } = self.shard;
        let Some(Ok(mut entry)) = bucket.map(|bucket| entries.get_bucket_entry(bucket)) else {
            let mut state = new(&self.key);
            if f(&self.key, &mut state) {
                self.insert(state);
            }
            return;
        };
        if let Some(changes) = changes {
            changes.mark(entry.bucket_index());
        }
        if !f(&self.key, &mut entry.get_mut().1) {
            let ((key, _), _) = entry.remove();
            _ = changes.as_mut().map(|changes| changes.removed.insert(key));
        }
    }

    /// Replaces the state with what `f` makes of it. `None` stands for no entry.
    #[inline]
    pub(crate) fn update(self, f: impl FnOnce(&K, Option<S>) -> Option<S>) {
        let bucket = self.bucket();
        let Shard {
            entries, changes, ..
        } = self.shard;
        if let Some(Ok(entry)) = bucket.map(|bucket| entries.get_bucket_entry(bucket)) {
            if let Some(changes) = changes {
                changes.mark(entry.bucket_index());
            }
            entry.replace_entry_with(|(key, state)| match f(&key, Some(state)) {
                Some(state) => Some((key, state)),
                None => {
                    _ = changes.as_mut().map(|changes| changes.removed.insert(key));
                    None
                }
            });
        } else if let Some(state) = f(&self.key, None) {
            self.insert(state);
        }
    }
}
