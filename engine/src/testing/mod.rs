//! Runs operators on the test's own thread, a step at a time, with watermarks and a clock that the
//! test sets. To test a whole job with such a clock, see [`RunOptions::clock`].
//!
//! ```
//! use std::time::Duration;
//!
//! use jobgraph::prelude::*;
//! use jobgraph::testing::{self, Element};
//!
//! let (producers, views) = testing::input(1);
//! let counts = views.window(EventTime, tumbling(Duration::from_millis(10))).count();
//! testing::run(counts.map(|(page, (_, count))| (page, count)), |test| {
//!     producers[0].send(3, ('a', ()));
//!     producers[0].watermark(8);
//!     assert_eq!(test.step()?, [Element::Watermark(8)]);
//!     producers[0].watermark(9);
//!     assert_eq!(test.step()?, [Element::Record(9, ('a', 1)), Element::Watermark(9)]);
//!     Ok(())
//! })?;
//! # Ok::<(), jobgraph::BoxError>(())
//! ```

mod input;

use std::task::Waker;

use jobgraph_runtime::graph::JobVertexId;
use jobgraph_runtime::plan::ExecutionVertexId;

pub use crate::base::ManualClock;
pub use input::{Producer, input};

use crate::base::{
    Barrier, Block, BoxError, Cause, Clock, Error, Flush, InputStatus, Progress, Stop, Subtask,
    Watermark, opaque_debug,
};
use crate::exchange::Mailbox;
use crate::job::RunOptions;
use crate::memory::{Environment, Memory, StateStorage};
use crate::state::Snapshot;
use crate::stream::{Chain, Description, OpenChain, Stream};
use crate::task::{CheckpointResponder, InitialState, Task, TaskTime};

/// What comes out of a stream.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Element<T> {
    /// An event time, and the record that has it.
    Record(i64, T),
    /// The watermark has risen to this time.
    Watermark(i64),
    /// No input is active any more, though some have not finished.
    Idle,
    /// An input is active again.
    Active,
    /// The stream has ended.
    Finished,
}

/// An open stream; see [`run`].
pub struct Harness<'h, T> {
    step: &'h mut dyn FnMut() -> Result<Vec<Element<T>>, Stop>,
    clock: ManualClock,
}

opaque_debug!(Harness<'_, T>);

impl<T> Harness<'_, T> {
    /// Processes all that the producers have sent, fires the timers that are due, and returns the output.
    ///
    /// # Errors
    /// What would fail the subtask in a job.
    pub fn step(&mut self) -> Result<Vec<Element<T>>, Cause> {
        (self.step)().map_err(Stop::into_cause)
    }

    /// The clock of processing time.
    pub fn clock(&self) -> &ManualClock {
        &self.clock
    }
}

/// Opens `stream` as one subtask of a streaming job, and calls `test`. It must start from [`input`]s.
///
/// # Errors
/// What `test` returns, or why a job would refuse the stream.
pub fn run<C: Chain, D, E, R>(
    stream: Stream<C, D, E>,
    test: impl FnOnce(&mut Harness<'_, C::Item>) -> Result<R, BoxError>,
) -> Result<R, BoxError> {
    let mut description = Description::default();
    stream.chain.describe(&mut description);
    if !description.sources.is_empty() || !description.inputs.is_empty() {
        description.refusal =
            Some("a stream under test must start from `testing::input`".to_owned());
    }
    if let Some(reason) = description.refusal {
        return Err(Error::Refused(reason).into());
    }
    let clock = ManualClock::new();
    let task = task(&clock);
    let mut chain = stream.chain.open(&task).map_err(Stop::into_cause)?;
    let mut last = Watermark::START;
    let step = &mut || step(&mut chain, &task, &mut last);
    test(&mut Harness { step, clock })
}

/// Flushes after each poll, so that every watermark shows.
fn step<R: OpenChain>(
    chain: &mut R,
    task: &Task,
    last: &mut Watermark,
) -> Result<Vec<Element<R::Item>>, Stop> {
    let (mut elements, mut idle_polls) = (Vec::new(), 0);
    // The flush after an idle poll may still bring records to a step.
    while idle_polls < 2 && !last.is_finished() {
        let mut out = |record| {
            elements.push(Element::Record(task.time.record.get(), record));
            Ok(())
        };
        let progress = chain.poll(&mut out)?.progress;
        idle_polls = match progress {
            Progress::More => 0,
            Progress::Idle(_) => idle_polls + 1,
            Progress::Done => 2,
        };
        let mut next = chain.flush(Flush::Timer, &mut out)?.at_least(last.time);
        if next.is_finished() && progress != Progress::Done {
            next.status = last.status;
        }
        let change = (next.status != last.status).then_some(next.status);
        elements.extend((change == Some(InputStatus::Active)).then_some(Element::Active));
        elements.extend((next.time > last.time).then_some(Element::Watermark(next.time)));
        elements.extend((change == Some(InputStatus::Idle)).then_some(Element::Idle));
        elements.extend((change == Some(InputStatus::Finished)).then_some(Element::Finished));
        *last = next;
    }
    Ok(elements)
}

fn task(clock: &ManualClock) -> Task {
    let (options, mailbox) = (RunOptions::new(), Mailbox::new([], 0));
    let attempt = ExecutionVertexId::new(JobVertexId::from_index(0), 0).attempt(0);
    let mode = options.mode(true);
    let memory = Memory::new(
        options.memory,
        options.spill_folder,
        StateStorage::SpillFiles,
    );
    Task {
        subtask: Subtask::new("test", attempt, 1, Waker::noop().clone(), mode),
        env: Environment::new(mode, memory, mailbox.cancellation.clone()),
        mailbox,
        responder: Box::new(NoCheckpoints),
        time: TaskTime::new(Clock::Manual(clock.clone())),
        gates: Vec::new(),
        writers: Vec::new(),
        start: InitialState::new(Vec::new(), None),
    }
}

struct NoCheckpoints;

impl CheckpointResponder for NoCheckpoints {
    fn acknowledge(&self, _: Barrier, _: Snapshot) -> Result<(), Stop> {
        Ok(())
    }

    fn abandon(&self, _: Vec<Block>) {}
}
