//! Joins a [`Sink`] to a chain, and to the job's lifecycle.

use std::marker::PhantomData;
use std::path::Path;

use super::{Begin, Commit, Ending, Sink, SinkWriter};
use crate::base::{Block, BlockWriter, Record, Stop};
use crate::state::{Snapshot, StateKind};
use crate::stream::{Chain, Description, Destination, Fused, OpenDestination, Stream};
use crate::task::Task;

impl<C: Chain, D, E> Stream<C, D, E> {
    /// Writes the records to a [`Sink`], where each counts once.
    pub fn write<'a>(self, sink: impl Sink<C::Item> + 'a) -> Ending<'a, ()>
    where
        C: 'a,
    {
        Ending {
            body: Box::new(Fused(self.chain, TwoPhase(sink, PhantomData))),
            output: |_| Ok(()),
        }
    }
}

/// A sink as the job layer sees it, with its pending values encoded.
pub(crate) trait Committer: Sync {
    /// The type of the pending values, which checkpoints store.
    fn pending_kind(&self) -> StateKind;
    fn begin(&self, begin: &Begin) -> Result<(), Stop>;
    fn precommit(&self, pending: &[Block]) -> Result<Vec<Block>, Stop>;
    fn commit(&self, pending: &[Block], commit: &Commit) -> Result<(), Stop>;
    fn discard(&self, pending: &[Block]) -> Result<(), Stop>;
    fn end(&self) -> Result<(), Stop>;
    fn output_path(&self) -> Option<&Path>;
}

struct TwoPhase<S, T>(S, PhantomData<fn(T)>);

fn decode_all<P: Record>(blocks: &[Block]) -> Result<Vec<P>, Stop> {
    let mut pending = Vec::new();
    blocks
        .iter()
        .try_for_each(|block| block.decode_into(&mut pending))?;
    Ok(pending)
}

impl<T, S: Sink<T>> Committer for TwoPhase<S, T> {
    fn pending_kind(&self) -> StateKind {
        StateKind {
            identity: self.0.identity(),
            ..StateKind::of::<S::Pending>("sink")
        }
    }

    fn begin(&self, begin: &Begin) -> Result<(), Stop> {
        self.0.begin(begin).map_err(Stop::user)
    }

    fn precommit(&self, pending: &[Block]) -> Result<Vec<Block>, Stop> {
        let merged = self.0.precommit(decode_all(pending)?).map_err(Stop::user)?;
        Ok(vec![Block::of(merged)?])
    }

    fn commit(&self, pending: &[Block], commit: &Commit) -> Result<(), Stop> {
        self.0
            .commit(decode_all(pending)?, commit)
            .map_err(Stop::user)
    }

    fn discard(&self, pending: &[Block]) -> Result<(), Stop> {
        decode_all(pending).map(|pending| self.0.discard(pending))
    }

    fn end(&self) -> Result<(), Stop> {
        self.0.end();
        Ok(())
    }

    fn output_path(&self) -> Option<&Path> {
        self.0.output_path()
    }
}

impl<T, S: Sink<T>> Destination<T> for TwoPhase<S, T> {
    fn open<'t>(&'t self, task: &'t Task) -> Result<impl OpenDestination<T> + 't, Stop> {
        let writer = self.0.open(&task.subtask).map_err(Stop::user)?;
        Ok(OpenTwoPhase {
            sink: &self.0,
            task,
            writer,
            counted_bytes: 0,
        })
    }

    fn describe<'c>(&'c self, description: &mut Description<'c>) {
        description.committer = Some(self);
    }
}

struct OpenTwoPhase<'t, S, W> {
    sink: &'t S,
    task: &'t Task,
    writer: W,
    counted_bytes: u64,
}

impl<S, W> OpenTwoPhase<'_, S, W> {
    fn count_bytes(&mut self, total: u64) {
        let added = total.saturating_sub(self.counted_bytes);
        self.counted_bytes += added;
        self.task.env.meter.count_out(0, added as usize);
    }
}

impl<T, S: Sink<T>, W: SinkWriter<T, Pending = S::Pending>> OpenDestination<T>
    for OpenTwoPhase<'_, S, W>
{
    #[inline]
    fn write(&mut self, record: T) -> Result<(), Stop> {
        self.task.env.meter.count_out(1, 0);
        self.writer.write(record).map_err(Stop::user)?;
        self.end_if_closed();
        Ok(())
    }

    fn flush(&mut self, _: bool) -> Result<(), Stop> {
        self.writer.flush().map_err(Stop::user)?;
        self.count_bytes(self.writer.bytes_written());
        self.end_if_closed();
        Ok(())
    }

    #[inline]
    fn end_if_closed(&self) {
        if self.writer.is_closed() {
            self.task.mailbox.set_unneeded(self.task.env.mode);
        }
    }

    fn prepare(&mut self, snapshot: &mut Snapshot) -> Result<(), Stop> {
        if let Some(pending) = self.writer.prepare().map_err(Stop::user)? {
            let mut block = BlockWriter::<S::Pending>::default();
            let encoded = block.push_checked(&pending);
            encoded.inspect_err(|_| self.sink.discard(vec![pending]))?;
            snapshot.pending.push(block.take());
        }
        self.count_bytes(self.writer.bytes_written());
        Ok(())
    }
}
