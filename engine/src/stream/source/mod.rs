//! The traits of a source, and the chain that reads one.

mod discovery;
mod lending;
mod reading;
mod watermarks;

pub use lending::{LendingSource, lend};
pub(crate) use reading::SplitEnumerator;
pub use reading::{Reading, read};
pub(crate) use watermarks::SplitWatermark;

pub use crate::base::Progress;
pub use crate::task::{Claim, SplitHint};

use std::time::Duration;

use super::sink::Commit;
use super::{Emitter, Extent};
use crate::base::{BoxError, Record, Subtask};

/// An input that can be read in parts.
pub trait Source: Send + Sync {
    /// The records.
    type Item;
    /// Names a part of the input. It is also the position that a checkpoint stores.
    type Split: Record;
    /// [`Bounded`](crate::stream::Bounded), or [`Unbounded`](crate::stream::Unbounded) if the input may
    /// never end.
    type Extent: Extent;

    /// Whether every split comes to an end. A subtask reads such splits one after another, and others
    /// in turns.
    const SPLITS_END: bool = Self::Extent::IS_BOUNDED;

    /// Whether split `i` must go to subtask `i` modulo the parallelism. Otherwise the subtasks of a
    /// batch job each ask for a split when they are free, and hand theirs back if they restart.
    /// A restore at another parallelism redistributes the unfinished splits, in order.
    const PINS_SPLITS: bool = false;

    /// Whether a split can be read again from a [`position`](SplitReader::position). If not,
    /// checkpoints store no positions, and each attempt opens the listed splits. This suits an input
    /// that gives each record only once: what was read after the last checkpoint is lost in a failure.
    const IS_REPLAYABLE: bool = true;

    /// Names the input if only this process can read it, such as `"standard input"`. A cluster then
    /// refuses the job.
    const LOCAL_INPUT: Option<&'static str> = None;

    /// Says which input this is, such as its paths in backticks. Positions that were stored for another
    /// input are refused. It must hold no secret.
    fn identity(&self) -> Option<String> {
        None
    }

    /// For an unbounded source whose input gains splits: how often each subtask calls
    /// [`splits`](Self::splits) again. That must then list only what it can [claim](SplitHint::claim).
    ///
    /// ```
    /// use jobgraph::source::{Claim, SplitHint};
    ///
    /// fn new_shards(mut shards: Vec<String>, hint: &SplitHint) -> Vec<String> {
    ///     shards.retain(|shard| hint.claim(shard, 0) == Claim::New);
    ///     shards
    /// }
    /// ```
    fn discovery_interval(&self) -> Option<Duration> {
        None
    }

    /// Lists the splits. Called once, before the job starts, unless they are restored.
    /// An `auto` vertex without inputs gets a subtask per split, within its bounds.
    fn splits(&self, hint: &SplitHint) -> Result<Vec<Self::Split>, BoxError>;

    /// Starts to read a split. After a failure it is called again with the same split, or with
    /// a [`position`](SplitReader::position).
    fn open(
        &self,
        split: Self::Split,
        subtask: &Subtask,
    ) -> Result<impl SplitReader<Self>, BoxError>;

    /// Hears that a checkpoint is complete, with the positions of the unfinished splits in it, after
    /// the sinks have committed. On a cluster, each subtask's process hears of its own positions.
    ///
    /// When the job has succeeded, it is called once more, without positions and without a
    /// [`checkpoint`](Commit::checkpoint). An error fails the job.
    fn commit(&self, positions: Vec<Self::Split>, commit: &Commit) -> Result<(), BoxError> {
        _ = (positions, commit);
        Ok(())
    }
}

/// Reads one split of a source.
pub trait SplitReader<S: Source + ?Sized> {
    /// Emits some records. Flushes and checkpoints happen between calls, so return within
    /// milliseconds, and with [`Progress::Idle`] instead of waiting.
    fn read(&mut self, out: &mut Emitter<'_, S::Item>) -> Result<Progress, BoxError>;

    /// The part of the split that has not been emitted yet.
    fn position(&self) -> S::Split;

    /// Called just before a checkpoint, to emit records that the checkpoint must cover but that no
    /// position can name.
    fn before_checkpoint(&mut self, out: &mut Emitter<'_, S::Item>) -> Result<(), BoxError> {
        _ = out;
        Ok(())
    }

    /// What the report calls this split if it holds a watermark back, such as a path. It
    /// must hold no secret.
    fn name(&self) -> Option<String> {
        None
    }
}
