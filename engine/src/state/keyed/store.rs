//! Applies records to the table, and keeps it within the memory budget.

use std::mem::needs_drop;

use super::heap_estimate::HeapEstimate;
use super::logged::Logs;
use super::partitioned::Partitions;
use super::{InputBuffer, KeyState, KeyedFunction, OutputOrder, StateAccess, Table};
use crate::base::{Emit, Flush, Key, Record, Stop, heap_bytes, is_small};
use crate::memory::{Environment, Share};
use crate::state::{Redistribution, Section};

pub(super) type Entry<K, V, F> = <<F as KeyedFunction<K, V>>::State as KeyState>::Entry;

/// The states of one operator in one attempt. First [`load`](Self::load) any initial entries, then
/// [`finish_loading`](Self::finish_loading), and then [`process`](Self::process) records.
pub(crate) struct KeyedStore<'t, K, V, F: KeyedFunction<K, V>> {
    pub(super) env: &'t Environment,
    pub(crate) function: F,
    /// `None` once the input has ended.
    share: Option<Share<'t>>,
    pub(super) table: Table<K, F::State>,
    pub(super) heap: HeapEstimate,
    pub(super) entries: InputBuffer<K, Entry<K, V, F>>,
    pub(super) records: InputBuffer<K, V>,
    pub(super) visited: InputBuffer<K, ()>,
    /// Records go to disk, and are processed at the end of the input.
    pub(super) defers_records: bool,
    pub(super) partitions: Partitions<'t, K, Entry<K, V, F>, V>,
    pub(super) logs: Logs,
}

impl<'t, K: Key, V: Record, F: KeyedFunction<K, V>> KeyedStore<'t, K, V, F> {
    /// Starts from this subtask's part of `restored`.
    pub(crate) fn open(
        env: &'t Environment,
        function: F,
        restored: Option<Section<'_>>,
        redistribution: Redistribution,
    ) -> Result<Self, Stop> {
        let mut store = KeyedStore {
            env,
            function,
            share: Some(env.memory.share()),
            table: Table::default(),
            heap: HeapEstimate::default(),
            entries: InputBuffer::default(),
            records: InputBuffer::default(),
            visited: InputBuffer::default(),
            defers_records: false,
            partitions: Partitions::default(),
            logs: Logs::new::<F::State>(env),
        };
        if let Some(section) = restored {
            store.restore(&section, redistribution)?;
        }
        Ok(store)
    }

    /// Adds an entry to the state of a key.
    #[inline]
    pub(crate) fn load(&mut self, entry: (K, Entry<K, V, F>)) -> Result<(), Stop> {
        if let Some((entries, _)) = &mut self.partitions.files {
            return entries.push(&entry.0, &entry.1);
        }
        let full = self.table.buffer(&mut self.entries, entry);
        full.map_or(Ok(()), |shard| self.load_shard(shard))
    }

    pub(crate) fn finish_loading(&mut self) -> Result<(), Stop> {
        while let Some(shard) = self.entries.first_filled() {
            self.load_shard(shard)?;
        }
        if let Some((entries, _)) = &mut self.partitions.files {
            entries.flush()?;
        }
        // A list in the table may lack entries that are on disk.
        if self.logs.has_evicted {
            self.evict()?;
        }
        self.entries = InputBuffer::default();
        let limit = self.limit();
        self.table.fit(&mut self.records, limit);
        Ok(())
    }

    #[inline]
    pub(crate) fn process(
        &mut self,
        record: (K, V),
        out: &mut impl Emit<F::Out>,
    ) -> Result<(), Stop> {
        if self.defers_records {
            return self.defer(record);
        }
        let full = self.table.buffer(&mut self.records, record);
        full.map_or(Ok(()), |shard| self.process_shard(shard, out))
    }

    /// Calls `f` with the state of a key, for a function whose output is due [at once](OutputOrder::AtOnce).
    #[inline]
    pub(crate) fn read(
        &mut self,
        key: K,
        f: impl FnOnce(StateAccess<'_, K, F::State>) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        if self.logs.has_evicted {
            self.fetch_one(&key)?;
        }
        let found = self.table.entry(key);
        f(StateAccess::new(self.env, &mut self.heap, found))
    }

    pub(crate) fn is_partly_on_disk(&self) -> bool {
        self.logs.has_evicted
    }

    pub(crate) fn flush(&mut self, flush: Flush, out: &mut impl Emit<F::Out>) -> Result<(), Stop> {
        // A split table would be read whole for the sake of part-filled buffers.
        let can_wait = F::ORDER == OutputOrder::AtEnd || self.table.is_split();
        if can_wait && flush == Flush::Timer && !self.env.mode.flushes_early {
            return Ok(());
        }
        self.process_buffered(out)
    }

    /// The input has ended.
    pub(crate) fn finish(&mut self, out: &mut impl Emit<F::Out>) -> Result<(), Stop> {
        if !self.is_logged() {
            self.finish_partitions(out)?;
        } else if F::ORDER == OutputOrder::AtEnd {
            self.finish_logs(out)?;
        } else if self.env.mode.takes_snapshots {
            // The states stay for the final snapshot.
            self.process_buffered(out)?;
        } else {
            (self.table, self.logs) = (Table::default(), Logs::new::<F::State>(self.env));
        }
        self.share = None;
        Ok(())
    }
}

