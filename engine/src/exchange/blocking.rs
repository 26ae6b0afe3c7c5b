//! Blocking results: stored whole, in memory while the budget lasts and then in one file per edge.
//!
//! They are kept encoded, so that a restarted consumer can read them again.

use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::task::Waker;

use jobgraph_runtime::graph::JobEdgeId;

use super::{Arrival, Barrier, Batch, Buffer, Gate, Outlet};
use crate::error::{Cause, Stop};
use crate::memory::{Extent, Memory, Reservation, SpillFile};
use crate::record::Block;
use crate::sync::lock;
use crate::task::Task;

/// The finished partitions of one edge.
pub(crate) struct BlockingResult {
    edge: JobEdgeId,
    file: SpillFile,
    shelf: Mutex<Shelf>,
}

#[derive(Default)]
struct Shelf {
    partitions: Vec<Option<Arc<Partition>>>,
    /// Consumers that share a region with a producer, and so started before it finished.
    waiting: Vec<Waker>,
}

impl BlockingResult {
    pub(crate) fn new(edge: JobEdgeId, memory: &Memory) -> Arc<Self> {
        Arc::new(BlockingResult {
            edge,
            file: memory.spill_file(),
            shelf: Mutex::default(),
        })
    }

    pub(crate) fn publish(&self, producer: usize, partition: Partition) {
        let mut shelf = lock(&self.shelf);
        if shelf.partitions.len() <= producer {
            shelf.partitions.resize(producer + 1, None);
        }
        shelf.partitions[producer] = Some(Arc::new(partition));
        shelf.waiting.drain(..).for_each(Waker::wake);
    }

    pub(crate) fn release(&self, producers: Range<usize>) {
        let mut shelf = lock(&self.shelf);
        shelf
            .partitions
            .iter_mut()
            .take(producers.end)
            .skip(producers.start)
            .for_each(|slot| *slot = None);
    }

    fn partition(&self, producer: usize, waker: &Waker) -> Option<Arc<Partition>> {
        let mut shelf = lock(&self.shelf);
        let partition = shelf.partitions.get(producer).cloned().flatten();
        if partition.is_none() && !shelf.waiting.iter().any(|other| other.will_wake(waker)) {
            shelf.waiting.push(waker.clone());
        }
        partition
    }
}

/// All that one producer wrote to one edge.
#[derive(Default)]
pub(crate) struct Partition {
    /// With their subpartitions, and sorted by them once finished. Empty subpartitions cost nothing.
    blocks: Vec<(usize, Stored)>,
    /// The encoded size of each subpartition, until the scheduler is told.
    pub(crate) subpartition_bytes: Vec<u64>,
}

enum Stored {
    Memory {
        block: Arc<Block>,
        _room: Reservation,
    },
    Disk(Extent),
}

impl Partition {
    fn blocks_of(&self, subpartitions: &Range<usize>) -> Range<usize> {
        let first_of = |wanted| {
            self.blocks
                .partition_point(|&(subpartition, _)| subpartition < wanted)
        };
        first_of(subpartitions.start)..first_of(subpartitions.end)
    }

    fn read(&self, block: usize) -> Result<Batch, Cause> {
        match &self.blocks[block].1 {
            Stored::Memory { block, .. } => Ok(Batch::Encoded(block.clone())),
            Stored::Disk(extent) => extent.read().map(Batch::from),
        }
    }
}

pub(crate) struct BlockingOutlet {
    result: Arc<BlockingResult>,
    partition: Partition,
}

impl BlockingOutlet {
    pub(crate) fn new(result: Arc<BlockingResult>, subpartitions: usize) -> Self {
        let partition = Partition {
            blocks: Vec::new(),
            subpartition_bytes: vec![0; subpartitions],
        };
        BlockingOutlet { result, partition }
    }
}

impl Outlet for BlockingOutlet {
    fn subpartitions(&self) -> usize {
        self.partition.subpartition_bytes.len()
    }

    fn is_pipelined(&self) -> bool {
        false
    }

