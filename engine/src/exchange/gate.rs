//! The consumer's end of an edge.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::task::Wake;

use super::{Batch, Buffer, ChannelWatermark, Demand, Mailbox};
use crate::base::Stop;
use crate::memory::{Blob, Environment, Reservation, SpillFile};

pub(crate) enum Received {
    Batch(Batch),
    /// A batch that several consumers read. This one keeps every `step`th record after `skip`.
    Shared {
        batch: Batch,
        skip: usize,
        step: usize,
    },
    Watermark(ChannelWatermark),
    Nothing,
    End,
}

/// One subtask's end of an edge that enters it.
pub(crate) trait Gate: Send {
    /// Never waits. `spare` is the buffer of the last batch, emptied.
    fn receive(&mut self, spare: Option<Buffer>) -> Result<Received, Stop>;

    /// If the chain has not begun to read this edge, moves a batch aside to unblock the producers.
    fn set_aside(&mut self, _: &Environment) -> Result<(), Stop> {
        Ok(())
    }

    /// Whether the edge can carry a barrier: no stored records wait to be read before it.
    fn is_caught_up(&self) -> bool;

    /// Drops what is left of the edge, and all that is yet to come.
    fn close(&mut self);
}

/// Reads one queue of the subtask's mailbox.
pub(crate) struct PipelinedGate {
    mailbox: Arc<Mailbox>,
    queue: usize,
    /// Until the gate is closed, if the producers are in this process.
    demand: Option<Arc<Demand>>,
    is_unread: bool,
    backlog: VecDeque<SetAside>,
    /// The last watermark of each producer that was set aside. They follow the backlog.
    watermarks: BTreeMap<usize, ChannelWatermark>,
    file: Option<SpillFile>,
}

enum SetAside {
    Memory {
        batch: Batch,
        _reservation: Reservation,
    },
    Disk(Blob),
}

impl PipelinedGate {
    pub(crate) fn new(mailbox: Arc<Mailbox>, queue: usize, demand: Option<Arc<Demand>>) -> Self {
        PipelinedGate {
            mailbox,
            queue,
            demand: demand.inspect(|demand| demand.add_consumer()),
            is_unread: true,
            backlog: VecDeque::new(),
            watermarks: BTreeMap::new(),
            file: None,
        }
    }
}

impl Gate for PipelinedGate {
    fn receive(&mut self, spare: Option<Buffer>) -> Result<Received, Stop> {
        self.is_unread = false;
        Ok(match self.backlog.pop_front() {
            Some(SetAside::Memory { batch, .. }) => Received::Batch(batch),
            Some(SetAside::Disk(block)) => Received::Batch(block.read_block()?.into()),
            None => match self.watermarks.pop_first() {
                Some((_, watermark)) => Received::Watermark(watermark),
                None => self.mailbox.receive(self.queue, spare),
            },
        })
    }

    fn set_aside(&mut self, env: &Environment) -> Result<(), Stop> {
        if !self.is_unread {
            return Ok(());
        }
        // One batch a call: the input that the chain waits for must get its turn.
        match self.mailbox.receive(self.queue, None) {
            Received::Batch(batch) => self.store(env, batch)?,
            Received::Watermark(last) => _ = self.watermarks.insert(last.producer, last),
            _ => return Ok(()),
        }
        self.mailbox.wake_by_ref();
        Ok(())
    }

    fn is_caught_up(&self) -> bool {
        !self.is_unread && self.backlog.is_empty()
    }

    fn close(&mut self) {
        self.is_unread = false;
        self.backlog.clear();
        self.mailbox.close(self.queue);
        if let Some(demand) = self.demand.take() {
            demand.remove_consumer();
        }
    }
}

impl PipelinedGate {
    fn store(&mut self, env: &Environment, batch: Batch) -> Result<(), Stop> {
        let stored = match env.memory.reserve(batch.bytes() + size_of::<SetAside>()) {
            Some(_reservation) => SetAside::Memory {
                batch,
                _reservation,
            },
            None => {
                let file = self.file.get_or_insert_with(|| env.memory.spill_file());
                SetAside::Disk(env.spill(file, &*batch.into_block()?)?)
            }
        };
        self.backlog.push_back(stored);
        Ok(())
    }
}