impl<K: Key, V: Record, F: KeyedFunction<K, V>> KeyedStore<'_, K, V, F> {
    #[inline(never)]
    fn defer(&mut self, (key, value): (K, V)) -> Result<(), Stop> {
        match &mut self.partitions.files {
            Some((_, records)) => records.push(&key, &value),
            None => self.defer_to_log(&key, &value),
        }
    }

    #[inline(never)]
    fn fetch_one(&mut self, key: &K) -> Result<(), Stop> {
        self.keep_within_budget()?;
        let room = self.limit() / 8;
        (self.logs).fetch(key, &mut self.table, &mut self.heap, self.env, room)
    }

    #[inline(never)]
    fn load_shard(&mut self, shard: usize) -> Result<(), Stop> {
        let (env, heap) = (self.env, &mut self.heap);
        self.table
            .apply(&mut self.entries, shard, usize::MAX, |found, entry| {
                StateAccess::new(env, heap, found).add(entry);
                Ok(())
            })?;
        if self.may_split_table() {
            let limit = self.limit();
            self.table.split_if_large(&mut self.entries, limit);
        }
        self.keep_within_budget()
    }

    #[inline(never)]
    fn process_shard(&mut self, shard: usize, out: &mut impl Emit<F::Out>) -> Result<(), Stop> {
        loop {
            let count = self.fetch_states()?;
            let (env, function, heap) = (self.env, &self.function, &mut self.heap);
            let cancellation = &*env.cancellation;
            self.table
                .apply(&mut self.records, shard, count, |found, value| {
                    // Skip the cancellation check where each record is cheap.
                    if !(F::ORDER == OutputOrder::AtEnd && is_small::<(K, V, F::State)>()) {
                        cancellation.check()?;
                    }
                    function.process(StateAccess::new(env, heap, found), value, out)
                })?;
            if self.may_split_table() {
                let limit = self.limit();
                self.table.split_if_large(&mut self.records, limit);
            }
            if !F::State::IS_LIST || self.logs.has_evicted {
                self.keep_within_budget()?;
            }
            if count == usize::MAX {
                return Ok(());
            }
        }
    }

    pub(super) fn process_buffered(&mut self, out: &mut impl Emit<F::Out>) -> Result<(), Stop> {
        while let Some(shard) = self.records.first_filled() {
            self.process_shard(shard, out)?;
        }
        Ok(())
    }

    /// Uses up the states in the table.
    pub(super) fn emit_results(&mut self, out: &mut impl Emit<F::Out>) -> Result<(), Stop> {
        self.heap = HeapEstimate::default();
        for (key, state) in self.table.take() {
            self.env.cancellation.check()?;
            self.function.finish(key, state, out)?;
        }
        Ok(())
    }

    /// Splitting helps only with full buffers, which early flushes prevent. A log needs one shard.
    fn may_split_table(&self) -> bool {
        F::ORDER != OutputOrder::ByArrival
            && !self.env.mode.flushes_early
            && !self.is_logged()
            && !needs_drop::<V>()
    }

    fn is_logged(&self) -> bool {
        self.env.mode.takes_snapshots || F::ORDER == OutputOrder::AtOnce
    }

    pub(super) fn limit(&self) -> usize {
        self.share.as_ref().map_or(usize::MAX, Share::bytes)
    }

    fn peak_bytes(&self) -> usize {
        let buffers = self.entries.peak_bytes() + self.records.peak_bytes();
        self.table.peak_bytes() + buffers + self.heap.bytes()
    }

    pub(super) fn keep_within_budget(&mut self) -> Result<(), Stop> {
        let (Some(share), is_logged) = (&self.share, self.is_logged()) else {
            return Ok(());
        };
        let owns_memory = needs_drop::<(K, Entry<K, V, F>)>();
        let mut limit = share.bytes_for(if owns_memory { self.peak_bytes() } else { 0 });
        if is_logged {
            limit = self.logs.table_limit(limit);
        }
        let may_exceed = self.peak_bytes() > limit || self.heap.is_stale();
        if !may_exceed || !(is_logged || self.can_spill()) {
            return Ok(());
        }
        let sizes = self
            .table
            .iter()
            .map(|(key, state)| heap_bytes(key) + state.heap_bytes());
        let (total, largest) = sizes.fold((0, 0), |(total, largest), size| {
            (total + size, size.max(largest))
        });
        let removed: usize = self.table.whole().removed().map(heap_bytes).sum();
        // Evicting for the sake of one giant value would only mean reading it again.
        let is_exempt = is_logged && !F::State::IS_LIST;
        self.heap
            .set(total + removed - if is_exempt { largest } else { 0 });
        // Spill above three quarters, to avoid measuring again at once.
        if self.peak_bytes() <= limit / 4 * 3 {
            return Ok(());
        }
        tracing::debug!(keys = self.table.len(), "keyed state spills");
        if is_logged {
            self.evict()
        } else {
            self.spill(limit)
        }
    }
}
