//! Operators with a state for each key.

use std::marker::PhantomData;

use super::record_time::{Alone, Stamp, StampedStore, WithTime};
use crate::base::{Emit, Flush, Key, Record, Stop};
use crate::state::{KeyState, KeyedFunction, OutputOrder, Snapshot, StateAccess, StateKind, Value};
use crate::stream::{
    Boxed, Chain, Description, Distribution, Emitter, Ends, Extent, IsKeyed, Keyed, OpenStep, Step,
    Stream, Timeless, Unkeyed,
};
use crate::task::Task;

/// These need a keyed stream. They see the records of one key from one producer in the order sent.
/// State beyond the memory budget spills to disk.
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
        self.per_key(AtEnd(reducing(f), PhantomData))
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
        self.per_key(AtEnd(folding(init, f), PhantomData))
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
        let push = |values: Option<Vec<V>>, value| {
            let mut values = values.unwrap_or_else(|| Vec::with_capacity(1));
            values.push(value);
            values
        };
        self.per_key(AtEnd(push, PhantomData))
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
        self.per_key(AfterEach(reducing(f), PhantomData))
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
        self.per_key(AfterEach(folding(init, f), PhantomData))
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
        self.per_key(Process(f, PhantomData))
    }

    fn per_key<'a, K: Key, V: Record, F: KeyedFunction<K, V> + Send + Sync + 'a, D2>(
        self,
        function: F,
    ) -> Stream<Boxed<'a, F::Out>, D2, E>
    where
        C: 'a,
        D: IsKeyed<C::Item, Key = K, Value = V>,
    {
        let pairs = self.map(D::into_pair).chain;
        if const { E::IS_TIMED && !F::FINISHES } {
            Boxed::stream(PerKey::<_, WithTime>(function, PhantomData).after(pairs))
        } else {
            Boxed::stream(PerKey::<_, Alone>(function, PhantomData).after(pairs))
        }
    }
}

pub(crate) fn reducing<V>(f: impl Fn(V, V) -> V) -> impl Fn(Option<V>, V) -> V {
    move |state, value| match state {
        Some(state) => f(state, value),
        None => value,
    }
}

pub(crate) fn folding<S: Clone, V>(init: S, f: impl Fn(S, V) -> S) -> impl Fn(Option<S>, V) -> S {
    move |state, value| f(state.unwrap_or_else(|| init.clone()), value)
}

struct PerKey<F, S>(F, PhantomData<fn(S)>);

impl<K: Key, V: Record, F: KeyedFunction<K, V> + Send + Sync, S: Stamp> Step<(K, V)>
    for PerKey<F, S>
{
    type Out = F::Out;

    fn open<'t>(
        &'t self,
        task: &'t Task,
    ) -> Result<impl OpenStep<(K, V), Out = F::Out> + 't, Stop> {
        let mut store = StampedStore::<K, V, F, S>::open(task, &self.0)?;
        store.0.finish_loading()?;
        Ok(store)
    }

    fn describe(&self, description: &mut Description<'_>) {
        let kind = || StateKind::of_pairs::<K, <F::State as KeyState>::Entry>("keyed");
        description.sections.push(kind);
        if F::FINISHES {
            description.timeless = Some(Timeless::After("an aggregation of the whole input"));
        }
    }
}

impl<K: Key, V: Record, F: KeyedFunction<K, V>, S: Stamp> OpenStep<(K, V)>
    for StampedStore<'_, K, V, F, S>
{
    type Out = F::Out;

    #[inline]
    fn process(&mut self, record: (K, V), out: &mut impl Emit<F::Out>) -> Result<(), Stop> {
        StampedStore::process(self, record, out)
    }

    fn flush(&mut self, flush: Flush, out: &mut impl Emit<F::Out>) -> Result<(), Stop> {
        self.0.flush(flush, out)
    }

    fn finish(&mut self, out: &mut impl Emit<F::Out>) -> Result<(), Stop> {
        self.0.finish(out)
    }

    fn snapshot(&mut self, snapshot: &mut Snapshot) -> Result<(), Stop> {
        self.0.snapshot(snapshot)
    }
}

/// Emits each key's state when the input ends.
struct AtEnd<F, S>(F, PhantomData<fn() -> S>);

impl<K: Key, V: Record, S: Record, F: Fn(Option<S>, V) -> S> KeyedFunction<K, V> for AtEnd<F, S> {
    type State = Value<S>;
    type Out = (K, S);

    const ORDER: OutputOrder = OutputOrder::AtEnd;

    #[inline]
    fn process(
        &self,
        access: StateAccess<'_, K, Value<S>>,
        value: V,
        _: &mut impl Emit<(K, S)>,
    ) -> Result<(), Stop> {
        access.fold(value, |_, state, value| (self.0)(state, value))
    }

    #[inline]
    fn finish(&self, key: K, state: Value<S>, out: &mut impl Emit<(K, S)>) -> Result<(), Stop> {
        out((key, state.0))
    }
}

/// Emits a key's state after each of its records.
struct AfterEach<F, S>(F, PhantomData<fn() -> S>);

impl<K, V, S, F> KeyedFunction<K, V> for AfterEach<F, S>
where
    K: Key + Clone,
    V: Record,
    S: Record + Clone,
    F: Fn(Option<S>, V) -> S,
{
    type State = Value<S>;
    type Out = (K, S);

    const ORDER: OutputOrder = OutputOrder::ByArrival;

    #[inline]
    fn process(
        &self,
        access: StateAccess<'_, K, Value<S>>,
        value: V,
        out: &mut impl Emit<(K, S)>,
    ) -> Result<(), Stop> {
        let mut emitted = Ok(());
        access.fold(value, |key, state, value| {
            let state = (self.0)(state, value);
            emitted = out((key.clone(), state.clone()));
            state
        })?;
        emitted
    }
}

struct Process<F, S, U>(F, PhantomData<fn(S) -> U>);

impl<K: Key, V: Record, S: Record, U, F> KeyedFunction<K, V> for Process<F, S, U>
where
    F: Fn(&K, Option<S>, V, &mut Emitter<'_, U>) -> Option<S>,
{
    type State = Value<S>;
    type Out = U;

    const ORDER: OutputOrder = OutputOrder::ByArrival;

    #[inline]
    fn process(
        &self,
        access: StateAccess<'_, K, Value<S>>,
        value: V,
        out: &mut impl Emit<U>,
    ) -> Result<(), Stop> {
        let cancellation = access.cancellation();
        access.update(value, |key, state, value| {
            Emitter::scope(cancellation, out, |out| {
                Ok((self.0)(key, state, value, out))
            })
        })
    }
}
