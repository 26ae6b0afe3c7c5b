//! The consumer's end of an edge.

use std::collections::VecDeque;

use super::{Batch, Buffer};
use crate::error::Stop;
use crate::memory::{Extent, Reservation, SpillFile};
use crate::task::Task;

pub(crate) enum Arrival {
    Batch(Batch),
    /// A batch that several consumers read. This one keeps every `step`th record after `skip`.
    Shared {
        batch: Batch,
        skip: usize,
        step: usize,
    },
    Nothing,
    End,
}

/// One subtask's end of an edge that enters it.
pub(crate) trait Gate: Send {
    /// Never waits. `spare` is the buffer of the last batch, emptied.
    fn receive(&mut self, task: &Task, spare: Option<Buffer>) -> Result<Arrival, Stop>;

    /// Whether producers may be waiting for a chain that has not begun to read this edge.
    fn is_held(&self) -> bool;

    /// Makes room for the producers of a held edge, by moving what they have sent aside.
    fn set_aside(&mut self, task: &Task) -> Result<(), Stop>;

    /// Whether a checkpoint could be taken: none holds records that are still on their way.
    fn is_caught_up(&self) -> bool;
}

/// Reads one queue of the subtask's mailbox.
pub(crate) struct PipelinedGate {
    queue: usize,
    is_held: bool,
    backlog: VecDeque<SetAside>,
    file: Option<SpillFile>,
}

enum SetAside {
    Memory { batch: Batch, _room: Reservation },
    Disk(Extent),
}

impl PipelinedGate {
    pub(crate) fn new(queue: usize) -> Self {
        PipelinedGate {
            queue,
            is_held: true,
            backlog: VecDeque::new(),
            file: None,
        }
    }
}

impl Gate for PipelinedGate {
    fn receive(&mut self, task: &Task, spare: Option<Buffer>) -> Result<Arrival, Stop> {
        self.is_held = false;
        Ok(match self.backlog.pop_front() {
            Some(SetAside::Memory { batch, .. }) => Arrival::Batch(batch),
            Some(SetAside::Disk(extent)) => Arrival::Batch(extent.read()?.into()),
            None => task.mailbox().receive(self.queue, spare),
        })
    }

    fn is_held(&self) -> bool {
        self.is_held
    }

    fn set_aside(&mut self, task: &Task) -> Result<(), Stop> {
        // One batch a call: the input that the chain waits for must get its turn.
        let Arrival::Batch(batch) = task.mailbox().receive(self.queue, None) else {
            return Ok(());
        };
        self.backlog.push_back(
            match task.memory().reserve(batch.bytes() + size_of::<SetAside>()) {
                Some(room) => SetAside::Memory { batch, _room: room },
                None => {
                    let file = self.file.get_or_insert_with(|| task.memory().spill_file());
                    SetAside::Disk(task.spill(file, &*batch.into_block()?)?)
                }
            },
        );
        task.subtask().waker().wake_by_ref();
        Ok(())
    }

    fn is_caught_up(&self) -> bool {
        !self.is_held && self.backlog.is_empty()
    }
}
