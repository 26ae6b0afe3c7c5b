//! The producer's end of a pipelined edge between threads.

use std::sync::Arc;

use super::{Barrier, Batch, Buffer, Mailbox, Outlet, Partition};
use crate::error::Stop;
use crate::report::Wait;
use crate::task::{Task, Waiting};
use jobgraph_runtime::graph::JobEdgeId;

/// The consumers of one group, shared by all its producers.
pub(crate) struct Receivers {
    pub(crate) edge: JobEdgeId,
    pub(crate) mailboxes: Vec<Arc<Mailbox>>,
    /// This edge's queue in each of the mailboxes.
    pub(crate) queue: usize,
    /// The mailbox that reads each subpartition, or `None` for a broadcast.
    pub(crate) readers: Option<Vec<usize>>,
}

pub(crate) struct PipelinedOutlet {
    receivers: Arc<Receivers>,
    last_checkpoint: u64,
}

impl PipelinedOutlet {
    pub(crate) fn new(receivers: Arc<Receivers>) -> Self {
        PipelinedOutlet {
            receivers,
            last_checkpoint: 0,
        }
    }

    fn back_pressure<'t>(&self, task: &'t Task) -> impl FnOnce() -> Waiting<'t> + use<'t> {
        let edge = self.receivers.edge;
        move || task.meter().wait(Wait::Output(edge))
    }

    fn deliver(
        &self,
        task: &Task,
        mailbox: &Mailbox,
        batch: Batch,
    ) -> Result<Option<Buffer>, Stop> {
        mailbox.send(
            self.receivers.queue,
            self.last_checkpoint,
            batch,
            self.back_pressure(task),
        )
    }
}

impl Outlet for PipelinedOutlet {
    fn subpartitions(&self) -> usize {
        self.receivers.readers.as_ref().map_or(1, Vec::len)
    }

    fn is_pipelined(&self) -> bool {
        true
    }

    fn send(
        &mut self,
        task: &Task,
        subpartition: usize,
        mut records: Buffer,
    ) -> Result<Option<Buffer>, Stop> {
        let Receivers {
            mailboxes, readers, ..
        } = &*self.receivers;
        if let Some(readers) = readers {
            return self.deliver(
                task,
                &mailboxes[readers[subpartition]],
                Batch::Records(records),
            );
        }
        let block = Arc::new(records.drain_to_block()?);
        for mailbox in mailboxes {
            self.deliver(task, mailbox, Batch::Encoded(block.clone()))?;
        }
        Ok(Some(records))
    }

    fn barrier(&mut self, task: &Task, barrier: Barrier) -> Result<(), Stop> {
        for mailbox in &self.receivers.mailboxes {
            mailbox.send_barrier(self.last_checkpoint, barrier, self.back_pressure(task))?;
        }
        self.last_checkpoint = barrier.checkpoint;
        Ok(())
    }

    fn close(&mut self, task: &Task) -> Result<Option<Partition>, Stop> {
        for mailbox in &self.receivers.mailboxes {
            mailbox.send_end(
                self.receivers.queue,
                self.last_checkpoint,
                self.back_pressure(task),
            )?;
        }
        Ok(None)
    }
}
