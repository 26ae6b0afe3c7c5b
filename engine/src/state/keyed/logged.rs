//! Keyed state in a job with snapshots: the table is a cache in front of a [`Log`].
//!
//! A snapshot writes the states that have changed as one new segment. So does an eviction, which then
//! empties the table; from there on, a key that the table lacks is looked up in the log. A function
//! that emits only at the end needs no lookups: its later records are logged, and processed in the
//! order of the hashes when the input ends.

use std::ops::Range;

use super::heap_estimate::HeapEstimate;
use super::store::Entry;
use super::{KeyState, KeyedFunction, KeyedStore, OutputOrder, StateAccess, Table};
use crate::base::{Emit, Key, Record, Stop, encode_key, footprint, heap_bytes, routing_hash};
use crate::memory::{Environment, RunWriter};
use crate::state::log::{
    Log, Merge, Retention, SegmentWriter, decode_item, encode_entry, split_entry,
};
use crate::state::snapshot::SectionWriter;
use crate::state::{Snapshot, StoredSection, schema_of};

/// With less, an eviction would write too little to be worth a file.
const MIN_TABLE_BYTES: usize = 256 << 10;
/// A table of more keys is not tried inline again once it has been too large for that.
const FEW_KEYS: usize = 256;

pub(super) struct Logs {
    pub(super) states: Log,
    /// Some states are in the log alone.
    pub(super) has_evicted: bool,
    pub(super) deferred: Log,
    /// Deferred records that are in no segment yet: their hashes, and their places in `bytes`.
    unwritten: Vec<(u64, Range<usize>)>,
    bytes: Vec<u8>,
    /// The block of the last lookup.
    block: Vec<u8>,
}

impl Logs {
    pub(super) fn new<S: KeyState>(env: &Environment) -> Self {
        let retention = if S::IS_LIST {
            Retention::All
        } else {
            Retention::Newest
        };
        Logs {
            states: Log::new(env, retention),
            has_evicted: false,
            deferred: Log::new(env, Retention::All),
            unwritten: Vec::new(),
            bytes: Vec::new(),
            block: Vec::new(),
        }
    }

    /// What the indexes leave of `share`. They grow with the keys, so they may not take all of it.
    pub(super) fn table_limit(&self, share: usize) -> usize {
        let indexes = self.states.index_bytes() + self.deferred.index_bytes();
        share
            .saturating_sub(indexes)
            .max(share / 2)
            .max(MIN_TABLE_BYTES)
    }

    /// Brings the state of a key into the table, if it is in the log alone.
    #[inline]
    pub(super) fn fetch<K: Key, S: KeyState>(
        &mut self,
        key: &K,
        table: &mut Table<K, S>,
        heap: &mut HeapEstimate,
        env: &Environment,
        room: usize,
    ) -> Result<(), Stop> {
        if !table.whole().knows(key)
            && let Some((key, state)) = self.find::<K, S>(key, env, room)?
        {
            heap.grow(heap_bytes(&key) + state.heap_bytes());
            let found = table.entry(key);
            found.shard.insert(found.probe.hash, found.key, state);
        }
        Ok(())
    }

    /// The stored key that equals `key`, with its state. Of a list, about `room` bytes stay in memory.
    fn find<K: Key, S: KeyState>(
        &mut self,
        key: &K,
        env: &Environment,
        room: usize,
    ) -> Result<Option<(K, S)>, Stop> {
        let (mut found, mut held, mut spilled) = (None::<(K, S)>, 0, None);
        self.states
            .find(routing_hash(key), &mut self.block, |entry| {
                let (stored_key, value) = split_entry(entry);
                let stored_key: K = decode_item(stored_key)?;
                if stored_key != *key {
                    return Ok(false);
                }
                match &mut found {
                    _ if value.is_empty() => {}
                    None => found = Some((stored_key, S::new(decode_item(value)?))),
                    Some((_, list)) => {
                        env.cancellation.check()?;
                        let value = decode_item(value)?;
                        held += footprint(&value);
                        list.add(value);
                        if held > room {
                            list.spill(spilled.get_or_insert_with(|| RunWriter::new(env, room)))?;
                            held = 0;
                        }
                    }
                }
                Ok(!S::IS_LIST)
            })?;
        Ok(found)
    }
}

