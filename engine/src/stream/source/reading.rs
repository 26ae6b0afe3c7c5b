//! The head of a chain that reads a source.

use std::collections::VecDeque;
use std::iter::zip;

use super::{Source, SplitHint, SplitReader, SplitWatermark};
use crate::base::{Block, BoxError, Emit, Flush, Holder, Progress, Stop, Watermark};
use crate::state::{Snapshot, StateKind};
use crate::stream::{
    Chain, Description, Emitter, Extent, OpenChain, SourceDescription, Stream, Timeless, Unkeyed,
};
use crate::task::{Polled, Splits, Task, WatermarkStrategy};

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
        let (mut splits, mut assigned, mut times) = (task.take_splits(), Vec::new(), Vec::new());
        if S::IS_REPLAYABLE
            && let Some(section) = task.take_section()
        {
            // The stored positions replace the listed splits.
            splits = Box::new(std::iter::empty());
            (assigned, times) = (section.list()?, section.times_of_list()?);
        } else if task.env.mode.assigns_splits_in_advance {
            splits.try_for_each(|block| block.decode_into(&mut assigned))?;
        }
        times.resize(assigned.len(), i64::MIN);
        Ok(OpenSource::<S, _, _> {
            task,
            open: move |split| self.0.open(split, &task.subtask),
            unassigned: splits,
            assigned: zip(assigned, times).collect(),
            readers: Vec::new(),
            strategy: task.start.borrow().watermark_strategy,
            opened: 0,
            of_ended_splits: Watermark::FINISHED,
        })
    }

    fn describe<'c>(&'c self, description: &mut Description<'c>) {
        description.sources.push(SourceDescription {
            enumerator: self,
            pins_splits: S::PINS_SPLITS,
            has_watermarks: false,
            section: S::IS_REPLAYABLE.then_some(description.sections.len()),
        });
        if S::IS_REPLAYABLE {
            let kind = || StateKind::of::<S::Split>("source");
            description.sections.push(kind);
        }
        description.local_input = description.local_input.or(S::LOCAL_INPUT);
        description.has_unbounded_source |= !S::Extent::IS_BOUNDED;
        description.timeless = Some(Timeless::FromTheStart);
    }
}

struct OpenSource<'t, S: Source, R, F> {
    task: &'t Task,
    open: F,
    /// Splits not yet fetched from the executor.
    unassigned: Splits,
    /// Each with the greatest event time that an earlier attempt has read from it.
    assigned: VecDeque<(S::Split, i64)>,
    readers: Vec<(R, Option<(SplitWatermark<'t>, Holder)>)>,
    /// Of the `event_time` that follows, if each split has a watermark.
    strategy: Option<WatermarkStrategy>,
    opened: usize,
    of_ended_splits: Watermark,
}

impl<S: Source, R: SplitReader<S>, F: Fn(S::Split) -> Result<R, BoxError>> OpenSource<'_, S, R, F> {
    fn next_split(&mut self) -> Result<Option<(S::Split, i64)>, Stop> {
        if let Some(block) = self.unassigned.next() {
            self.assigned.extend(zip(block.decode()?, [i64::MIN]));
        }
        Ok(self.assigned.pop_front())
    }

    fn open_splits(&mut self) -> Result<(), Stop> {
        while (self.readers.is_empty() || !S::Extent::IS_BOUNDED)
            && let Some((split, latest)) = self.next_split()?
        {
            let reader = (self.open)(split).map_err(Stop::user)?;
            let watermark = self.strategy.map(|strategy| {
                let name = reader.name().unwrap_or_else(|| self.opened.to_string());
                let watermark = SplitWatermark::new(strategy, &self.task.time, latest);
                (watermark, Holder::Split(name.into()))
            });
            self.readers.push((reader, watermark));
            self.opened += 1;
        }
        Ok(())
    }

    fn watermark(&self) -> Watermark {
        if self.strategy.is_none() {
            return Watermark::START;
        }
        if !self.assigned.is_empty() {
            return Watermark::START.held_by(Holder::UnreadSplits);
        }
        let open = self.readers.iter().filter_map(|(_, split)| split.as_ref());
        let each = open.map(|(split, holder)| split.watermark().held_by(holder.clone()));
        each.fold(self.of_ended_splits.clone(), Watermark::and)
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
            let (reader, watermark) = &mut self.readers[index];
            // Other parts of the chain may have passed records to an `event_time` since the last read.
            self.task.time.latest_read.set(None);
            let read = |out: &mut Emitter<'_, _>| Ok((reader.read(out)?, out.has_emitted()));
            let (mut split, has_emitted) = Emitter::scope(cancellation, out, read)?;
            if let Some((watermark, _)) = watermark {
                watermark.after_read(self.task.time.latest_read.take());
            }
            if split == Progress::Done
                && let (_, Some((mut ended, _))) = self.readers.remove(index)
            {
                ended.finish();
                self.of_ended_splits = ended.watermark().at_least(self.of_ended_splits.time);
            }
            // The driver flushes only after progress, and a reader may emit and then say that it is idle.
            if has_emitted || split == Progress::Done {
                split = Progress::More;
            }
            progress = progress.and(split);
        }
        Ok(progress.into())
    }

    fn flush(&mut self, flush: Flush, out: &mut impl Emit<S::Item>) -> Result<Watermark, Stop> {
        if flush == Flush::Barrier {
            let cancellation = &self.task.env.cancellation;
            for (reader, watermark) in &mut self.readers {
                self.task.time.latest_read.set(None);
                Emitter::scope(cancellation, out, |out| reader.before_checkpoint(out))?;
                if let Some((watermark, _)) = watermark {
                    watermark.add(self.task.time.latest_read.take());
                }
            }
        }
        Ok(self.watermark())
    }

    fn snapshot(&mut self, snapshot: &mut Snapshot) -> Result<(), Stop> {
        if !S::IS_REPLAYABLE {
            return Ok(());
        }
        let positions = Vec::from_iter(self.readers.iter().map(|(reader, _)| reader.position()));
        let waiting = self.assigned.iter().map(|(split, _)| split);
        snapshot.add_section(positions.iter().chain(waiting))?;
        if self.strategy.is_none() {
            return Ok(());
        }
        let open = self.readers.iter().filter_map(|(_, split)| split.as_ref());
        let waiting = self.assigned.iter().map(|(_, latest)| *latest);
        snapshot.add_times(open.map(|(split, _)| split.latest).chain(waiting))
    }
}
