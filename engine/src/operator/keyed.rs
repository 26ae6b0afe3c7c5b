//! Operators with a state for each key.

use super::keyed_state::{Keying, PerKey};
use crate::error::Stop;
use crate::stream::{
    Boxed, Chain, Distribution, Emit, Emitter, Ends, Extent, IsKeyed, Key, Keyed, Record,
    StepFactory, Stream, Unkeyed,
};

/// These need a keyed stream. They see the records of one key from one producer in the order sent.
/// In a batch job, state beyond the memory budget spills to disk.
impl<C: Chain, D: Distribution, E: Extent> Stream<C, D, E> {
    /// Combines the values of each key, and emits `(key, result)` when the input ends.
    pub fn reduce<'a, K: Key, V: Record>(
        self,
        f: impl Fn(V, V) -> V + Send + Sync + 'a,
    ) -> Stream<Boxed<'a, (K, V)>, Keyed, E>
    where
        C: 'a,
        D: IsKeyed<C::Item, Key = K, Value = V>,
        E: Ends,
    {
        self.per_key(Final(reducing(f)))
    }

    /// Folds the values of each key into a clone of `init`, and emits `(key, result)` when the input ends.
    pub fn fold<'a, K: Key, V: Record, S: Record + Clone + Sync>(
        self,
        init: S,
        f: impl Fn(S, V) -> S + Send + Sync + 'a,
    ) -> Stream<Boxed<'a, (K, S)>, Keyed, E>
    where
        C: 'a,
        D: IsKeyed<C::Item, Key = K, Value = V>,
        E: Ends,
    {
        self.per_key(Final(folding(init, f)))
    }

    /// Emits `(key, number of records)` when the input ends.
    pub fn count<'a, K: Key, V>(self) -> Stream<Boxed<'a, (K, u64)>, Keyed, E>
    where
        C: 'a,
        D: IsKeyed<C::Item, Key = K, Value = V>,
        E: Ends,
    {
        let keys = self.map(|record| (D::into_pair(record).0, ()));
        Stream::<_, Keyed, E>::new(keys.chain).fold(0, |count, ()| count + 1)
    }

    /// Emits `(key, values)` when the input ends. The values of one key must fit in memory.
    pub fn group<'a, K: Key, V: Record>(self) -> Stream<Boxed<'a, (K, Vec<V>)>, Keyed, E>
    where
        C: 'a,
        D: IsKeyed<C::Item, Key = K, Value = V>,
        E: Ends,
    {
        self.per_key(Final(|values: Option<Vec<V>>, value| match values {
            None => vec![value],
            Some(mut values) => {
                values.push(value);
                values
            }
        }))
    }

    /// Like [`reduce`](Self::reduce), but emits `(key, result so far)` after each record.
    pub fn running_reduce<'a, K: Key + Clone, V: Record + Clone>(
        self,
        f: impl Fn(V, V) -> V + Send + Sync + 'a,
    ) -> Stream<Boxed<'a, (K, V)>, Keyed, E>
    where
        C: 'a,
        D: IsKeyed<C::Item, Key = K, Value = V>,
    {
        self.per_key(Running(reducing(f)))
    }

    /// Like [`fold`](Self::fold), but emits `(key, result so far)` after each record.
    ///
    /// ```
    /// use jobgraph::prelude::*;
    ///
    /// let job = job_graph! {
    ///     vertex sales = from_iter([('a', 5), ('b', 1), ('a', 2)]);
    ///     vertex totals = sales.running_fold(0, |total, amount| total + amount).collect();
    ///     sales -[hash]-> totals;
    /// };
    /// assert_eq!(job.run()?.totals, [('a', 5), ('b', 1), ('a', 7)]);
    /// # Ok::<(), jobgraph::Error>(())
    /// ```
    pub fn running_fold<'a, K: Key + Clone, V: Record, S: Record + Clone + Sync>(
        self,
        init: S,
        f: impl Fn(S, V) -> S + Send + Sync + 'a,
    ) -> Stream<Boxed<'a, (K, S)>, Keyed, E>
    where
        C: 'a,
        D: IsKeyed<C::Item, Key = K, Value = V>,
    {
        self.per_key(Running(folding(init, f)))
    }

    /// Calls `f(key, state, value, out)` for each record, and keeps the state that it returns for the
    /// key's next one. A key starts with `None`, and returning `None` forgets it.
    ///
    /// ```
    /// use jobgraph::prelude::*;
    ///
    /// let job = job_graph! {
    ///     vertex readings = from_iter([('a', 1), ('a', 1), ('b', 1), ('a', 2)]);
    ///     vertex changes = readings
    ///         .process_by_key(|sensor, last, value, out| {
    ///             if last != Some(value) {
    ///                 out.emit((*sensor, value));
    ///             }
    ///             Some(value)
    ///         })
    ///         .collect();
    ///     readings -[hash]-> changes;
    /// };
    /// assert_eq!(job.run()?.changes, [('a', 1), ('b', 1), ('a', 2)]);
    /// # Ok::<(), jobgraph::Error>(())
    /// ```
    pub fn process_by_key<'a, K: Key, V: Record, S: Record, U: 'a>(
        self,
        f: impl Fn(&K, Option<S>, V, &mut Emitter<'_, U>) -> Option<S> + Send + Sync + 'a,
    ) -> Stream<Boxed<'a, U>, Unkeyed, E>
    where
        C: 'a,
        D: IsKeyed<C::Item, Key = K, Value = V>,
    {
        self.per_key(Process(f, std::marker::PhantomData))
    }

    fn per_key<'a, K: Key, V: Record, S: Record, F: PerKey<K, V, S> + 'a, D2>(
        self,
        function: F,
    ) -> Stream<Boxed<'a, F::Out>, D2, E>
    where
        C: 'a,
        D: IsKeyed<C::Item, Key = K, Value = V>,
    {
        Boxed::stream(Keying::new(function).after(self.map(D::into_pair).chain))
    }
}

