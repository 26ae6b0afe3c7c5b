//! Keeps keyed state within the memory budget, and in snapshots.
//!
//! When the table outgrows its share, its states and all later input are spread over files by key.
//! At the end of the input each file is loaded and processed in the same way. States are never
//! merged, so this works for any function.

use std::iter::zip;
use std::mem::needs_drop;

use super::heap_estimate::HeapEstimate;
use super::{InputBuffer, KeyState, KeyedFunction, OutputOrder, StateAccess, Table};
use crate::base::{Emit, Flush, Key, Record, Stop, heap_bytes, is_small};
use crate::memory::{Environment, HashPartitions, RunWriter, Share};
use crate::state::{Redistribution, Section, Snapshot};

/// The limit on recursive partitioning. Beyond it, only lists spill.
const MAX_SPILL_DEPTH: u32 = 4;

type Entry<K, V, F> = <<F as KeyedFunction<K, V>>::State as KeyState>::Entry;

/// The states of one operator in one attempt. First [`load`](Self::load) any initial entries, then
/// [`finish_loading`](Self::finish_loading), and then [`process`](Self::process) records.
pub(crate) struct KeyedStore<'t, K, V, F: KeyedFunction<K, V>> {
    env: &'t Environment,
    function: &'t F,
    /// `None` if the state stays in memory.
    share: Option<Share<'t>>,
    table: Table<K, F::State>,
    heap: HeapEstimate,
    entries: InputBuffer<K, Entry<K, V, F>>,
    records: InputBuffer<K, V>,
    spilled: Option<Spilled<'t, K, Entry<K, V, F>, V>>,
    /// How many times the keys in the table have been spilled.
    depth: u32,
}

struct Spilled<'t, K, E, V> {
    entries: HashPartitions<'t, K, E>,
    records: HashPartitions<'t, K, V>,
}

impl<'t, K: Key, V: Record, F: KeyedFunction<K, V>> KeyedStore<'t, K, V, F> {
    /// Loads this subtask's shard of `restored`.
    pub(crate) fn open(
        env: &'t Environment,
        function: &'t F,
        restored: Option<Section<'_>>,
        redistribution: Redistribution,
    ) -> Result<Self, Stop> {
        let mut store = KeyedStore {
            env,
            function,
            share: env.state_share(),
            table: Table::default(),
            heap: HeapEstimate::default(),
            entries: InputBuffer::default(),
            records: InputBuffer::default(),
            spilled: None,
            depth: 0,
        };
        if let Some(section) = restored {
            section.keyed(redistribution, |entry| store.load(entry))?;
        }
        Ok(store)
    }

    /// Adds an entry to the state of a key.
    #[inline]
    pub(crate) fn load(&mut self, entry: (K, Entry<K, V, F>)) -> Result<(), Stop> {
        if let Some(spilled) = &mut self.spilled {
            return spilled.entries.push(&entry.0, &entry.1);
        }
        let full = self.table.buffer(&mut self.entries, entry);
        full.map_or(Ok(()), |shard| self.load_shard(shard))
    }

    pub(crate) fn finish_loading(&mut self) -> Result<(), Stop> {
        while let Some(shard) = self.entries.first_filled() {
            self.load_shard(shard)?;
        }
        self.entries = InputBuffer::default();
        self.table.fit(&mut self.records);
        Ok(())
    }

    #[inline]
    pub(crate) fn process(
        &mut self,
        record: (K, V),
        out: &mut impl Emit<F::Out>,
    ) -> Result<(), Stop> {
        if let Some(spilled) = &mut self.spilled {
            return spilled.records.push(&record.0, &record.1);
        }
        let full = self.table.buffer(&mut self.records, record);
        full.map_or(Ok(()), |shard| self.process_shard(shard, out))
    }

    pub(crate) fn flush(&mut self, flush: Flush, out: &mut impl Emit<F::Out>) -> Result<(), Stop> {
        if F::ORDER == OutputOrder::AtEnd && flush == Flush::Timer {
            return Ok(());
        }
        self.process_buffered(out)
    }

    /// The input has ended.
    pub(crate) fn finish(&mut self, out: &mut impl Emit<F::Out>) -> Result<(), Stop> {
        self.finish_table(out)?;
        self.share = None;
        Ok(())
    }

    /// Call only after a barrier's flush or the end of the input.
    pub(crate) fn snapshot(&self, snapshot: &mut Snapshot) -> Result<(), Stop> {
        snapshot.write_section(|section| {
            let mut states = self.table.iter();
            states.try_for_each(|(key, state)| {
                state.for_each(self.env, |entry| section.push(&(key, entry)))
            })
        })
    }
}

