//! Gathers the records for one edge into batches.

use std::cell::RefCell;
use std::mem::needs_drop;

use super::{Buffer, ResultWriter};
use crate::base::{Codec, Held, Record, Stop, heap_bytes};
use crate::memory::Environment;

pub(crate) struct Batcher<'t, T> {
    env: &'t Environment,
    writer: &'t RefCell<Box<dyn ResultWriter>>,
    /// One for each subpartition.
    batches: Vec<PendingBatch<T>>,
    batch_bytes: usize,
    most_records: usize,
    /// What the consumer of the last batch wants in the next.
    pub(crate) batch_records: usize,
    codec: Codec<T>,
    spare: Option<Buffer>,
}

struct PendingBatch<T> {
    records: Held<Vec<T>>,
    times: Vec<i64>,
    heap_bytes: usize,
    max_records: usize,
}

impl<T> PendingBatch<T> {
    const RECORD_BYTES: usize = if size_of::<T>() == 0 {
        1
    } else {
        size_of::<T>()
    };

    /// Serde shows no spare capacity, so records that own memory are limited by their number too.
    fn most_records(batch_bytes: usize, is_timed: bool) -> usize {
        let most =
            batch_bytes.div_ceil(Self::RECORD_BYTES + usize::from(is_timed) * size_of::<i64>());
        if needs_drop::<T>() {
            most.min(512)
        } else {
            most
        }
    }

    fn bytes(&self) -> usize {
        self.records.len() * Self::RECORD_BYTES + self.heap_bytes
    }
}

impl<'t, T: Record> Batcher<'t, T> {
    pub(crate) fn new(
        env: &'t Environment,
        writer: &'t RefCell<Box<dyn ResultWriter>>,
        buffer_bytes: usize,
        codec: Codec<T>,
        is_timed: bool,
    ) -> Self {
        let subpartitions = writer.borrow().subpartitions();
        // A blocking edge has no queue at its other end, and its blocks shrink when encoded.
        let buffer_bytes = buffer_bytes * if writer.borrow().is_pipelined() { 1 } else { 2 };
        let batch_bytes = (buffer_bytes / subpartitions.max(4)).clamp(256, 128 << 10);
        let most = PendingBatch::<T>::most_records(batch_bytes, is_timed);
        let empty = |subpartition| PendingBatch {
            records: Held::default(),
            times: Vec::new(),
            heap_bytes: 0,
            max_records: writer.borrow().batch_records(subpartition).min(most),
        };
        Batcher {
            env,
            writer,
            batches: (0..subpartitions).map(empty).collect(),
            batch_bytes,
            most_records: most,
            batch_records: writer.borrow().batch_records(0),
            codec,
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
        if needs_drop::<T>() {
            batch.heap_bytes += heap_bytes(&record);
        }
        batch.records.push(record);
        if batch.records.len() >= batch.max_records
            || (needs_drop::<T>() && batch.bytes() >= self.batch_bytes)
        {
            self.send(subpartition)?;
        }
        Ok(())
    }

    /// For an edge with event time, whose records all come this way.
    #[inline]
    pub(crate) fn push_timed(
        &mut self,
        subpartition: usize,
        record: T,
        time: i64,
    ) -> Result<(), Stop> {
        self.batches[subpartition].times.push(time);
        self.push(subpartition, record)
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
        let (records, bytes) = (
            batch.records.len(),
            batch.bytes() + size_of_val(&batch.times[..]),
        );
        batch.heap_bytes = 0;
        let mut buffer = Buffer::fill(self.spare.take(), &mut batch.records, bytes, self.codec);
        std::mem::swap(&mut buffer.times, &mut batch.times);
        batch.times.reserve_exact(buffer.times.len());
        self.spare = writer.send(self.env, subpartition, buffer)?;
        self.batch_records = writer.batch_records(subpartition);
        batch.max_records = self.batch_records.min(self.most_records);
        // The next batch is likely to be as long, and growing to that would copy it several times.
        batch.records.reserve_exact(records);
        // Counted as the consumer will count them.
        let encoded = self.spare.as_mut().and_then(Buffer::take_encoded_bytes);
        self.env.meter.count_out(records, encoded.unwrap_or(bytes));
        Ok(())
    }
}
