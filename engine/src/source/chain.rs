//! The head of a chain that reads a source.

use std::collections::VecDeque;

use super::{Progress, Source, SplitHint, SplitReader};
use crate::error::{BoxError, Stop};
use crate::record::Block;
use crate::stream::{Chain, Description, Emit, Emitter, Extent, Running, Stream, Unkeyed};
use crate::task::{Snapshot, StateKind, Task};

/// The records of a source.
pub fn read<S: Source>(source: S) -> Stream<Reading<S>, Unkeyed, S::Extent> {
    Stream::new(Reading(source))
}

/// A chain that is just the source `S`.
pub struct Reading<S>(pub(crate) S);

/// A source as the coordinator sees it.
pub(crate) trait Enumerate: Sync {
    /// One block for each split.
    fn splits(&self, hint: &SplitHint) -> Result<Vec<Block>, Stop>;

    fn pins_splits(&self) -> bool;
}

impl<S: Source> Enumerate for Reading<S> {
    fn splits(&self, hint: &SplitHint) -> Result<Vec<Block>, Stop> {
        let splits = self.0.splits(hint).map_err(Stop::user)?;
        splits.iter().map(|split| Block::of([split])).collect()
    }

    fn pins_splits(&self) -> bool {
        S::PINS_SPLITS
    }
}

impl<S: Source> Chain for Reading<S> {
    type Item = S::Item;

    fn open<'t>(&'t self, task: &'t Task) -> Result<impl Running<Item = S::Item> + 't, Stop> {
        let source = task.open_source();
        let mut waiting = Vec::new();
        if let Some(section) = task.open_section() {
            waiting = section.list()?;
        } else if task.is_streaming() {
            // Splits that were left with the coordinator would be missing from a snapshot.
            while let Some(block) = task.next_split(source) {
                block.decode_into(&mut waiting)?;
            }
        }
        Ok(Readers::<S, _, _> {
            task,
            source,
            open: move |split| self.0.open(split, task.subtask()),
            waiting: waiting.into(),
            reading: Vec::new(),
        })
    }

    fn describe<'c>(&'c self, description: &mut Description<'c>) {
        description.sources.push(self);
        description
            .sections
            .push(|| StateKind::of::<S::Split>("source"));
        description.has_unbounded_source |= !S::Extent::IS_BOUNDED;
    }
}

struct Readers<'t, S: Source, R, F> {
    task: &'t Task,
    source: usize,
    open: F,
    waiting: VecDeque<S::Split>,
    reading: Vec<R>,
}

impl<S: Source, R, F: Fn(S::Split) -> Result<R, BoxError>> Readers<'_, S, R, F> {
    fn next_split(&mut self) -> Result<Option<S::Split>, Stop> {
        if self.task.is_streaming() {
            return Ok(self.waiting.pop_front());
        }
        let Some(block) = self.task.next_split(self.source) else {
            return Ok(None);
        };
        Ok(block.decode()?.pop())
    }

    fn open_splits(&mut self) -> Result<(), Stop> {
        while (self.reading.is_empty() || !S::Extent::IS_BOUNDED)
            && let Some(split) = self.next_split()?
        {
            self.reading.push((self.open)(split).map_err(Stop::user)?);
        }
        Ok(())
    }
}

impl<S: Source, R: SplitReader<S>, F: Fn(S::Split) -> Result<R, BoxError>> Running
    for Readers<'_, S, R, F>
{
    type Item = S::Item;

    fn poll(&mut self, out: &mut impl Emit<S::Item>) -> Result<Progress, Stop> {
        self.open_splits()?;
        let mailbox = self.task.mailbox();
        let mut has_emitted = false;
        let mut out = |record| {
            mailbox.check_cancelled()?;
            has_emitted = true;
            out(record)
        };
        let mut progress = Progress::Done;
        for index in (0..self.reading.len()).rev() {
            let mut split = Emitter::scope(&mut out, |out| self.reading[index].read(out))?;
            if split == Progress::Done {
                self.reading.remove(index);
                split = Progress::More;
            }
            progress = progress.and(split);
        }
        // The driver flushes only after progress, and a reader may emit and then say that it is idle.
        Ok(if has_emitted {
            Progress::More
        } else {
            progress
        })
    }

    fn flush(&mut self, _: &mut impl Emit<S::Item>) -> Result<(), Stop> {
        Ok(())
    }

    fn snapshot(&mut self, snapshot: &mut Snapshot) -> Result<(), Stop> {
        let positions: Vec<_> = self.reading.iter().map(R::position).collect();
        snapshot.add_section(positions.iter().chain(&self.waiting))
    }
}
