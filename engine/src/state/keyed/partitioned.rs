//! Keyed state beyond the budget, in a batch job.
//!
//! The table's states and all later input are spread over files by key. At the end of the input each
//! partition is loaded and processed in the same way. States are never merged, so this works for any
//! function, and the disk is only ever read and written in sequence.

use std::iter::zip;

use super::heap_estimate::HeapEstimate;
use super::{InputBuffer, KeyState, KeyedFunction, KeyedStore, Table};
use crate::base::{Emit, Key, Record, Stop};
use crate::memory::{HashPartitions, RunWriter};

/// The limit on recursive partitioning. Beyond it, only lists spill.
const MAX_DEPTH: u32 = 4;

pub(super) struct Partitions<'t, K, E, V> {
    /// For entries and for records, once the table has spilled.
    pub(super) files: Option<(HashPartitions<'t, K, E>, HashPartitions<'t, K, V>)>,
    /// How many times the keys in the table have been partitioned.
    depth: u32,
    /// For the lists of keys that are too large by themselves.
    lists: Option<RunWriter<'t, E>>,
}

impl<K, E, V> Default for Partitions<'_, K, E, V> {
    fn default() -> Self {
        Partitions {
            files: None,
            depth: 0,
            lists: None,
        }
    }
}

impl<K: Key, V: Record, F: KeyedFunction<K, V>> KeyedStore<'_, K, V, F> {
    pub(super) fn can_spill(&self) -> bool {
        self.can_partition() || F::State::IS_LIST
    }

    fn can_partition(&self) -> bool {
        self.table.len() > 1 && self.partitions.depth < MAX_DEPTH
    }

    pub(super) fn spill(&mut self, limit: usize) -> Result<(), Stop> {
        self.heap = HeapEstimate::default();
        if !self.can_partition() {
            let lists = &mut self.partitions.lists;
            let writer = lists.get_or_insert_with(|| RunWriter::new(self.env, limit));
            return self
                .table
                .states_mut()
                .try_for_each(|state| state.spill(writer));
        }
        let mut entries = HashPartitions::new(self.env, limit);
        let mut records = entries.matching();
        for (key, state) in self.table.take() {
            state.for_each(self.env, |entry| entries.push(&key, entry))?;
        }
        for (key, entry) in self.entries.take() {
            entries.push(&key, &entry)?;
        }
        entries.flush()?;
        for (key, value) in self.records.take() {
            records.push(&key, &value)?;
        }
        (self.partitions.files, self.defers_records) = (Some((entries, records)), true);
        Ok(())
    }

    pub(super) fn finish_partitions(&mut self, out: &mut impl Emit<F::Out>) -> Result<(), Stop> {
        self.process_buffered(out)?;
        self.records = InputBuffer::default();
        let Some((entries, records)) = self.partitions.files.take() else {
            if !F::FINISHES {
                self.table = Table::default();
            }
            return self.emit_results(out);
        };
        self.defers_records = false;
        self.partitions.depth += 1;
        for (entries, records) in zip(entries.finish()?, records.finish()?) {
            if F::FINISHES || !records.blocks.is_empty() {
                entries.for_each(self.env, |entry| self.load(entry))?;
                self.finish_loading()?;
                records.for_each(self.env, |record| self.process(record, out))?;
                self.finish_partitions(out)?;
            }
        }
        self.partitions.depth -= 1;
        Ok(())
    }
}
