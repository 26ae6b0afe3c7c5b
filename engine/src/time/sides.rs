//! The two inputs of a join as one.

use crate::stream::{Chain, Distribution, Extent, IsKeyed, SameKey, Stream};

/// A value of one side. It is what a late record of a join holds, too.
pub(super) type Sides<L, R> = (Option<L>, Option<R>);

pub(super) fn both<K, K2: SameKey<K>, L, R, C: Chain, C2: Chain, D, D2>(
    left: Stream<C, D, impl Extent>,
    right: Stream<C2, D2, impl Extent>,
) -> impl Chain<Item = (K, Sides<L, R>)>
where
    D: Distribution + IsKeyed<C::Item, Key = K, Value = L>,
    D2: Distribution + IsKeyed<C2::Item, Key = K2, Value = R>,
{
    let left = left
        .map(D::into_pair)
        .map(|(key, value)| (key, (Some(value), None)));
    let right = right
        .map(D2::into_pair)
        .map(|(key, value)| (key.into_key(), (None, Some(value))));
    left.union(right).chain
}
