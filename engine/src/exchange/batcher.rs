//! Gathers the records for one edge into batches.

use std::cell::RefCell;
use std::mem::needs_drop;

use super::{Buffer, ResultWriter};
use crate::base::{Record, Stop, heap_bytes};
use crate::memory::Environment;

pub(crate) struct Batcher<'t, T> {
    env: &'t Environment,
    writer: &'t RefCell<Box<dyn ResultWriter>>,
    /// One for each subpartition.
    batches: Vec<PendingBatch<T>>,
    batch_bytes: usize,
    spare: Option<Buffer>,
}

struct PendingBatch<T> {
    records: Vec<T>,
    heap_bytes: usize,
}

impl<T> PendingBatch<T> {
    fn bytes(&self) -> usize {
        let heap_bytes = if needs_drop::<T>() {
            self.heap_bytes
        } else {
            0
        };
        self.records.len() * size_of::<T>().max(1) + heap_bytes
    }
}

impl<'t, T: Record> Batcher<'t, T> {
    pub(crate) fn new(
        env: &'t Environment,
        writer: &'t RefCell<Box<dyn ResultWriter>>,
        buffer_bytes: usize,
    ) -> Self {
        let subpartitions = writer.borrow().subpartitions();
        // A blocking edge has no queue at its other end, and its blocks shrink when encoded.
        let buffer_bytes = buffer_bytes * if writer.borrow().is_pipelined() { 1 } else { 2 };
        let empty = |_| PendingBatch {
            records: Vec::new(),
            heap_bytes: 0,
        };
        Batcher {
            env,
            writer,
            batches: (0..subpartitions).map(empty).collect(),
            batch_bytes: (buffer_bytes / subpartitions.max(4)).clamp(256, 128 << 10),
            spare: None,
        }
    }

    #[inline]
    pub(crate) fn subpartitions(&self) -> usize {
        self.batches.len()
    }

    #[inline]
    pub(crate) fn push(&mut self, subpartition: usize, record: T) -> Result<(), Stop> {
        let batch = &mut self.batches[subpartition];
        batch.heap_bytes += heap_bytes(&record);
        batch.records.push(record);
        if batch.bytes() >= self.batch_bytes {
            self.send(subpartition)?;
        }
        Ok(())
    }

    /// Sends the part-filled batches at the end, or if a consumer could be waiting for them.
    pub(crate) fn flush(&mut self, is_end: bool) -> Result<(), Stop> {
        if !is_end && !self.writer.borrow().is_pipelined() {
            return Ok(());
        }
        for subpartition in 0..self.batches.len() {
            if !self.batches[subpartition].records.is_empty() {
                self.send(subpartition)?;
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn send(&mut self, subpartition: usize) -> Result<(), Stop> {
        self.env.cancellation.check()?;
        let (batch, mut writer) = (&mut self.batches[subpartition], self.writer.borrow_mut());
        let (records, bytes) = (batch.records.len(), batch.bytes());
        batch.heap_bytes = 0;
        let buffer = Buffer::fill(self.spare.take(), &mut batch.records, bytes);
        self.spare = writer.send(self.env, subpartition, buffer)?;
        // Counted as the consumer will count them.
        let encoded = self.spare.as_mut().and_then(Buffer::take_encoded_bytes);
        self.env.meter.count_out(records, encoded.unwrap_or(bytes));
        Ok(())
    }
}
