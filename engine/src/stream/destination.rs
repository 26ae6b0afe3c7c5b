//! Where the records of a chain go, and the body that the two make together.

use super::{Chain, DescribedBody, Description, OpenChain};
use crate::base::{Flush, Stop, Watermark};
use crate::exchange::Batch;
use crate::state::Snapshot;
use crate::task::{BlockingFunction, Body, OpenBody, Polled, Task};

/// The description of a sink, or of the edges out of a vertex.
pub(crate) trait Destination<T>: Send + Sync {
    fn open<'t>(&'t self, task: &'t Task) -> Result<impl OpenDestination<T> + 't, Stop>;

    fn describe<'c>(&'c self, _: &mut Description<'c>) {}
}

/// A destination with the state of one attempt.
pub(crate) trait OpenDestination<T> {
    fn write(&mut self, record: T) -> Result<(), Stop>;

    fn write_all(&mut self, records: &mut Vec<T>) -> Result<(), Stop> {
        records.drain(..).try_for_each(|record| self.write(record))
    }

    /// Passes on the buffered records that a consumer could be waiting for or, at the end, all.
    fn flush(&mut self, _is_end: bool) -> Result<(), Stop> {
        Ok(())
    }

    /// Tells the subtask if no more records are wanted.
    fn end_if_closed(&self) {}

    /// How many records its consumers want at once.
    fn batch_records(&self) -> usize {
        usize::MAX
    }

    /// Adds pending output.
    fn prepare(&mut self, _: &mut Snapshot) -> Result<(), Stop> {
        Ok(())
    }

    /// Adds state.
    fn snapshot(&mut self, _: &mut Snapshot) -> Result<(), Stop> {
        Ok(())
    }

    fn take_collected(&mut self) -> Option<Batch> {
        None
    }
}

/// A chain and its destination, compiled into one loop.
pub(crate) struct Fused<C, D>(pub(crate) C, pub(crate) D);

impl<C: Chain, D: Destination<C::Item>> DescribedBody for Fused<C, D> {
    fn describe(&self) -> Description<'_> {
        let mut description = Description::default();
        self.0.describe(&mut description);
        self.1.describe(&mut description);
        description
    }
}

impl<C: Chain, D: Destination<C::Item>> Body for Fused<C, D> {
    fn open<'t>(&'t self, task: &'t Task) -> Result<Box<dyn OpenBody + 't>, Stop> {
        Ok(Box::new(OpenFused {
            chain: self.0.open(task)?,
            destination: self.1.open(task)?,
            has_watermarks: task.env.mode.advances_time && self.describe().has_event_time,
            keeps_last_state: task.env.mode.takes_snapshots,
        }))
    }

    fn blocking_functions(&self) -> Vec<&dyn BlockingFunction> {
        self.describe().blocking_functions
    }
}

struct OpenFused<R, W> {
    chain: R,
    destination: W,
    has_watermarks: bool,
    /// Checkpoints go on after this subtask has finished, with the state that it ended in.
    keeps_last_state: bool,
}

impl<R: OpenChain, W: OpenDestination<R::Item>> OpenBody for OpenFused<R, W> {
    fn poll(&mut self) -> Result<Polled, Stop> {
        let polled = (self.chain).poll(&mut |record| self.destination.write(record))?;
        // A sink may close while it gets no records.
        self.destination.end_if_closed();
        Ok(polled)
    }

    fn flush(&mut self, flush: Flush) -> Result<Option<Watermark>, Stop> {
        let mut write = |record| self.destination.write(record);
        let watermark = self.chain.flush(flush, &mut write)?;
        self.destination.flush(false)?;
        Ok(self.has_watermarks.then_some(watermark))
    }

    fn snapshot(&mut self, snapshot: &mut Snapshot) -> Result<(), Stop> {
        self.chain.snapshot(snapshot)?;
        self.destination.snapshot(snapshot)?;
        self.destination.prepare(snapshot)
    }

    fn finish(&mut self, snapshot: &mut Snapshot) -> Result<Option<Batch>, Stop> {
        self.destination.flush(true)?;
        if self.keeps_last_state {
            self.snapshot(snapshot)?;
        } else {
            self.destination.prepare(snapshot)?;
        }
        Ok(self.destination.take_collected())
    }
}
