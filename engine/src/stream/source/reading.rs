//! The head of a chain that reads a source.

use std::collections::VecDeque;
use std::iter::zip;
use std::time::Duration;

use super::discovery::Discovery;
use super::{Source, SplitHint, SplitReader, SplitWatermark};
use crate::base::{
    Block, BoxError, Cause, Emit, Flush, Holder, InputStatus, Progress, Stop, Watermark,
};
use crate::state::{Snapshot, StateKind, StoredSection};
use crate::stream::sink::Commit;
use crate::stream::{
    Chain, Description, Emitter, Extent, OpenChain, SourceDescription, Stream, Timeless, Unkeyed,
};
use crate::task::{Claimed, Polled, SourceStart, Splits, Task, WatermarkStrategy};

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

    /// `sections` hold the positions.
    fn commit(&self, sections: &[&StoredSection], commit: &Commit) -> Result<(), Stop>;
}

impl<S: Source> SplitEnumerator for Reading<S> {
    fn splits(&self, hint: &SplitHint) -> Result<Vec<Block>, Stop> {
        let splits = self.0.splits(hint).map_err(Stop::user)?;
        splits.into_iter().map(|split| Block::of([split])).collect()
    }

    fn identity(&self) -> Option<String> {
        self.0.identity()
    }

    fn commit(&self, sections: &[&StoredSection], commit: &Commit) -> Result<(), Stop> {
        let mut positions = Vec::new();
        for section in sections {
            section.for_each_entry(|position| {
                positions.push(position);
                Ok(())
            })?;
        }
        self.0.commit(positions, commit).map_err(Stop::user)
    }
}

impl<S: Source> Reading<S> {
    fn discovery_interval(&self) -> Option<Duration> {
        let can_discover = S::IS_REPLAYABLE && !S::Extent::IS_BOUNDED;
        self.0.discovery_interval().filter(|_| can_discover)
    }
}

impl<S: Source> Chain for Reading<S> {
    type Item = S::Item;

    fn open<'t>(&'t self, task: &'t Task) -> Result<impl OpenChain<Item = S::Item> + 't, Stop> {
        let SourceStart {
            mut splits,
            hint,
            claims,
        } = task.take_source();
        let interval = self.discovery_interval();
        let stored_claims = interval.and_then(|_| task.take_section());
        let positions = S::IS_REPLAYABLE.then(|| task.take_section()).flatten();
        if interval.is_some() && positions.is_some() && stored_claims.is_none() {
            let reason = "it does not say which splits the source has read";
            return Err(Cause::State(reason.to_owned()).into());
        }
        let stored_claims = stored_claims.filter(|_| positions.is_some());
        let discovery =
            interval.map(|interval| Discovery::new(task, interval, hint, &claims, stored_claims));
        let (mut assigned, mut times) = (Vec::new(), Vec::new());
        if let Some(section) = positions {
            // The stored positions replace the listed splits.
            splits = Box::new(std::iter::empty());
            (assigned, times) = (section.list()?, section.times_of_list()?);
        } else if task.env.mode.assigns_splits_in_advance {
            splits.try_for_each(|block| block.decode_into(&mut assigned))?;
        }
        times.resize(assigned.len(), i64::MIN);
        let strategy = task.start.borrow().watermark_strategy;
        let awaits_splits = interval.is_some() && S::SPLITS_END;
        Ok(OpenSource {
            task,
            source: &self.0,
            discovery: discovery.transpose()?,
            open: move |split| self.0.open(split, &task.subtask),
            unassigned: splits,
            assigned: zip(assigned, times).collect(),
            readers: Vec::new(),
            strategy,
            of_future_splits: (strategy.filter(|_| awaits_splits))
                .map(|strategy| SplitWatermark::new(strategy, &task.time, i64::MIN)),
            opened: 0,
            of_ended_splits: match interval {
                Some(_) => Watermark::new(i64::MIN, InputStatus::Idle),
                None => Watermark::FINISHED,
            },
        })
    }

    fn describe<'c>(&'c self, description: &mut Description<'c>) {
        let discovers_splits = self.discovery_interval().is_some();
        if discovers_splits {
            let kind = || StateKind::of::<Claimed>("discovery");
            description.sections.push(kind);
        }
        description.sources.push(SourceDescription {
            discovers_splits,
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
    source: &'t S,
    discovery: Option<Discovery<'t>>,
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
    /// Where splits end and more will come, time stays at the last record until the idle timeout.
    of_future_splits: Option<SplitWatermark<'t>>,
}

impl<S: Source, R: SplitReader<S>, F: Fn(S::Split) -> Result<R, BoxError>> OpenSource<'_, S, R, F> {
    fn next_split(&mut self) -> Result<Option<(S::Split, i64)>, Stop> {
        if let Some(block) = self.unassigned.next() {
            self.assigned.extend(zip(block.decode()?, [i64::MIN]));
        }
        Ok(self.assigned.pop_front())
    }

    fn open_splits(&mut self) -> Result<(), Stop> {
        if let Some(discovery) = &mut self.discovery {
            let found = discovery.poll(self.source)?.into_iter();
            self.assigned.extend(found.map(|split| (split, i64::MIN)));
        }
        while (self.readers.is_empty() || !S::SPLITS_END)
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
        let future = self
            .of_future_splits
            .iter()
            .filter(|_| self.readers.is_empty());
        let future = future.map(|future| future.watermark().held_by(Holder::FutureSplits));
        (each.chain(future)).fold(self.of_ended_splits.clone(), Watermark::and)
    }
}

impl<S: Source, R: SplitReader<S>, F: Fn(S::Split) -> Result<R, BoxError>> OpenChain
    for OpenSource<'_, S, R, F>
{
    type Item = S::Item;

    fn poll(&mut self, out: &mut impl Emit<S::Item>) -> Result<Polled, Stop> {
        self.open_splits()?;
        let cancellation = &*self.task.env.cancellation;
        let mut progress = match &self.discovery {
            Some(discovery) => Progress::Idle(discovery.until_due()),
            None => Progress::Done,
        };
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
                self.of_ended_splits = ended.watermark().and(self.of_ended_splits.clone());
                if let Some(future) = &mut self.of_future_splits {
                    future.add(Some(ended.latest));
                }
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
        if let Some(future) = &mut self.of_future_splits {
            future.after_read(None);
        }
        Ok(self.watermark())
    }

    fn snapshot(&mut self, snapshot: &mut Snapshot) -> Result<(), Stop> {
        if !S::IS_REPLAYABLE {
            return Ok(());
        }
        if let Some(discovery) = &mut self.discovery {
            discovery.snapshot(snapshot)?;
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
