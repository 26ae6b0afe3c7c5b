//! Blocking results: stored whole, in memory while the budget lasts and then in one file per edge.
//!
//! They are kept encoded, so that a restarted consumer can read them again.

use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::task::Waker;

use jobgraph_runtime::plan::{InputGate, PartitionId};

use super::{Batch, Buffer, Gate, Received, ResultWriter};
use crate::base::{Barrier, Block, Cause, Stop, Watermark, lock};
use crate::memory::{Blob, Environment, Memory, Reservation, SpillFile};

/// The finished partitions of one edge.
pub(crate) struct BlockingResult {
    file: SpillFile,
    published: Mutex<Published>,
}

#[derive(Default)]
struct Published {
    partitions: Vec<Option<Arc<Partition>>>,
    /// Consumers that share a region with a producer, and so started before it finished.
    waiting: Vec<Waker>,
}

impl BlockingResult {
    pub(crate) fn new(memory: &Memory) -> Arc<Self> {
        Arc::new(BlockingResult {
            file: memory.spill_file(),
            published: Mutex::default(),
        })
    }

    pub(crate) fn publish(&self, producer: u32, partition: Partition) {
        let producer = producer as usize;
        let mut published = lock(&self.published);
        if published.partitions.len() <= producer {
            published.partitions.resize(producer + 1, None);
        }
        published.partitions[producer] = Some(Arc::new(partition));
        published.waiting.drain(..).for_each(Waker::wake);
    }

    pub(crate) fn release(&self, producers: Range<u32>) {
        let slots = &mut lock(&self.published).partitions;
        let end = slots.len().min(producers.end as usize);
        slots[end.min(producers.start as usize)..end].fill(None);
    }

    /// The producers whose partitions cannot be read. This reads all that is on disk.
    pub(crate) fn damaged_partitions(&self) -> Vec<u32> {
        let partitions = lock(&self.published).partitions.clone();
        let is_damaged = |partition: &Partition| {
            (0..partition.blocks.len()).any(|block| partition.read(block).is_err())
        };
        let damaged = (0..)
            .zip(partitions)
            .filter(|(_, partition)| partition.as_deref().is_some_and(is_damaged));
        damaged.map(|(producer, _)| producer).collect()
    }

    fn partition(&self, producer: u32, waker: &Waker) -> Option<Arc<Partition>> {
        let mut published = lock(&self.published);
        let partition = published
            .partitions
            .get(producer as usize)
            .cloned()
            .flatten();
        if partition.is_none() && !published.waiting.iter().any(|other| other.will_wake(waker)) {
            published.waiting.push(waker.clone());
        }
        partition
    }
}

/// All that one producer wrote to one edge.
#[derive(Default)]
pub(crate) struct Partition {
    /// With their subpartitions, and sorted by them once finished. Empty subpartitions cost nothing.
    blocks: Vec<(usize, StoredBlock)>,
    /// The encoded size of each subpartition, until the scheduler is told.
    pub(crate) subpartition_bytes: Vec<u64>,
}

enum StoredBlock {
    Memory {
        block: Arc<Block>,
        _reservation: Reservation,
    },
    Disk(Blob),
}

impl Partition {
    fn blocks_of(&self, subpartitions: &Range<u32>) -> Range<usize> {
        let first_of = |wanted| {
            self.blocks
                .partition_point(|block| block.0 < wanted as usize)
        };
        first_of(subpartitions.start)..first_of(subpartitions.end)
    }

    fn read(&self, block: usize) -> Result<Batch, Cause> {
        match &self.blocks[block].1 {
            StoredBlock::Memory { block, .. } => Ok(Batch::Encoded(block.clone())),
            StoredBlock::Disk(block) => block.read_block().map(Batch::from),
        }
    }
}

pub(crate) struct BlockingWriter {
    result: Arc<BlockingResult>,
    partition: Partition,
}

impl BlockingWriter {
    pub(crate) fn new(result: Arc<BlockingResult>, subpartitions: usize) -> Self {
        let partition = Partition {
            blocks: Vec::new(),
            subpartition_bytes: vec![0; subpartitions],
        };
        BlockingWriter { result, partition }
    }
}

impl ResultWriter for BlockingWriter {
    fn subpartitions(&self) -> usize {
        self.partition.subpartition_bytes.len()
    }

    fn is_pipelined(&self) -> bool {
        false
    }

