//! The messages between a worker and its executor, and the ends of edges that send them.

use std::io;
use std::sync::Arc;

use jobgraph_runtime::graph::{JobEdge, JobEdgeId, Routing};

use super::Failure;
use crate::base::{Barrier, InputStatus, Mode, Stop, Wait, Watermark};
use crate::exchange::{Buffer, Partition, ResultWriter};
use crate::memory::Environment;

/// What a worker is told. Inputs and outputs are numbered in the order of the vertex's edges.
#[derive(Debug, PartialEq, Eq)]
pub enum Inbound {
    /// How many producers each input has. It comes before any watermark.
    Channels(Vec<usize>),
    /// The bytes of one [`Outbound::Batch`], for an input.
    Batch(usize, Vec<u8>),
    /// No more batches will come for this input.
    End(usize),
    /// All batches before this checkpoint have come, and none after it.
    Barrier(u64),
    /// This checkpoint is complete.
    Commit(u64),
    /// Follows [`Outbound::End`], once no further checkpoint needs the worker.
    Close,
}

/// What a worker says.
#[derive(Debug)]
pub enum Outbound<'a> {
    /// Some records, or a watermark.
    Batch {
        /// The output that they take.
        output: usize,
        /// `None` for a broadcast.
        subpartition: Option<usize>,
        /// Their encoding.
        bytes: &'a [u8],
    },
    /// No more batches will follow.
    End,
    /// Answers a barrier, and marks its place among the batches.
    State(u64, &'a [u8]),
    /// Answers a barrier that came while some input was still set aside.
    Decline(u64),
    /// An encoded [`Status`](super::Status).
    Status(&'a [u8]),
    /// Answers [`Inbound::Close`] with the last status, which holds the result.
    Closed(&'a [u8]),
    /// The attempt has failed. The executor then ends the worker's input.
    Failure(&'a Failure),
}

/// A worker's way to its executor.
pub trait Link: Send + Sync {
    /// Waits while the consumers are behind.
    fn send(&self, message: Outbound<'_>) -> io::Result<()>;
}

pub(super) struct LinkWriter {
    link: Arc<dyn Link>,
    edge: JobEdgeId,
    output: usize,
    is_broadcast: bool,
    is_pipelined: bool,
    /// A blocking edge may interleave subpartitions, and so let a watermark overtake records.
    has_watermarks: bool,
    /// How many subpartitions records are routed to.
    routed: usize,
    /// How many the executor has, which is never more.
    actual: usize,
}

impl LinkWriter {
    pub(super) fn new(
        link: Arc<dyn Link>,
        edge: JobEdge<'_>,
        output: usize,
        actual: usize,
        mode: Mode,
    ) -> Self {
        // A consumer can be decided between the starts of two producers. Their keys must still meet.
        let target = edge.target();
        let routed = match edge.routing() {
            Routing::Broadcast => 1,
            Routing::Hash if target.is_auto() => *target.parallelism_range().end() as usize,
            Routing::Custom if target.is_auto() => target.max_parallelism() as usize,
            _ => actual,
        };
        LinkWriter {
            link,
            edge: edge.id(),
            output,
            is_broadcast: edge.routing() == Routing::Broadcast,
            // An executor may pipeline any edge of a streaming job, and then a barrier must flush it.
            is_pipelined: mode.takes_snapshots || !edge.is_blocking(),
            has_watermarks: !edge.is_blocking(),
            routed,
            actual,
        }
    }
}

const STATUSES: [InputStatus; 3] = [
    InputStatus::Active,
    InputStatus::Idle,
    InputStatus::Finished,
];

/// The time, the producer and the status, in 11 bytes. No block is so short, so a watermark travels as
/// a batch does, and keeps its place among them. Flink has at most 32,768 subtasks in a vertex.
fn encode_watermark(producer: usize, watermark: &Watermark) -> Vec<u8> {
    let (time, producer) = (
        watermark.time.to_le_bytes(),
        (producer as u16).to_le_bytes(),
    );
    [&time[..], &producer, &[watermark.status as u8]].concat()
}

pub(super) fn decode_watermark(bytes: &[u8]) -> Option<(usize, Watermark)> {
    let (time, &[low, high, status]) = bytes.split_first_chunk()? else {
        return None;
    };
    let watermark = Watermark::new(
        i64::from_le_bytes(*time),
        *STATUSES.get(usize::from(status))?,
    );
    Some((u16::from_le_bytes([low, high]).into(), watermark))
}

/// Which of `ranges` even ranges of `0..count` holds `position`.
fn range_of(position: usize, count: usize, ranges: usize) -> usize {
    (((position as u64 + 1) * ranges as u64 - 1) / count as u64) as usize
}

impl ResultWriter for LinkWriter {
    fn subpartitions(&self) -> usize {
        self.routed
    }

    fn is_pipelined(&self) -> bool {
        self.is_pipelined
    }

    fn send(
        &mut self,
        env: &Environment,
        subpartition: usize,
        mut records: Buffer,
    ) -> Result<Option<Buffer>, Stop> {
        let block = records.drain_to_block()?;
        let batch = Outbound::Batch {
            output: self.output,
            subpartition: (!self.is_broadcast)
                .then(|| range_of(subpartition, self.routed, self.actual)),
            bytes: block.as_bytes(),
        };
        let _waiting = env.meter.wait(Wait::Output(self.edge));
        self.link.send(batch).map_err(Stop::user)?;
        Ok(Some(records))
    }

    fn watermark(
        &mut self,
        env: &Environment,
        producer: usize,
        watermark: &Watermark,
    ) -> Result<(), Stop> {
        let consumers = match (self.has_watermarks, self.is_broadcast) {
            (false, _) => 0,
            (true, true) => 1,
            (true, false) => self.actual,
        };
        let (bytes, _waiting) = (
            encode_watermark(producer, watermark),
            env.meter.wait(Wait::Output(self.edge)),
        );
        (0..consumers).try_for_each(|consumer| {
            let batch = Outbound::Batch {
                output: self.output,
                subpartition: (!self.is_broadcast).then_some(consumer),
                bytes: &bytes,
            };
            self.link.send(batch).map_err(Stop::user)
        })
    }

    /// The state that follows stands for the barrier on every output.
    fn barrier(&mut self, _: &Environment, _: Barrier) -> Result<(), Stop> {
        Ok(())
    }

    fn close(&mut self, _: &Environment) -> Result<Option<Partition>, Stop> {
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_position_is_in_the_range_that_an_even_cut_gives_it() {
        for (count, ranges) in [(128, 3), (128, 128), (7, 7), (10, 4), (5, 1)] {
            for range in 0..ranges {
                for position in range * count / ranges..(range + 1) * count / ranges {
                    assert_eq!(range_of(position, count, ranges), range);
                }
            }
        }
    }
}