    fn send(
        &mut self,
        task: &Task,
        subpartition: usize,
        mut records: Buffer,
    ) -> Result<Option<Buffer>, Stop> {
        let block = records.drain_to_block()?;
        self.partition.subpartition_bytes[subpartition] += block.payload_bytes() as u64;
        let stored = match task
            .memory()
            .reserve(block.as_bytes().len() + size_of::<Stored>())
        {
            Some(room) => Stored::Memory {
                block: Arc::new(block),
                _room: room,
            },
            None => Stored::Disk(task.spill(&self.result.file, &block)?),
        };
        self.partition.blocks.push((subpartition, stored));
        Ok(Some(records))
    }

    /// No checkpoint starts before every blocking result has been read.
    fn barrier(&mut self, _: &Task, _: Barrier) -> Result<(), Stop> {
        Ok(())
    }

    fn close(&mut self, _: &Task) -> Result<Option<Partition>, Stop> {
        self.partition
            .blocks
            .sort_by_key(|&(subpartition, _)| subpartition);
        Ok(Some(std::mem::take(&mut self.partition)))
    }
}

/// Reads some subpartitions of some producers, one producer after another.
pub(crate) struct BlockingGate {
    result: Arc<BlockingResult>,
    producers: Range<usize>,
    subpartitions: Range<usize>,
    /// This consumer's place among those that share the same records, and their number.
    turn: (usize, usize),
    reading: Option<Reading>,
}

struct Reading {
    partition: Arc<Partition>,
    blocks: Range<usize>,
    /// With many blocks, taking whole ones in turn is even enough, and saves decoding them all.
    shares_whole_blocks: bool,
    records_before: usize,
}

impl BlockingGate {
    pub(crate) fn new(
        result: Arc<BlockingResult>,
        producers: Range<usize>,
        subpartitions: Range<usize>,
        turn: (usize, usize),
    ) -> Self {
        BlockingGate {
            result,
            producers,
            subpartitions,
            turn,
            reading: None,
        }
    }

    fn next_block(&mut self) -> Result<Option<Arrival>, Cause> {
        let (place, step) = self.turn;
        let Some(reading) = &mut self.reading else {
            return Ok(None);
        };
        if reading.shares_whole_blocks {
            let block = reading.blocks.find(|block| block % step == place);
            return block
                .map(|block| reading.partition.read(block).map(Arrival::Batch))
                .transpose();
        }
        let Some(block) = reading.blocks.next() else {
            return Ok(None);
        };
        let batch = reading.partition.read(block)?;
        let skip = (place + step - reading.records_before % step) % step;
        if let Batch::Encoded(block) = &batch {
            reading.records_before += block.len();
        }
        Ok(Some(Arrival::Shared { batch, skip, step }))
    }
}

impl Gate for BlockingGate {
    fn receive(&mut self, task: &Task, _: Option<Buffer>) -> Result<Arrival, Stop> {
        while !self.producers.is_empty() {
            let producer = self.producers.start;
            if self.reading.is_none() {
                let Some(partition) = self.result.partition(producer, task.subtask().waker())
                else {
                    return Ok(Arrival::Nothing);
                };
                let blocks = partition.blocks_of(&self.subpartitions);
                let shares_whole_blocks = self.turn.1 == 1 || blocks.len() >= 16 * self.turn.1;
                self.reading = Some(Reading {
                    partition,
                    blocks,
                    shares_whole_blocks,
                    records_before: 0,
                });
            }
            match self.next_block() {
                Ok(Some(arrival)) => return Ok(arrival),
                Ok(None) => (self.reading, self.producers.start) = (None, producer + 1),
                Err(cause) => return Err(Stop::partition_lost(self.result.edge, producer, cause)),
            }
        }
        Ok(Arrival::End)
    }

    fn is_held(&self) -> bool {
        false
    }

    fn set_aside(&mut self, _: &Task) -> Result<(), Stop> {
        Ok(())
    }

    fn is_caught_up(&self) -> bool {
        self.producers.is_empty()
    }
}
