//! The producer's end of a pipelined edge between threads.

use std::sync::Arc;

use super::{Batch, Buffer, ChannelWatermark, Element, Mailbox, Partition, ResultWriter};
use crate::base::{Barrier, Stop, Wait, WaitGuard, Watermark};
use crate::memory::Environment;
use jobgraph_runtime::graph::JobEdgeId;

/// The consumers of one group, shared by all its producers.
pub(crate) struct ConsumerGroup {
    pub(crate) edge: JobEdgeId,
    pub(crate) mailboxes: Vec<Arc<Mailbox>>,
    /// This edge's queue in each of the mailboxes.
    pub(crate) queue: usize,
    /// The mailbox that reads each subpartition, or `None` for a broadcast.
    pub(crate) readers: Option<Vec<usize>>,
}

pub(crate) struct PipelinedWriter {
    consumers: Arc<ConsumerGroup>,
    last_checkpoint: u64,
}

impl PipelinedWriter {
    pub(crate) fn new(consumers: Arc<ConsumerGroup>) -> Self {
        PipelinedWriter {
            consumers,
            last_checkpoint: 0,
        }
    }

    fn back_pressure<'t>(&self, env: &'t Environment) -> impl Fn() -> WaitGuard<'t> + use<'t> {
        let edge = self.consumers.edge;
        move || env.meter.wait(Wait::Output(edge))
    }
}

impl ResultWriter for PipelinedWriter {
    fn subpartitions(&self) -> usize {
        self.consumers.readers.as_ref().map_or(1, Vec::len)
    }

    fn is_pipelined(&self) -> bool {
        true
    }

    fn batch_records(&self, subpartition: usize) -> usize {
        let ConsumerGroup {
            mailboxes, readers, ..
        } = &*self.consumers;
        match readers {
            Some(readers) => mailboxes[readers[subpartition]].batch_records(),
            None => mailboxes
                .iter()
                .map(|each| each.batch_records())
                .min()
                .unwrap_or(1),
        }
    }

    fn send(
        &mut self,
        env: &Environment,
        subpartition: usize,
        mut records: Buffer,
    ) -> Result<Option<Buffer>, Stop> {
        let (consumers, after) = (&*self.consumers, self.last_checkpoint);
        let deliver = |mailbox: &Mailbox, batch| {
            mailbox.send(
                consumers.queue,
                after,
                Element::Batch(batch),
                self.back_pressure(env),
            )
        };
        if let Some(readers) = &consumers.readers {
            let reader = &consumers.mailboxes[readers[subpartition]];
            return deliver(reader, Batch::Records(records));
        }
        let block = Arc::new(records.drain_to_block()?);
        for mailbox in &consumers.mailboxes {
            deliver(mailbox, Batch::Encoded(block.clone()))?;
        }
        Ok(Some(records))
    }

    fn watermark(
        &mut self,
        env: &Environment,
        producer: usize,
        watermark: &Watermark,
    ) -> Result<(), Stop> {
        let (queue, after) = (self.consumers.queue, self.last_checkpoint);
        for mailbox in &self.consumers.mailboxes {
            let element = Element::Watermark(ChannelWatermark {
                producer,
                channels: mailbox.channels_of(queue),
                watermark: Watermark::new(watermark.time, watermark.status),
            });
            mailbox.send(queue, after, element, self.back_pressure(env))?;
        }
        Ok(())
    }

    fn barrier(&mut self, env: &Environment, barrier: Barrier) -> Result<(), Stop> {
        for mailbox in &self.consumers.mailboxes {
            mailbox.send_barrier(self.last_checkpoint, barrier, self.back_pressure(env))?;
        }
        self.last_checkpoint = barrier.checkpoint;
        Ok(())
    }

    fn close(&mut self, env: &Environment) -> Result<Option<Partition>, Stop> {
        let (queue, after) = (self.consumers.queue, self.last_checkpoint);
        for mailbox in &self.consumers.mailboxes {
            mailbox.send_end(queue, after, self.back_pressure(env))?;
        }
        Ok(None)
    }
}