fn reducing<V>(f: impl Fn(V, V) -> V) -> impl Fn(Option<V>, V) -> V {
    move |state, value| match state {
        Some(state) => f(state, value),
        None => value,
    }
}

fn folding<S: Clone, V>(init: S, f: impl Fn(S, V) -> S) -> impl Fn(Option<S>, V) -> S {
    move |state, value| f(state.unwrap_or_else(|| init.clone()), value)
}

struct Final<F>(F);

impl<K, V, S, F: Fn(Option<S>, V) -> S + Send + Sync> PerKey<K, V, S> for Final<F> {
    type Out = (K, S);

    #[inline]
    fn update(
        &self,
        _: &K,
        state: Option<S>,
        value: V,
        _: &mut impl Emit<(K, S)>,
    ) -> Result<Option<S>, Stop> {
        Ok(Some((self.0)(state, value)))
    }

    fn result(&self, key: K, state: S) -> Option<(K, S)> {
        Some((key, state))
    }

    const HAS_RESULTS: bool = true;
}

struct Running<F>(F);

impl<K: Clone, V, S: Clone, F: Fn(Option<S>, V) -> S + Send + Sync> PerKey<K, V, S> for Running<F> {
    type Out = (K, S);

    #[inline]
    fn update(
        &self,
        key: &K,
        state: Option<S>,
        value: V,
        out: &mut impl Emit<(K, S)>,
    ) -> Result<Option<S>, Stop> {
        let state = (self.0)(state, value);
        out((key.clone(), state.clone()))?;
        Ok(Some(state))
    }
}

struct Process<F, U>(F, std::marker::PhantomData<fn() -> U>);

impl<K, V, S, U, F> PerKey<K, V, S> for Process<F, U>
where
    F: Fn(&K, Option<S>, V, &mut Emitter<'_, U>) -> Option<S> + Send + Sync,
{
    type Out = U;

    #[inline]
    fn update(
        &self,
        key: &K,
        state: Option<S>,
        value: V,
        out: &mut impl Emit<U>,
    ) -> Result<Option<S>, Stop> {
        Emitter::scope(out, |out| Ok((self.0)(key, state, value, out)))
    }
}
