//! A body that ends in a sink.

use crate::base::{Stop, opaque_debug};
use crate::exchange::Batch;
use crate::stream::DescribedBody;

/// The body of a vertex that no edge leaves. `O` becomes the vertex's field in the job's output.
#[must_use = "a sink does nothing until it is the body of a vertex"]
pub struct Ending<'a, O> {
    pub(crate) body: Box<dyn DescribedBody + 'a>,
    /// Makes the output from what the subtasks collected, in their order.
    pub(crate) output: fn(Vec<Batch>) -> Result<O, Stop>,
}

opaque_debug!(Ending<'_, O>);

/// Holds for a body that ends in a sink.
#[diagnostic::on_unimplemented(
    message = "no edge reads this vertex's output",
    label = "not a sink",
    note = "add an edge out of the vertex, or end its body with a sink such as `.collect()`"
)]
pub trait IsSink<'a> {
    /// The vertex's field in the job's output.
    type Output;
    #[doc(hidden)]
    fn into_ending(self) -> Ending<'a, Self::Output>;
}

#[diagnostic::do_not_recommend]
impl<'a, O> IsSink<'a> for Ending<'a, O> {
    type Output = O;

    fn into_ending(self) -> Self {
        self
    }
}
