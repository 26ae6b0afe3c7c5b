//! A sink that counts rows and adds up their hashes.

use std::sync::Mutex;

use jobgraph::sink::{Commit, Sink, SinkWriter};
use jobgraph::{BoxError, Subtask};

use crate::events::hash;

#[derive(Default)]
pub struct Checksum(Mutex<Totals>);

/// The number of rows, and the sum.
type Totals = (u64, u64);

impl Checksum {
    pub fn totals(&self) -> Totals {
        *self.0.lock().expect("no commit panics")
    }
}

impl<const N: usize> Sink<[u64; N]> for &Checksum {
    type Pending = Totals;

    fn open(&self, _: &Subtask) -> Result<impl SinkWriter<[u64; N], Pending = Totals>, BoxError> {
        Ok(Part((0, 0)))
    }

    fn commit(&self, parts: Vec<Totals>, _: &Commit) -> Result<(), BoxError> {
        let mut totals = self.0.lock().expect("no commit panics");
        for (rows, sum) in parts {
            *totals = (totals.0 + rows, totals.1.wrapping_add(sum));
        }
        Ok(())
    }
}

struct Part(Totals);

impl<const N: usize> SinkWriter<[u64; N]> for Part {
    type Pending = Totals;

    #[inline]
    fn write(&mut self, row: [u64; N]) -> Result<(), BoxError> {
        self.0 = (self.0.0 + 1, self.0.1.wrapping_add(hash(row)));
        Ok(())
    }

    fn prepare(&mut self) -> Result<Option<Totals>, BoxError> {
        Ok(Some(std::mem::take(&mut self.0)))
    }
}
