//! A source of files that goes on to read those that appear later.

use std::time::Duration;

use crate::base::{BoxError, Progress, Subtask};
use crate::stream::source::{LendingSource, Source, SplitHint, SplitReader};
use crate::stream::{Emitter, Unbounded};

/// The source behind `watch`: the source of files `S`, listed again and again.
#[derive(Debug)]
pub struct Watched<S> {
    files: S,
    interval: Duration,
}

impl<S> Watched<S> {
    pub(crate) fn new(files: S, interval: Duration) -> Self {
        Watched { files, interval }
    }
}

impl<S: Source> Source for Watched<S> {
    type Item = S::Item;
    type Split = S::Split;
    type Extent = Unbounded;

    const SPLITS_END: bool = true;

    fn identity(&self) -> Option<String> {
        self.files.identity()
    }

    fn discovery_interval(&self) -> Option<Duration> {
        Some(self.interval)
    }

    fn splits(&self, hint: &SplitHint) -> Result<Vec<S::Split>, BoxError> {
        self.files.splits(hint)
    }

    fn open(&self, split: S::Split, subtask: &Subtask) -> Result<impl SplitReader<Self>, BoxError> {
        self.files.open(split, subtask).map(WatchedReader)
    }
}

impl<S: LendingSource> LendingSource for Watched<S> {
    type Borrowed = S::Borrowed;

    #[inline]
    fn records(item: &S::Item) -> impl Iterator<Item = &S::Borrowed> {
        S::records(item)
    }
}

struct WatchedReader<R>(R);

impl<S: Source, R: SplitReader<S>> SplitReader<Watched<S>> for WatchedReader<R> {
    fn read(&mut self, out: &mut Emitter<'_, S::Item>) -> Result<Progress, BoxError> {
        self.0.read(out)
    }

    fn position(&self) -> S::Split {
        self.0.position()
    }

    fn name(&self) -> Option<String> {
        self.0.name()
    }
}
