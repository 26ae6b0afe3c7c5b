//! The contract between the parts of a fused chain.
//!
//! Each part is a pair of types. `X` describes it and is shared by all subtasks. `X::open` makes an
//! `OpenX`, which has the state of one attempt.

use super::Description;
use crate::base::{Emit, Flush, Stop, Watermark};
use crate::state::Snapshot;
use crate::task::{Polled, Task};

/// A description of operators, from a vertex's inputs or sources up to some point.
///
/// Only this crate implements it. Add an operator with [`Operator`](super::Operator), and a source
/// with [`Source`](crate::source::Source).
pub trait Chain: Send + Sync {
    /// The records that come out.
    type Item;

    /// Makes the state of one attempt.
    #[doc(hidden)]
    fn open<'t>(&'t self, task: &'t Task) -> Result<impl OpenChain<Item = Self::Item> + 't, Stop>;

    /// Lists what the chain reads and stores, upstream first.
    #[doc(hidden)]
    fn describe<'c>(&'c self, description: &mut Description<'c>);
}

/// An open chain. It is driven a batch at a time, so that between two polls a subtask can serve
/// another input, flush, or take a snapshot.
pub trait OpenChain {
    type Item;

    /// Moves about one batch to `out`. Never waits for input, and is not called again once done.
    fn poll(&mut self, out: &mut impl Emit<Self::Item>) -> Result<Polled, Stop>;

    /// Passes on buffered records, and what the advance of time brings about. Returns the watermark
    /// behind them. Time moves only here, so it never overtakes a record in some buffer.
    fn flush(&mut self, flush: Flush, out: &mut impl Emit<Self::Item>) -> Result<Watermark, Stop>;

    /// Adds a section for each stateful part. Call only after a barrier's flush or the end.
    fn snapshot(&mut self, snapshot: &mut Snapshot) -> Result<(), Stop>;
}
