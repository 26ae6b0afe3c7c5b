//! A vertex's body with its types erased: a chain, and where its records go.

use crate::error::Stop;
use crate::exchange::Batch;
use crate::source::Progress;
use crate::stream::{Chain, Description, Running};
use crate::task::{Snapshot, Task};

/// What an executor runs for each subtask of a vertex.
pub trait Body: Send + Sync {
    fn describe(&self) -> Description<'_>;

    fn open<'t>(&'t self, task: &'t Task) -> Result<Box<dyn RunningBody + 't>, Stop>;
}

pub trait RunningBody {
    fn poll(&mut self) -> Result<Progress, Stop>;

    fn flush(&mut self) -> Result<(), Stop>;

    fn snapshot(&mut self, snapshot: &mut Snapshot) -> Result<(), Stop>;

    /// Follows the last poll. Returns what a `collect` has gathered.
    fn finish(&mut self, snapshot: &mut Snapshot) -> Result<Option<Batch>, Stop>;
}

/// The description of a sink, or of the edges out of a vertex.
pub(crate) trait Destination<T>: Send + Sync {
    fn open<'t>(&'t self, task: &'t Task) -> Result<impl Receiver<T> + 't, Stop>;

    fn describe<'c>(&'c self, _: &mut Description<'c>) {}
}

/// A destination with the state of one attempt.
pub(crate) trait Receiver<T> {
    fn write(&mut self, record: T) -> Result<(), Stop>;

    fn write_all(&mut self, records: &mut Vec<T>) -> Result<(), Stop> {
        records.drain(..).try_for_each(|record| self.write(record))
    }

    /// Passes on whatever someone could be waiting for.
    fn flush(&mut self) -> Result<(), Stop>;

    /// Passes on everything.
    fn finish(&mut self) -> Result<(), Stop> {
        Ok(())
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

pub(crate) struct Fused<C, D> {
    chain: C,
    destination: D,
}

impl<C, D> Fused<C, D> {
    pub(crate) fn new(chain: C, destination: D) -> Self {
        Fused { chain, destination }
    }
}

impl<C: Chain, D: Destination<C::Item>> Body for Fused<C, D> {
    fn describe(&self) -> Description<'_> {
        let mut description = Description::default();
        self.chain.describe(&mut description);
        self.destination.describe(&mut description);
        description
    }

    fn open<'t>(&'t self, task: &'t Task) -> Result<Box<dyn RunningBody + 't>, Stop> {
        let (chain, receiver) = (self.chain.open(task)?, self.destination.open(task)?);
        Ok(Box::new(Open {
            chain,
            receiver,
            keeps_last_state: task.is_streaming(),
        }))
    }
}

struct Open<R, W> {
    chain: R,
    receiver: W,
    /// Checkpoints go on after this subtask has finished, with the state that it ended in.
    keeps_last_state: bool,
}

impl<R: Running, W: Receiver<R::Item>> RunningBody for Open<R, W> {
    fn poll(&mut self) -> Result<Progress, Stop> {
        self.chain.poll(&mut |record| self.receiver.write(record))
    }

    fn flush(&mut self) -> Result<(), Stop> {
        self.chain
            .flush(&mut |record| self.receiver.write(record))?;
        self.receiver.flush()
    }

    fn snapshot(&mut self, snapshot: &mut Snapshot) -> Result<(), Stop> {
        self.chain.snapshot(snapshot)?;
        self.receiver.snapshot(snapshot)?;
        self.receiver.prepare(snapshot)
    }

    fn finish(&mut self, snapshot: &mut Snapshot) -> Result<Option<Batch>, Stop> {
        self.receiver.finish()?;
        if self.keeps_last_state {
            self.snapshot(snapshot)?;
        } else {
            self.receiver.prepare(snapshot)?;
        }
        Ok(self.receiver.take_collected())
    }
}
