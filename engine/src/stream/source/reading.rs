//! The head of a chain that reads a source.

use std::collections::VecDeque;

use super::{Source, SplitHint, SplitReader};
use crate::base::{Block, BoxError, Emit, Flush, Progress, Stop};
use crate::state::{Snapshot, StateKind};
use crate::stream::{
    Chain, Description, Emitter, Extent, OpenChain, SourceDescription, Stream, Unkeyed,
};
use crate::task::{Polled, Splits, Task};

/// The records of a source.
pub fn read<S: Source>(source: S) -> Stream<Reading<S>, Unkeyed, S::Extent> {
    Stream::new(Reading(source))
}

/// A chain that is just the source `S`.
pub struct Reading<S>(pub(crate) S);

impl<S: Source> Stream<Reading<S>, Unkeyed, S::Extent> {
    /// Replaces the source. This lets a connector offer its options as methods of the stream, in an
    /// extension trait.
    pub fn map_source<T: Source>(
        self,
        f: impl FnOnce(S) -> T,
    ) -> Stream<Reading<T>, Unkeyed, T::Extent> {
        self.with_source(f)
    }
}

impl<S, E> Stream<Reading<S>, Unkeyed, E> {
    /// `map_source` for methods whose signatures do not say that `S` is a source.
    pub(crate) fn with_source<T, E2>(
        self,
        f: impl FnOnce(S) -> T,
    ) -> Stream<Reading<T>, Unkeyed, E2> {
        Stream::new(Reading(f(self.chain.0)))
    }
}

/// A source as the job layer sees it, with its splits encoded.
pub(crate) trait SplitEnumerator: Sync {
    /// One block for each split.
    fn splits(&self, hint: &SplitHint) -> Result<Vec<Block>, Stop>;

    fn identity(&self) -> Option<String>;
}

impl<S: Source> SplitEnumerator for Reading<S> {
    fn splits(&self, hint: &SplitHint) -> Result<Vec<Block>, Stop> {
        let splits = self.0.splits(hint).map_err(Stop::user)?;
        splits.into_iter().map(|split| Block::of([split])).collect()
    }

    fn identity(&self) -> Option<String> {
        self.0.identity()
    }
}

impl<S: Source> Chain for Reading<S> {
    type Item = S::Item;

    fn open<'t>(&'t self, task: &'t Task) -> Result<impl OpenChain<Item = S::Item> + 't, Stop> {
        let (mut splits, mut assigned) = (task.take_splits(), Vec::new());
        if S::IS_REPLAYABLE
            && let Some(section) = task.take_section()
        {
            // The stored positions replace the listed splits.
            (splits, assigned) = (Box::new(std::iter::empty()), section.list()?);
        } else if task.env.mode.assigns_splits_in_advance {
            splits.try_for_each(|block| block.decode_into(&mut assigned))?;
        }
        Ok(OpenSource::<S, _, _> {
            task,
            open: move |split| self.0.open(split, &task.subtask),
            unassigned: splits,
            assigned: assigned.into(),
            readers: Vec::new(),
        })
    }

    fn describe<'c>(&'c self, description: &mut Description<'c>) {
        description.sources.push(SourceDescription {
            enumerator: self,
            pins_splits: S::PINS_SPLITS,
            section: S::IS_REPLAYABLE.then_some(description.sections.len()),
        });
        if S::IS_REPLAYABLE {
            let kind = || StateKind::of::<S::Split>("source");
            description.sections.push(kind);
        }
        description.local_input = description.local_input.or(S::LOCAL_INPUT);
        description.has_unbounded_source |= !S::Extent::IS_BOUNDED;
    }
}

struct OpenSource<'t, S: Source, R, F> {
    task: &'t Task,
    open: F,
    /// Splits not yet fetched from the executor.
    unassigned: Splits,
    assigned: VecDeque<S::Split>,
    readers: Vec<R>,
}

impl<S: Source, R, F: Fn(S::Split) -> Result<R, BoxError>> OpenSource<'_, S, R, F> {
    fn next_split(&mut self) -> Result<Option<S::Split>, Stop> {
        if let Some(block) = self.unassigned.next() {
            self.assigned.extend(block.decode()?);
        }
        Ok(self.assigned.pop_front())
    }

    fn open_splits(&mut self) -> Result<(), Stop> {
        while (self.readers.is_empty() || !S::Extent::IS_BOUNDED)
            && let Some(split) = self.next_split()?
        {
            self.readers.push((self.open)(split).map_err(Stop::user)?);
        }
        Ok(())
    }
}

impl<S: Source, R: SplitReader<S>, F: Fn(S::Split) -> Result<R, BoxError>> OpenChain
    for OpenSource<'_, S, R, F>
{
    type Item = S::Item;

    fn poll(&mut self, out: &mut impl Emit<S::Item>) -> Result<Polled, Stop> {
        self.open_splits()?;
        let cancellation = &*self.task.env.cancellation;
        let mut progress = Progress::Done;
        for index in (0..self.readers.len()).rev() {
            let read =
                |out: &mut Emitter<'_, _>| Ok((self.readers[index].read(out)?, out.has_emitted()));
            let (mut split, has_emitted) = Emitter::scope(cancellation, out, read)?;
            if split == Progress::Done {
                self.readers.remove(index);
            }
            // The driver flushes only after progress, and a reader may emit and then say that it is idle.
            if has_emitted || split == Progress::Done {
                split = Progress::More;
            }
            progress = progress.and(split);
        }
        Ok(progress.into())
    }

    fn flush(&mut self, flush: Flush, out: &mut impl Emit<S::Item>) -> Result<(), Stop> {
        if flush == Flush::Barrier {
            let cancellation = &self.task.env.cancellation;
            for reader in &mut self.readers {
                Emitter::scope(cancellation, out, |out| reader.before_checkpoint(out))?;
            }
        }
        Ok(())
    }

    fn snapshot(&mut self, snapshot: &mut Snapshot) -> Result<(), Stop> {
        if !S::IS_REPLAYABLE {
            return Ok(());
        }
        let positions: Vec<_> = self.readers.iter().map(R::position).collect();
        snapshot.add_section(positions.iter().chain(&self.assigned))
    }
}
