//! The trait for users' own operators.

use std::time::Duration;

use super::Emitter;
use crate::base::{BoxError, Record};

/// An operator of your own; see [`Stream::apply`](super::Stream::apply).
///
/// The operator itself holds what each attempt makes anew, such as a connection or a cache. What
/// must survive a restart of a streaming job goes in [`State`](Self::State), which checkpoints keep.
///
/// ```
/// use jobgraph::BoxError;
/// use jobgraph::prelude::*;
/// use jobgraph::stream::{Emitter, Operator};
///
/// struct Chunks(usize);
///
/// impl Operator<u32> for Chunks {
///     type Out = Vec<u32>;
///     type State = Vec<u32>;
///
///     fn process(&mut self, chunk: &mut Vec<u32>, n: u32, out: &mut Emitter<'_, Vec<u32>>) -> Result<(), BoxError> {
///         chunk.push(n);
///         if chunk.len() == self.0 {
///             out.emit(std::mem::take(chunk));
///         }
///         Ok(())
///     }
///
///     fn finish(&mut self, chunk: Vec<u32>, out: &mut Emitter<'_, Vec<u32>>) -> Result<(), BoxError> {
///         out.extend((!chunk.is_empty()).then_some(chunk));
///         Ok(())
///     }
/// }
///
/// let job = job_graph! { vertex chunks = from_iter(1..=3).apply(|_| Chunks(2)).collect(); };
/// assert_eq!(job.run()?.chunks, [vec![1, 2], vec![3]]);
/// # Ok::<(), jobgraph::Error>(())
/// ```
pub trait Operator<T> {
    /// The records that it emits.
    type Out;
    /// Its state in one subtask, or `()`. Any other state ties a savepoint to the vertex's parallelism.
    type State: Record + Default;

    /// Whether it is of no use before its input ends. If so, an unbounded input is refused.
    const WAITS_FOR_END: bool = false;

    /// Handles one record.
    fn process(
        &mut self,
        state: &mut Self::State,
        record: T,
        out: &mut Emitter<'_, Self::Out>,
    ) -> Result<(), BoxError>;

    /// The input has nothing for now, which may be so only for a moment. This is called once in each
    /// such pause. To be called again if the pause lasts, return how much later.
    ///
    /// It suits passing on a part-filled buffer, or a heartbeat. What it emits has the greatest event
    /// time so far. It cannot emit between a source and its `event_time`.
    fn idle(
        &mut self,
        state: &mut Self::State,
        out: &mut Emitter<'_, Self::Out>,
    ) -> Result<Option<Duration>, BoxError> {
        _ = (state, out);
        Ok(None)
    }

    /// The input has ended. This is not called when a job is cancelled or stopped with a savepoint.
    /// What it emits has the greatest event time so far.
    fn finish(
        &mut self,
        state: Self::State,
        out: &mut Emitter<'_, Self::Out>,
    ) -> Result<(), BoxError> {
        _ = (state, out);
        Ok(())
    }
}
