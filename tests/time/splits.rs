//! A source whose splits a test fills.

use std::sync::Mutex;

use jobgraph::source::{Progress, Source, SplitHint, SplitReader, read};
use jobgraph::stream::{Chain, Emitter, Stream, Unbounded, Unkeyed};
use jobgraph::{BoxError, Subtask};

use crate::ms;

/// The times that each split has been sent. `None` ends it.
pub struct Splits(Vec<Mutex<Vec<Option<i64>>>>);

impl Splits {
    pub fn new(count: usize) -> Self {
        Splits((0..count).map(|_| Mutex::default()).collect())
    }

    pub fn send(&self, split: usize, times: impl IntoIterator<Item = i64>) {
        self.0[split]
            .lock()
            .unwrap()
            .extend(times.into_iter().map(Some));
    }

    pub fn end(&self, split: usize) {
        self.0[split].lock().unwrap().push(None);
    }

    pub fn end_all(&self) {
        (0..self.0.len()).for_each(|split| self.end(split));
    }

    pub fn times(&self) -> Stream<impl Chain<Item = i64>, Unkeyed, Unbounded> {
        read(self)
    }
}

impl Source for &Splits {
    type Item = i64;
    type Split = (usize, usize);
    type Extent = Unbounded;

    fn splits(&self, _: &SplitHint) -> Result<Vec<Self::Split>, BoxError> {
        Ok((0..self.0.len()).map(|split| (split, 0)).collect())
    }

    fn open(&self, split: Self::Split, _: &Subtask) -> Result<impl SplitReader<Self>, BoxError> {
        Ok(Reader(self, split))
    }
}

struct Reader<'s>(&'s Splits, (usize, usize));

impl SplitReader<&Splits> for Reader<'_> {
    fn read(&mut self, out: &mut Emitter<'_, i64>) -> Result<Progress, BoxError> {
        let Reader(splits, (split, next)) = self;
        let time = splits.0[*split].lock().unwrap().get(*next).copied();
        Ok(match time {
            Some(Some(time)) => {
                *next += 1;
                out.emit(time);
                Progress::More
            }
            Some(None) => Progress::Done,
            None => Progress::Idle(ms(1)),
        })
    }

    fn position(&self) -> (usize, usize) {
        self.1
    }

    fn name(&self) -> Option<String> {
        Some(format!("part {}", self.1.0))
    }
}