impl<K: Key, V: Record, F: KeyedFunction<K, V>> KeyedStore<'_, K, V, F> {
    /// Call only after a barrier's flush or the end of the input.
    pub(crate) fn snapshot(&mut self, snapshot: &mut Snapshot) -> Result<(), Stop> {
        if !self.logs.has_evicted {
            let inline = self.inline_section()?;
            // Writing all states leaves nothing to merge.
            if inline.is_some() || 2 * self.table.whole().change_count() >= self.table.len() {
                self.logs.states.clear();
                self.table.whole().stop_tracking();
            }
            if let Some(section) = inline {
                snapshot.sections.push(section);
                return Ok(());
            }
        }
        self.write_changes()?;
        self.write_deferred()?;
        let Logs {
            states, deferred, ..
        } = &self.logs;
        let schema = (!deferred.is_empty()).then(schema_of::<V>);
        snapshot.sections.push(StoredSection {
            segments: states
                .stored(None)
                .chain(deferred.stored(schema.as_ref()))
                .collect(),
            ..StoredSection::default()
        });
        Ok(())
    }

    /// All entries, if they are so few that they need no file.
    fn inline_section(&self) -> Result<Option<StoredSection>, Stop> {
        if !self.logs.states.is_empty() && self.table.len() > FEW_KEYS {
            return Ok(None);
        }
        let (mut section, mut key_bytes) =
            (SectionWriter::<(K, Entry<K, V, F>)>::default(), Vec::new());
        for (key, state) in self.table.iter() {
            key_bytes.clear();
            encode_key(key, &mut key_bytes)?;
            state.for_each(self.env, |entry| section.push(&(key, entry)))?;
            if section.size() > self.env.memory.inline_state_bytes() {
                return Ok(None);
            }
        }
        Ok(Some(section.finish()))
    }

    pub(super) fn evict(&mut self) -> Result<(), Stop> {
        let bytes = self.write_changes()?;
        self.env.meter.count_spill(bytes as usize);
        self.empty_table();
        Ok(())
    }

    /// From here on, the table holds only some of the states.
    pub(super) fn empty_table(&mut self) {
        (self.table, self.heap) = (Table::default(), HeapEstimate::default());
        self.table.whole().track_changes();
        self.logs.has_evicted = true;
        self.defers_records = F::ORDER == OutputOrder::AtEnd;
    }

    /// Returns the size of the new segment.
    fn write_changes(&mut self) -> Result<u64, Stop> {
        let (env, table) = (self.env, self.table.whole());
        let mut changes = Vec::with_capacity(table.change_count());
        changes.extend(
            table
                .changes()
                .map(|(key, state)| (routing_hash(key), key, state)),
        );
        changes.sort_unstable_by_key(|change| change.0);
        let (mut segment, mut bytes) = (SegmentWriter::new(env.memory.state_file(), 0), Vec::new());
        for (hash, key, state) in changes {
            env.cancellation.check()?;
            let mut push = |entry: Option<&_>| {
                bytes.clear();
                encode_entry(key, entry, &mut bytes)?;
                segment.push(hash, &bytes)
            };
            match state {
                Some(state) => state.for_each(env, |entry| push(Some(entry)))?,
                None => push(None)?,
            }
        }
        table.track_changes();
        self.logs.states.push(segment)
    }

    /// Brings the states of the next buffered records into the table. Returns how many records that
    /// covers, or `usize::MAX` for all.
    #[inline]
    pub(super) fn fetch_states(&mut self) -> Result<usize, Stop> {
        if !self.logs.has_evicted {
            return Ok(usize::MAX);
        }
        let room = self.limit() / 8;
        let enough = self.heap.bytes() + room;
        for (index, (key, _)) in self.records.records().iter().enumerate() {
            if self.heap.bytes() > enough {
                return Ok(index);
            }
            (self.logs).fetch(key, &mut self.table, &mut self.heap, self.env, room)?;
        }
        Ok(usize::MAX)
    }

    pub(super) fn defer_to_log(&mut self, key: &K, value: &V) -> Result<(), Stop> {
        let Logs {
            unwritten, bytes, ..
        } = &mut self.logs;
        let start = bytes.len();
        encode_entry(key, Some(value), bytes)?;
        unwritten.push((routing_hash(key), start..bytes.len()));
        // Both vectors may have twice the room that they use.
        let held = 2 * (bytes.len() + size_of_val(&unwritten[..]));
        let is_due = unwritten.len().is_multiple_of(64) || bytes.len() - start > 1 << 10;
        if is_due && held > self.logs.table_limit(self.limit()) {
            let bytes = self.write_deferred()?;
            self.env.meter.count_spill(bytes as usize);
        }
        Ok(())
    }

    fn write_deferred(&mut self) -> Result<u64, Stop> {
        let Logs {
            unwritten,
            bytes,
            deferred,
            ..
        } = &mut self.logs;
        unwritten.sort_unstable_by_key(|(hash, place)| (*hash, place.start));
        let mut segment = SegmentWriter::new(self.env.memory.state_file(), 0);
        for (hash, place) in unwritten.drain(..) {
            segment.push(hash, &bytes[place])?;
        }
        bytes.clear();
        deferred.push(segment)
    }

    /// Emits the result of every key, and leaves no state.
    pub(super) fn finish_logs(&mut self, out: &mut impl Emit<F::Out>) -> Result<(), Stop> {
        self.process_buffered(out)?;
        if self.logs.has_evicted {
            self.evict()?;
            self.write_deferred()?;
            let (states, records) = (self.logs.states.scan()?, self.logs.deferred.scan()?);
            self.logs = Logs::new::<F::State>(self.env);
            self.table = Table::default();
            self.process_by_hash(states, records, out)?;
        }
        self.logs.states.clear();
        self.emit_results(out)
    }

    fn process_by_hash(
        &mut self,
        mut states: Merge,
        mut records: Merge,
        out: &mut impl Emit<F::Out>,
    ) -> Result<(), Stop> {
        let KeyedStore {
            env,
            function,
            table,
            heap,
            ..
        } = self;
        while let Some(hash) = states
            .next_hash()
            .into_iter()
            .chain(records.next_hash())
            .min()
        {
            states.decode_hash(hash, |key, entry| {
                StateAccess::new(env, heap, table.entry(key)).add(entry);
                Ok(())
            })?;
            records.decode_hash(hash, |key, value| {
                env.cancellation.check()?;
                function.process(StateAccess::new(env, heap, table.entry(key)), value, out)
            })?;
            for (key, state) in table.whole().entries.drain() {
                env.cancellation.check()?;
                function.finish(key, state, out)?;
            }
        }
        Ok(())
    }
}