    fn send(
        &mut self,
        env: &Environment,
        subpartition: usize,
        mut records: Buffer,
    ) -> Result<Option<Buffer>, Stop> {
        let block = records.drain_to_block()?;
        self.partition.subpartition_bytes[subpartition] += block.payload_bytes() as u64;
        let bytes = block.as_bytes().len() + size_of::<StoredBlock>();
        let stored = match env.memory.reserve(bytes) {
            Some(_reservation) => StoredBlock::Memory {
                block: Arc::new(block),
                _reservation,
            },
            None => StoredBlock::Disk(env.spill(&self.result.file, &block)?),
        };
        self.partition.blocks.push((subpartition, stored));
        Ok(Some(records))
    }

    /// Consumers read one producer after another, so time stands still for them until the end.
    fn watermark(&mut self, _: &Environment, _: usize, _: &Watermark) -> Result<(), Stop> {
        Ok(())
    }

    /// No checkpoint starts before every blocking result has been read.
    fn barrier(&mut self, _: &Environment, _: Barrier) -> Result<(), Stop> {
        Ok(())
    }

    fn close(&mut self, _: &Environment) -> Result<Option<Partition>, Stop> {
        self.partition.blocks.sort_by_key(|block| block.0);
        Ok(Some(std::mem::take(&mut self.partition)))
    }
}

/// Reads some subpartitions of some producers, one producer after another.
pub(crate) struct BlockingGate {
    result: Arc<BlockingResult>,
    /// Its `producers` are those that are left to read.
    gate: InputGate,
    cursor: Option<Cursor>,
    waker: Waker,
}

struct Cursor {
    partition: Arc<Partition>,
    blocks: Range<usize>,
    /// With many blocks, consumers take whole blocks round-robin, which saves decoding them all.
    shares_whole_blocks: bool,
    records_before: usize,
}

impl BlockingGate {
    pub(crate) fn new(result: Arc<BlockingResult>, gate: InputGate, waker: Waker) -> Self {
        BlockingGate {
            result,
            gate,
            cursor: None,
            waker,
        }
    }

    /// This consumer's place among those that share the same records, and their number.
    fn turn(&self) -> (usize, usize) {
        match self.gate.shared {
            true => (self.gate.position as usize, self.gate.group_size as usize),
            false => (0, 1),
        }
    }

    fn next_block(&mut self) -> Result<Option<Received>, Cause> {
        let (place, step) = self.turn();
        let Some(cursor) = &mut self.cursor else {
            return Ok(None);
        };
        if cursor.shares_whole_blocks {
            let block = cursor.blocks.find(|block| block % step == place);
            return block
                .map(|block| cursor.partition.read(block).map(Received::Batch))
                .transpose();
        }
        let Some(block) = cursor.blocks.next() else {
            return Ok(None);
        };
        let batch = cursor.partition.read(block)?;
        let skip = (place + step - cursor.records_before % step) % step;
        if let Batch::Encoded(block) = &batch {
            cursor.records_before += block.len();
        }
        Ok(Some(Received::Shared { batch, skip, step }))
    }
}

impl Gate for BlockingGate {
    fn receive(&mut self, _: Option<Buffer>) -> Result<Received, Stop> {
        while !self.gate.producers.is_empty() {
            let producer = self.gate.producers.start;
            if self.cursor.is_none() {
                let Some(partition) = self.result.partition(producer, &self.waker) else {
                    return Ok(Received::Nothing);
                };
                let blocks = partition.blocks_of(&self.gate.subpartitions);
                let (_, readers) = self.turn();
                let shares_whole_blocks = readers == 1 || blocks.len() >= 16 * readers;
                self.cursor = Some(Cursor {
                    partition,
                    blocks,
                    shares_whole_blocks,
                    records_before: 0,
                });
            }
            match self.next_block() {
                Ok(Some(received)) => return Ok(received),
                Ok(None) => (self.cursor, self.gate.producers.start) = (None, producer + 1),
                Err(cause) => {
                    let partition = PartitionId::new(self.gate.edge, producer);
                    return Err(Stop::partition_lost(partition, cause));
                }
            }
        }
        Ok(Received::End)
    }

    fn is_caught_up(&self) -> bool {
        self.gate.producers.is_empty()
    }

    fn close(&mut self) {
        (self.cursor, self.gate.producers.start) = (None, self.gate.producers.end);
    }
}
