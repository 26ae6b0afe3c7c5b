//! The contract between the parts of a fused chain.

use jobgraph_runtime::graph::JobEdgeId;

use crate::error::Stop;
use crate::job::Connection;
use crate::sink::Committer;
use crate::source::{Enumerate, Progress};
use crate::task::{Snapshot, StateKind, Task};

/// A description of operators, from a vertex's inputs or sources up to some point.
///
/// Only this crate implements it. Add an operator with [`Operator`](super::Operator), and a source
/// with [`Source`](crate::source::Source).
pub trait Chain: Send + Sync {
    /// The records that come out.
    type Item;

    /// Makes the state of one attempt.
    #[doc(hidden)]
    fn open<'t>(&'t self, task: &'t Task) -> Result<impl Running<Item = Self::Item> + 't, Stop>;

    /// Lists what the chain reads and stores, upstream first.
    #[doc(hidden)]
    fn describe<'c>(&'c self, description: &mut Description<'c>);
}

/// The rest of the chain, as one function.
pub trait Emit<T>: FnMut(T) -> Result<(), Stop> {}

impl<T, F: FnMut(T) -> Result<(), Stop>> Emit<T> for F {}

/// An open chain. It is driven a batch at a time, so that between two polls a subtask can serve
/// another input, flush, or take a snapshot.
pub trait Running {
    type Item;

    /// Moves about one batch to `out`. Never waits for input, and is not called again once done.
    fn poll(&mut self, out: &mut impl Emit<Self::Item>) -> Result<Progress, Stop>;

    /// Passes on whatever is held back only to save work.
    fn flush(&mut self, out: &mut impl Emit<Self::Item>) -> Result<(), Stop>;

    /// Adds a section for each stateful part. Follows a flush, or the end.
    fn snapshot(&mut self, snapshot: &mut Snapshot) -> Result<(), Stop>;
}

/// What an executor must know about a body before it runs.
#[derive(Default)]
pub struct Description<'c> {
    pub(crate) inputs: Vec<JobEdgeId>,
    pub(crate) outputs: Vec<Connection>,
    pub(crate) sources: Vec<&'c dyn Enumerate>,
    /// One for each section of a snapshot. Only checkpoints need them, so they are made on demand.
    pub(crate) sections: Vec<fn() -> StateKind>,
    pub(crate) committer: Option<&'c dyn Committer>,
    pub(crate) has_unbounded_source: bool,
    /// It reads a `channel`, whose senders no other process has.
    pub(crate) needs_this_process: bool,
    /// The last section holds the records of a `collect`.
    pub(crate) collects: bool,
    /// Why the body cannot run, where the types could not tell.
    pub(crate) refusal: Option<String>,
}
