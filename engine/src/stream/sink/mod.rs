//! The traits of a sink, and the body that ends in one.

mod ending;
mod two_phase;

pub use ending::{Ending, IsSink};
pub(crate) use two_phase::Committer;

use std::path::Path;

pub use crate::base::Run;
use crate::base::{BoxError, Record, Subtask};

/// A destination for records of type `T`; see [`Stream::write`](crate::stream::Stream::write).
///
/// Only [`open`](Self::open) runs in the subtasks. On a cluster the other methods run in other
/// processes, so all that they need must be in the sink's description or in the pending values.
pub trait Sink<T>: Send + Sync {
    /// Names output that is written but not yet visible, such as a hidden file.
    type Pending: Record;

    /// Says which output this is, by default its [path](Self::output_path). A job refuses to resume
    /// from a checkpoint folder in which this sink had another. It must hold no secret.
    fn identity(&self) -> Option<String> {
        let path = self.output_path()?;
        let path = path.strip_prefix(".").unwrap_or(path).components();
        Some(format!("`{}`", path.as_path().display()))
    }

    /// Runs once before any subtask, and after the pending output of a restored checkpoint has been
    /// committed again.
    fn begin(&self, begin: &Begin) -> Result<(), BoxError> {
        _ = begin;
        Ok(())
    }

    /// Starts the output of one attempt. A writer is dropped if its attempt fails.
    fn open(
        &self,
        subtask: &Subtask,
    ) -> Result<impl SinkWriter<T, Pending = Self::Pending>, BoxError>;

    /// Does the part of a job's only commit that may fail, such as merging files, still out of sight.
    /// No sink of the job commits until this has succeeded for all. Not called with checkpoints.
    fn precommit(&self, pending: Vec<Self::Pending>) -> Result<Vec<Self::Pending>, BoxError> {
        Ok(pending)
    }

    /// Makes output visible, given in subtask order. Without checkpoints, this runs once when the job
    /// has succeeded, even with nothing pending. With them it runs after each, and again for the one
    /// that a job is restored from: committing a value twice must then do no harm.
    fn commit(&self, pending: Vec<Self::Pending>, commit: &Commit) -> Result<(), BoxError>;

    /// Removes output that will never be committed, because its attempt was superseded or the job failed.
    fn discard(&self, pending: Vec<Self::Pending>) {
        _ = pending;
    }

    /// Runs once after a [`begin`](Self::begin), however the job has ended, unless the process is killed.
    fn end(&self) {}

    /// The file or folder that the sink writes, if any, so that the job's sources can pass over it;
    /// see [`SplitHint`](crate::stream::source::SplitHint).
    fn output_path(&self) -> Option<&Path> {
        None
    }
}

/// Writes the output of one attempt.
pub trait SinkWriter<T> {
    /// The sink's [`Pending`](Sink::Pending).
    type Pending;

    /// Takes one record.
    fn write(&mut self, record: T) -> Result<(), BoxError>;

    /// Passes on buffered records, for a sink whose output shows before its commit. Called when records
    /// have waited for the job's flush interval.
    fn flush(&mut self) -> Result<(), BoxError> {
        Ok(())
    }

    /// Whether the output wants no more records. The subtask then ends as if its input had, though a
    /// few more may come. Asked after each write and each flush, and when the subtask's waker is woken.
    fn is_closed(&self) -> bool {
        false
    }

    /// How many bytes this writer has written in all, for the report's
    /// [`bytes_out`](crate::report::Counters::bytes_out). Asked after each flush and each `prepare`.
    fn bytes_written(&self) -> u64 {
        0
    }

    /// Hands over all that was written since the last call, made durable. Called at each checkpoint
    /// and when the input ends.
    fn prepare(&mut self) -> Result<Option<Self::Pending>, BoxError>;
}

/// How a job starts.
#[derive(Clone, Debug)]
pub struct Begin {
    pub(crate) has_checkpoints: bool,
    pub(crate) is_remote: bool,
    pub(crate) restored_checkpoint: Option<u64>,
    pub(crate) commits_only_on_request: bool,
    pub(crate) run: Run,
}

impl Begin {
    /// Whether commits come with checkpoints and savepoints, rather than once at the end. That is so
    /// for every streaming job: one that is unbounded, takes checkpoints, or is restored.
    pub fn has_checkpoints(&self) -> bool {
        self.has_checkpoints
    }

    /// Whether the writers run in other processes, which may be another user's.
    pub fn is_remote(&self) -> bool {
        self.is_remote
    }

    /// The checkpoint or savepoint that the job resumes from. What later ones committed will be
    /// written again.
    pub fn restored_checkpoint(&self) -> Option<u64> {
        self.restored_checkpoint
    }

    /// Whether the job is unbounded and has no checkpoint interval, so that nothing may be committed
    /// until someone asks for a savepoint.
    pub fn commits_only_on_request(&self) -> bool {
        self.commits_only_on_request
    }

    /// Which run this is.
    pub fn run(&self) -> Run {
        self.run
    }
}

/// The occasion of a commit.
#[derive(Clone, Debug)]
pub struct Commit {
    checkpoint: Option<u64>,
    pub(crate) is_from_savepoint: bool,
    pub(crate) is_before_begin: bool,
    run: Run,
}

impl Commit {
    pub(crate) fn new(checkpoint: Option<u64>, run: Run) -> Self {
        Commit {
            checkpoint,
            is_from_savepoint: false,
            is_before_begin: false,
            run,
        }
    }

    /// The checkpoint that has completed, or `None` for the only commit of a job without checkpoints.
    /// The numbers rise, also across restores.
    pub fn checkpoint(&self) -> Option<u64> {
        self.checkpoint
    }

    /// Whether this repeats the commit of the savepoint that the job was told to restore. The job may
    /// have moved since, and left its earlier output behind.
    pub fn is_from_savepoint(&self) -> bool {
        self.is_from_savepoint
    }

    /// Whether this repeats the commit of what the run has restored, before the sink's `begin`.
    pub fn is_before_begin(&self) -> bool {
        self.is_before_begin
    }

    /// The run that commits.
    pub fn run(&self) -> Run {
        self.run
    }
}
