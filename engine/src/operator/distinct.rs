//! Operators that drop repeated records.

use std::collections::HashSet;

use crate::base::{Key, Record};
use crate::stream::{Boxed, Chain, Distribution, Emitter, Extent, IsKeyed, Keyed, Stream};

/// These need a keyed stream, and emit as they go. On an endless one, make the key all that must differ,
/// and put [`expire_after`](Self::expire_after) before `distinct_by_key`.
impl<C: Chain, D: Distribution, E: Extent> Stream<C, D, E> {
    /// Emits each `(key, value)` the first time that it comes. The different values of one key must
    /// fit in memory.
    ///
    /// ```
    /// use jobgraph::prelude::*;
    ///
    /// let job = job_graph! {
    ///     vertex visits = from_iter([('a', 1), ('a', 2), ('a', 1)]);
    ///     vertex visitors = visits.distinct().count().collect();
    ///     visits -[hash]-> visitors;
    /// };
    /// assert_eq!(job.run()?.visitors, [('a', 2)]);
    /// # Ok::<(), jobgraph::Error>(())
    /// ```
    pub fn distinct<'a, K: Key + Clone, V: Key + Clone>(self) -> Stream<Boxed<'a, (K, V)>, Keyed, E>
    where
        C: 'a,
        D: IsKeyed<C::Item, Key = K, Value = V>,
    {
        Stream::new(self.process_by_key(first_of_value).chain)
    }

    /// Emits the first record of each key, whatever its value.
    ///
    /// ```
    /// use jobgraph::prelude::*;
    ///
    /// let job = job_graph! {
    ///     vertex payments = from_iter([(7, 1.5), (8, 2.0), (7, 1.5)]);
    ///     vertex once = payments.distinct_by_key().collect();
    ///     payments -[hash]-> once;
    /// };
    /// assert_eq!(job.run()?.once, [(7, 1.5), (8, 2.0)]);
    /// # Ok::<(), jobgraph::Error>(())
    /// ```
    pub fn distinct_by_key<'a, K: Key + Clone, V: Record>(
        self,
    ) -> Stream<Boxed<'a, (K, V)>, Keyed, E>
    where
        C: 'a,
        D: IsKeyed<C::Item, Key = K, Value = V>,
    {
        Stream::new(self.process_by_key(first_of_key).chain)
    }
}

pub(crate) fn first_of_key<K: Clone, V>(
    key: &K,
    seen: Option<()>,
    value: V,
    out: &mut Emitter<'_, (K, V)>,
) -> Option<()> {
    if seen.is_none() {
        out.emit((key.clone(), value));
    }
    Some(())
}

/// The first value stands apart, so that a key with only one allocates nothing.
fn first_of_value<K: Clone, V: Key + Clone>(
    key: &K,
    seen: Option<(V, HashSet<V>)>,
    value: V,
    out: &mut Emitter<'_, (K, V)>,
) -> Option<(V, HashSet<V>)> {
    let Some((first, mut others)) = seen else {
        out.emit((key.clone(), value.clone()));
        return Some((value, HashSet::new()));
    };
    if value != first && !others.contains(&value) {
        out.emit((key.clone(), value.clone()));
        others.insert(value);
    }
    Some((first, others))
}