/// Applying buffered input to the table.
impl<K: Key, V: Record, F: KeyedFunction<K, V>> KeyedStore<'_, K, V, F> {
    #[inline(never)]
    fn load_shard(&mut self, shard: usize) -> Result<(), Stop> {
        let (table, entries) = (&mut self.table, &mut self.entries);
        table.apply(entries, shard, |found, entry| {
            StateAccess::new(self.env, &mut self.heap, found).add(entry);
            Ok(())
        })?;
        if self.may_split_table() {
            self.table.split_if_large(&mut self.entries);
        }
        self.keep_within_budget()
    }

    #[inline(never)]
    fn process_shard(&mut self, shard: usize, out: &mut impl Emit<F::Out>) -> Result<(), Stop> {
        let (cancellation, function) = (&*self.env.cancellation, self.function);
        let (env, heap) = (self.env, &mut self.heap);
        self.table.apply(&mut self.records, shard, |found, value| {
            // Skip the cancellation check where each record is cheap.
            if !(F::ORDER == OutputOrder::AtEnd && is_small::<(K, V, F::State)>()) {
                cancellation.check()?;
            }
            function.process(StateAccess::new(env, heap, found), value, out)
        })?;
        if self.may_split_table() {
            self.table.split_if_large(&mut self.records);
        }
        self.keep_within_budget()
    }

    fn process_buffered(&mut self, out: &mut impl Emit<F::Out>) -> Result<(), Stop> {
        while let Some(shard) = self.records.first_filled() {
            self.process_shard(shard, out)?;
        }
        Ok(())
    }

    /// Splitting helps only with full buffers, which early flushes prevent.
    fn may_split_table(&self) -> bool {
        F::ORDER != OutputOrder::ByArrival && !self.env.mode.flushes_early && !needs_drop::<V>()
    }
}

/// Spilling.
impl<K: Key, V: Record, F: KeyedFunction<K, V>> KeyedStore<'_, K, V, F> {
    fn peak_bytes(&self) -> usize {
        let buffers = self.entries.peak_bytes() + self.records.peak_bytes();
        self.table.peak_bytes() + buffers + self.heap.bytes()
    }

    fn keep_within_budget(&mut self) -> Result<(), Stop> {
        let Some(limit) = self.share.as_ref().map(Share::bytes) else {
            return Ok(());
        };
        let can_spread = self.table.len() > 1 && self.depth < MAX_SPILL_DEPTH;
        let may_exceed = self.peak_bytes() > limit || self.heap.is_stale();
        if !may_exceed || !(can_spread || F::State::CAN_SPILL) {
            return Ok(());
        }
        let owned = |(key, state): &(K, F::State)| heap_bytes(key) + state.heap_bytes();
        self.heap.set(self.table.iter().map(owned).sum());
        // Spill above three quarters, to avoid measuring again at once.
        if self.peak_bytes() <= limit / 4 * 3 {
            return Ok(());
        }
        let (keys, depth) = (self.table.len(), self.depth);
        tracing::debug!(keys, depth, "keyed state spills");
        if can_spread {
            return self.spread_over_files(limit);
        }
        let mut writer = RunWriter::new(self.env, limit);
        self.heap = HeapEstimate::default();
        self.table
            .states_mut()
            .try_for_each(|state| state.spill(&mut writer))
    }

    fn spread_over_files(&mut self, limit: usize) -> Result<(), Stop> {
        let mut entries = HashPartitions::new(self.env, limit);
        let mut records = entries.matching();
        for (key, state) in self.table.take() {
            state.for_each(self.env, |entry| entries.push(&key, entry))?;
        }
        for (key, entry) in self.entries.take() {
            entries.push(&key, &entry)?;
        }
        for (key, value) in self.records.take() {
            records.push(&key, &value)?;
        }
        self.spilled = Some(Spilled { entries, records });
        Ok(())
    }

    fn finish_table(&mut self, out: &mut impl Emit<F::Out>) -> Result<(), Stop> {
        self.process_buffered(out)?;
        (self.records, self.heap) = (InputBuffer::default(), HeapEstimate::default());
        if let Some(spilled) = self.spilled.take() {
            return self.finish_files(spilled, out);
        }
        if F::ORDER == OutputOrder::AtEnd {
            for (key, state) in self.table.take() {
                self.env.cancellation.check()?;
                self.function.result(key, state).map_or(Ok(()), &mut *out)?;
            }
        } else if !self.env.mode.takes_snapshots {
            self.table = Table::default();
        }
        Ok(())
    }

    fn finish_files(
        &mut self,
        spilled: Spilled<'_, K, Entry<K, V, F>, V>,
        out: &mut impl Emit<F::Out>,
    ) -> Result<(), Stop> {
        self.depth += 1;
        for (entries, records) in zip(spilled.entries.finish()?, spilled.records.finish()?) {
            if F::ORDER == OutputOrder::AtEnd || !records.is_empty() {
                entries.for_each(self.env, |entry| self.load(entry))?;
                self.finish_loading()?;
                records.for_each(self.env, |record| self.process(record, out))?;
                self.finish_table(out)?;
            }
        }
        self.depth -= 1;
        Ok(())
    }
}
