//! The head of a chain that reads an edge.

use std::cell::RefCell;
use std::time::Duration;

use jobgraph_runtime::graph::JobEdgeId;

use super::{Chain, Description, OpenChain};
use crate::base::{Codec, Discarding, Emit, Flush, Progress, Stop};
use crate::exchange::{Batch, Buffer, Gate, Received};
use crate::state::Snapshot;
use crate::task::{Polled, Task};

/// The records that arrive over one edge.
pub struct Input<T> {
    edge: JobEdgeId,
    /// Stands in for the bound `T: Record`, so that a record that lacks it gives one error.
    codec: Codec<T>,
}

impl<T> Input<T> {
    pub(crate) fn new(edge: JobEdgeId, codec: Codec<T>) -> Self {
        Input { edge, codec }
    }
}

impl<T: 'static> Chain for Input<T> {
    type Item = T;

    fn open<'t>(&'t self, task: &'t Task) -> Result<impl OpenChain<Item = T> + 't, Stop> {
        Ok(OpenInput {
            task,
            gate: task.gate(self.edge),
            codec: self.codec,
            records: Vec::new(),
            spare: None,
        })
    }

    fn describe<'c>(&'c self, description: &mut Description<'c>) {
        description.inputs.push(self.edge);
    }
}

struct OpenInput<'t, T> {
    task: &'t Task,
    gate: &'t RefCell<Box<dyn Gate>>,
    codec: Codec<T>,
    records: Vec<T>,
    spare: Option<Buffer>,
}

impl<T: 'static> OpenInput<'_, T> {
    /// Fills `self.records` with the next batch, if there is one.
    fn receive(&mut self) -> Result<Progress, Stop> {
        let received = self.gate.borrow_mut().receive(self.spare.take())?;
        let (batch, skip, step) = match received {
            Received::Batch(batch) => (batch, 0, 1),
            Received::Shared { batch, skip, step } => (batch, skip, step),
            Received::Nothing => return Ok(Progress::Idle(Duration::MAX)),
            Received::End => return Ok(Progress::Done),
        };
        let bytes = batch.bytes();
        match batch {
            Batch::Encoded(block) => (self.codec.decode)(&block, &mut self.records)?,
            Batch::Records(mut buffer) => {
                std::mem::swap(&mut self.records, buffer.records_mut());
                self.spare = Some(buffer);
            }
        }
        if step > 1 {
            let mut is_ours = (0..).map(|position| position % step == skip);
            self.records.retain(|_| is_ours.next() == Some(true));
        }
        self.task.env.meter.count_bytes_in(bytes / step);
        Ok(Progress::More)
    }
}

impl<T: 'static> OpenChain for OpenInput<'_, T> {
    type Item = T;

    #[inline]
    fn poll(&mut self, out: &mut impl Emit<T>) -> Result<Polled, Stop> {
        let progress = self.receive()?;
        let (cancellation, meter) = (&*self.task.env.cancellation, &*self.task.env.meter);
        for record in Discarding(self.records.drain(..)) {
            meter.count_record_in();
            // Per record, since the rest of the chain may be slow.
            cancellation.check()?;
            out(record)?;
        }
        Ok(progress.into())
    }

    fn flush(&mut self, _: Flush, _: &mut impl Emit<T>) -> Result<(), Stop> {
        Ok(())
    }

    fn snapshot(&mut self, _: &mut Snapshot) -> Result<(), Stop> {
        Ok(())
    }
}
