//! The head of a chain that reads an edge.

use std::cell::RefCell;
use std::time::Duration;

use jobgraph_runtime::graph::JobEdgeId;

use super::{Chain, Description, Emit, Record, Running};
use crate::error::Stop;
use crate::exchange::{Arrival, Batch, Buffer, Gate};
use crate::record::Block;
use crate::source::Progress;
use crate::task::{Snapshot, Task};

/// The records that arrive over one edge.
pub struct Input<T> {
    edge: JobEdgeId,
    /// Stands in for the bound `T: Record`, so that a record that lacks it gives one error.
    decode: Decode<T>,
}

type Decode<T> = fn(&Block, &mut Vec<T>) -> Result<(), Stop>;

impl<T: Record> Input<T> {
    pub(crate) fn new(edge: JobEdgeId) -> Self {
        Input {
            edge,
            decode: Block::decode_into,
        }
    }
}

impl<T: 'static> Chain for Input<T> {
    type Item = T;

    fn open<'t>(&'t self, task: &'t Task) -> Result<impl Running<Item = T> + 't, Stop> {
        Ok(Reader {
            task,
            gate: task.gate(self.edge),
            decode: self.decode,
            records: Vec::new(),
            spare: None,
        })
    }

    fn describe<'c>(&'c self, description: &mut Description<'c>) {
        description.inputs.push(self.edge);
    }
}

struct Reader<'t, T> {
    task: &'t Task,
    gate: &'t RefCell<Box<dyn Gate>>,
    decode: Decode<T>,
    records: Vec<T>,
    spare: Option<Buffer>,
}

impl<T: 'static> Reader<'_, T> {
    /// Fills `self.records` with the next batch, if there is one.
    fn receive(&mut self) -> Result<Progress, Stop> {
        let (batch, skip, step) = match self
            .gate
            .borrow_mut()
            .receive(self.task, self.spare.take())?
        {
            Arrival::Batch(batch) => (batch, 0, 1),
            Arrival::Shared { batch, skip, step } => (batch, skip, step),
            Arrival::Nothing => return Ok(Progress::Idle(Duration::MAX)),
            Arrival::End => return Ok(Progress::Done),
        };
        let bytes = batch.bytes();
        match batch {
            Batch::Encoded(block) => (self.decode)(&block, &mut self.records)?,
            Batch::Records(mut buffer) => {
                std::mem::swap(&mut self.records, buffer.records_mut());
                self.spare = Some(buffer);
            }
        }
        if step > 1 {
            let mut positions = 0..;
            self.records.retain(|_| {
                positions
                    .next()
                    .is_some_and(|position| position % step == skip)
            });
        }
        self.task.meter().count_in(self.records.len(), bytes / step);
        Ok(Progress::More)
    }
}

impl<T: 'static> Running for Reader<'_, T> {
    type Item = T;

    #[inline]
    fn poll(&mut self, out: &mut impl Emit<T>) -> Result<Progress, Stop> {
        let progress = self.receive()?;
        let mailbox = self.task.mailbox();
        for record in self.records.drain(..) {
            // Per record, since the rest of the chain may be slow.
            mailbox.check_cancelled()?;
            out(record)?;
        }
        Ok(progress)
    }

    fn flush(&mut self, _: &mut impl Emit<T>) -> Result<(), Stop> {
        Ok(())
    }

    fn snapshot(&mut self, _: &mut Snapshot) -> Result<(), Stop> {
        Ok(())
    }
}
