//! What can be the body of a vertex that edges leave.

use super::{Chain, Extent, Lend, Lent, Stream};

/// Holds for a body that records come out of.
#[diagnostic::on_unimplemented(
    message = "an edge leaves this vertex, but its body is not a stream",
    label = "no records come out of this",
    note = "a sink such as `.collect()` ends the flow: remove it, or the edge; `from_iter(..)` makes a stream of an iterator"
)]
pub trait IsStream {
    /// The records.
    type Item;
    /// Whether they end.
    type Extent: Extent;
    #[doc(hidden)]
    fn into_chain(self) -> impl Chain<Item = Self::Item>;
}

#[diagnostic::do_not_recommend]
impl<C: Chain, D, E: Extent> IsStream for Stream<C, D, E> {
    type Item = C::Item;
    type Extent = E;

    fn into_chain(self) -> impl Chain<Item = C::Item> {
        self.chain
    }
}

#[diagnostic::do_not_recommend]
impl<L: Lend<Item: ToOwned>, E: Extent> IsStream for Lent<L, E> {
    type Item = <L::Item as ToOwned>::Owned;
    type Extent = E;

    fn into_chain(self) -> impl Chain<Item = Self::Item> {
        self.owned().chain
    }
}
