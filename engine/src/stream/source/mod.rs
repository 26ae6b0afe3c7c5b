//! The traits of a source, and the chain that reads one.

mod lending;
mod reading;
mod watermarks;

pub use lending::{LendingSource, lend};
pub(crate) use reading::SplitEnumerator;
pub use reading::{Reading, read};
pub(crate) use watermarks::SplitWatermark;

pub use crate::base::Progress;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use super::{Emitter, Extent};
use crate::base::{BoxError, Record, Subtask, lock};

/// An input that can be read in parts.
pub trait Source: Send + Sync {
    /// The records.
    type Item;
    /// Names a part of the input. It is also the position that a checkpoint stores.
    type Split: Record;
    /// [`Bounded`](crate::stream::Bounded), or [`Unbounded`](crate::stream::Unbounded) if a split may
    /// never end. A subtask reads bounded splits one after another, and unbounded ones in turns.
    type Extent: Extent;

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

/// What a [`Source`] may want to know when it cuts its input.
///
/// ```
/// use std::path::PathBuf;
///
/// use jobgraph::source::SplitHint;
///
/// fn without_own_output(mut files: Vec<PathBuf>, hint: &SplitHint) -> Vec<PathBuf> {
///     for own in files.extract_if(.., |file| hint.output_paths().contains(file)) {
///         hint.note(format!("passed over `{}`", own.display()));
///     }
///     files
/// }
/// ```
#[derive(Clone, Debug)]
pub struct SplitHint {
    pub(crate) parallelism: usize,
    pub(crate) bytes_per_task: u64,
    pub(crate) has_checkpoints: bool,
    pub(crate) has_watermarks: bool,
    pub(crate) output_paths: Arc<[PathBuf]>,
    pub(crate) notes: Arc<Mutex<Vec<String>>>,
}

impl SplitHint {
    /// How many subtasks will read. For an `auto` vertex, the number of cores within its bounds.
    pub fn parallelism(&self) -> usize {
        self.parallelism
    }

    /// The job's `bytes_per_task`: a good size for a split.
    pub fn bytes_per_task(&self) -> u64 {
        self.bytes_per_task
    }

    /// Whether checkpoints or savepoints may store the splits, for a later run on any machine.
    pub fn has_checkpoints(&self) -> bool {
        self.has_checkpoints
    }

    /// Whether each split gets a watermark. Parts of the input whose times may overlap, such as two
    /// files, must then be different splits.
    pub fn has_watermarks(&self) -> bool {
        self.has_watermarks
    }

    /// The files and folders that the job writes: its checkpoint folder, and each sink's
    /// [`output_path`](crate::stream::sink::Sink::output_path).
    pub fn output_paths(&self) -> &[PathBuf] {
        &self.output_paths
    }

    /// Tells the user something, such as what was passed over, in the log and the report's notes.
    pub fn note(&self, note: impl Into<String>) {
        let note = note.into();
        tracing::warn!("{note}");
        lock(&self.notes).push(note);
    }
}
