//! Routes records into batches.

use std::cell::RefCell;
use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;
use jobgraph_runtime::graph::JobEdgeId;

use super::{Buffer, Outlet};
use crate::error::Stop;
use crate::job::Receiver;
use crate::record::heap_bytes;
use crate::stream::Record;
use crate::task::Task;

/// The subpartition that owns `key`.
///
/// All processes of one binary agree on it. Builds need not: restored state is routed anew.
#[inline]
pub(crate) fn subpartition_of<K: Hash>(key: &K, subpartitions: usize) -> usize {
    let hash = FixedState::with_seed(0).hash_one(key);
    ((u128::from(hash) * subpartitions as u128) >> 64) as usize
}

/// Writes to one edge. `route` turns a record into a subpartition and what is sent there.
pub(crate) struct EdgeWriter<'t, U, R> {
    task: &'t Task,
    outlet: &'t RefCell<Box<dyn Outlet>>,
    route: R,
    lanes: Vec<Lane<U>>,
    batch_bytes: usize,
    spare: Option<Buffer>,
}

/// The batch being filled for one subpartition.
struct Lane<U> {
    records: Vec<U>,
    heap_bytes: usize,
}

impl<U> Lane<U> {
    fn bytes(&self) -> usize {
        let heap_bytes = if std::mem::needs_drop::<U>() {
            self.heap_bytes
        } else {
            0
        };
        self.records.len() * size_of::<U>().max(1) + heap_bytes
    }
}

impl<'t, U: Record, R> EdgeWriter<'t, U, R> {
    pub(crate) fn new(task: &'t Task, edge: JobEdgeId, route: R) -> Self {
        let outlet = task.outlet(edge);
        let subpartitions = outlet.borrow().subpartitions();
        // A blocking edge has no queue at its other end, and its blocks shrink when encoded.
        let buffer_bytes = task.buffer_bytes() * if outlet.borrow().is_pipelined() { 1 } else { 2 };
        let lane = |_| Lane {
            records: Vec::new(),
            heap_bytes: 0,
        };
        EdgeWriter {
            task,
            outlet,
            route,
            lanes: (0..subpartitions).map(lane).collect(),
            batch_bytes: (buffer_bytes / subpartitions.max(4)).clamp(256, 128 << 10),
            spare: None,
        }
    }

    #[inline(never)]
    fn send(&mut self, subpartition: usize) -> Result<(), Stop> {
        self.task.check_cancelled()?;
        let lane = &mut self.lanes[subpartition];
        let (records, bytes) = (lane.records.len(), lane.bytes());
        lane.heap_bytes = 0;
        let buffer = Buffer::fill(self.spare.take(), &mut lane.records, bytes);
        self.spare = self
            .outlet
            .borrow_mut()
            .send(self.task, subpartition, buffer)?;
        // Counted as the consumer will count them.
        let encoded_bytes = self.spare.as_mut().and_then(Buffer::take_encoded_bytes);
        self.task
            .meter()
            .count_out(records, encoded_bytes.unwrap_or(bytes));
        Ok(())
    }
}

impl<T, U, R> Receiver<T> for EdgeWriter<'_, U, R>
where
    U: Record,
    R: FnMut(T, usize) -> Result<(usize, U), Stop>,
{
    #[inline]
    fn write(&mut self, record: T) -> Result<(), Stop> {
        let (subpartition, record) = (self.route)(record, self.lanes.len())?;
        let lane = &mut self.lanes[subpartition];
        lane.heap_bytes += heap_bytes(&record);
        lane.records.push(record);
        if lane.bytes() >= self.batch_bytes {
            self.send(subpartition)?;
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<(), Stop> {
        let is_pipelined = self.outlet.borrow().is_pipelined();
        if is_pipelined {
            Receiver::<T>::finish(self)
        } else {
            Ok(())
        }
    }

    fn finish(&mut self) -> Result<(), Stop> {
        for subpartition in 0..self.lanes.len() {
            if !self.lanes[subpartition].records.is_empty() {
                self.send(subpartition)?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn regular_keys_spread_evenly_over_any_parallelism() {
        for subpartitions in [2, 3, 7, 64, 128] {
            for stride in [1, 2, 128, 1000, 1 << 32] {
                let mut counts = vec![0; subpartitions];
                for key in 0..1000 * subpartitions as u64 {
                    counts[subpartition_of(&(key * stride), subpartitions)] += 1;
                }
                assert!(
                    counts.iter().all(|count| (850..1150).contains(count)),
                    "{stride}: {counts:?}"
                );
            }
        }
    }
}
