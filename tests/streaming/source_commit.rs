//! What a source hears of completed checkpoints.

use std::sync::Mutex;

use jobgraph::prelude::*;
use jobgraph::sink::Commit;
use jobgraph::source::{Progress, Source, SplitHint, SplitReader, read};
use jobgraph::stream::{Emitter, Unbounded};
use jobgraph::{BoxError, Subtask};

use crate::support::{PATIENCE, drive};

/// Two splits that stay where they are.
struct Listening<'h>(&'h Mutex<Vec<(Option<u64>, Vec<u8>)>>);
struct Still(u8);

impl Source for Listening<'_> {
    type Item = ();
    type Split = u8;
    type Extent = Unbounded;

    fn splits(&self, _: &SplitHint) -> Result<Vec<u8>, BoxError> {
        Ok(vec![3, 5])
    }

    fn open(&self, split: u8, _: &Subtask) -> Result<impl SplitReader<Self>, BoxError> {
        Ok(Still(split))
    }

    fn commit(&self, positions: Vec<u8>, commit: &Commit) -> Result<(), BoxError> {
        self.0
            .lock()
            .unwrap()
            .push((commit.checkpoint(), positions));
        Ok(())
    }
}

impl SplitReader<Listening<'_>> for Still {
    fn read(&mut self, _: &mut Emitter<'_, ()>) -> Result<Progress, BoxError> {
        Ok(Progress::Idle(PATIENCE))
    }

    fn position(&self) -> u8 {
        self.0
    }
}

#[test]
fn a_source_hears_the_positions_of_all_subtasks_even_at_a_stop() {
    let heard = Mutex::default();
    let job =
        job_graph! { vertex still [parallelism = 2] = read(Listening(&heard)).for_each(drop); };
    drive(job, |job| _ = job.stop(PATIENCE).unwrap()).unwrap();
    assert_eq!(heard.into_inner().unwrap(), [(Some(1), vec![3, 5])]);
}
