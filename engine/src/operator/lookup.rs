//! Lookups in a table that every subtask has. A record is never stored, so it can be of any type.

use std::marker::PhantomData;

use super::build_probe::{BuildProbe, OpenProbeStep, ProbeStep};
use super::join::with_same_key;
use crate::base::{Emit, Key, Record, Stop};
use crate::state::{
    KeyedFunction, KeyedStore, List, OutputOrder, Redistribution, Snapshot, StateAccess, StateKind,
};
use crate::stream::{
    Boxed, Chain, Distribution, Ends, Extent, IsBroadcast, OpenStep, Pair, SameKey, Stream, Unkeyed,
};
use crate::task::Task;

/// These find `key(record)` in a broadcast `table` of `(key, row)` pairs, which is read first. The
/// records need no key and no serde, and keep their order. A table beyond the memory budget is read
/// from disk key by key, which is much slower than a [`join`](Self::join).
impl<C: Chain, D: Distribution, E: Extent> Stream<C, D, E> {
    /// Emits `(record, Some(row))` for each match, or `(record, None)`. A record with several
    /// matches is cloned.
    ///
    /// ```
    /// use jobgraph::prelude::*;
    ///
    /// let job = job_graph! {
    ///     vertex rates = from_iter([('$', 0.9)]);
    ///     vertex prices = from_iter([('$', 10), ('¥', 500)]).lookup(rates, |price| price.0).collect();
    ///     rates -[broadcast]-> prices;
    /// };
    /// assert_eq!(job.run()?.prices, [(('$', 10), Some(0.9)), (('¥', 500), None)]);
    /// # Ok::<(), jobgraph::Error>(())
    /// ```
    #[expect(
        clippy::type_complexity,
        reason = "an alias would hide the record from readers"
    )]
    pub fn lookup<'a, K, K2, B, C2, D2, E2>(
        self,
        table: Stream<C2, D2, E2>,
        key: impl Fn(&C::Item) -> K + Send + Sync + 'a,
    ) -> Stream<Boxed<'a, (C::Item, Option<B>)>, Unkeyed, E>
    where
        C: Chain<Item: Clone> + 'a,
        C2: Chain<Item: Pair<Key = K2, Value = B>> + 'a,
        D2: Distribution + IsBroadcast,
        E2: Extent + Ends,
        K: Key,
        K2: SameKey<K>,
        B: Record + Clone,
    {
        self.look_up(table, key, EachRow(|record, row| Some((record, row))))
    }

    /// Like [`lookup`](Self::lookup), but emits `(record, row)`, and drops a record without a match.
    pub fn inner_lookup<'a, K, K2, B, C2, D2, E2>(
        self,
        table: Stream<C2, D2, E2>,
        key: impl Fn(&C::Item) -> K + Send + Sync + 'a,
    ) -> Stream<Boxed<'a, (C::Item, B)>, Unkeyed, E>
    where
        C: Chain<Item: Clone> + 'a,
        C2: Chain<Item: Pair<Key = K2, Value = B>> + 'a,
        D2: Distribution + IsBroadcast,
        E2: Extent + Ends,
        K: Key,
        K2: SameKey<K>,
        B: Record + Clone,
    {
        let matched = |record, row: Option<B>| Some((record, row?));
        self.look_up(table, key, EachRow(matched))
    }

    /// Calls `f(record, rows)` once for each record, with all its matches, and emits the items of what
    /// that returns, such as an `Option`. The record need not be `Clone`.
    ///
    /// ```
    /// use jobgraph::prelude::*;
    ///
    /// struct Price(char, f64);
    ///
    /// let job = job_graph! {
    ///     vertex rates = from_iter([('$', 0.5)]);
    ///     vertex euros = generate(|_, _| [Price('$', 10.0), Price('¥', 500.0)])
    ///         .lookup_with(rates, |price| price.0, |price, rates| Some(price.1 * rates.first()?))
    ///         .collect();
    ///     rates -[broadcast]-> euros;
    /// };
    /// assert_eq!(job.run()?.euros, [5.0]);
    /// # Ok::<(), jobgraph::Error>(())
    /// ```
    pub fn lookup_with<'a, K, K2, B, I: IntoIterator, C2, D2, E2>(
        self,
        table: Stream<C2, D2, E2>,
        key: impl Fn(&C::Item) -> K + Send + Sync + 'a,
        f: impl Fn(C::Item, &[B]) -> I + Send + Sync + 'a,
    ) -> Stream<Boxed<'a, I::Item>, Unkeyed, E>
    where
        C: 'a,
        C2: Chain<Item: Pair<Key = K2, Value = B>> + 'a,
        D2: Distribution + IsBroadcast,
        E2: Extent + Ends,
        K: Key,
        K2: SameKey<K>,
        B: Record + Clone,
    {
        self.look_up(table, key, AllRows(f))
    }

    fn look_up<'a, K: Key, B: Record, M: OnMatch<C::Item, B> + 'a, D2: Distribution, E2: Extent>(
        self,
        table: Stream<impl Chain<Item: Pair<Key: SameKey<K>, Value = B>> + 'a, D2, E2>,
        key: impl Fn(&C::Item) -> K + Send + Sync + 'a,
        on_match: M,
    ) -> Stream<Boxed<'a, M::Out>, Unkeyed, E>
    where
        C: 'a,
    {
        Boxed::stream(BuildProbe {
            probe: self.chain,
            build: table.map(|row| with_same_key(row.into_pair())).chain,
            step: Lookup { key, on_match },
        })
    }
}

/// What becomes of a record and the rows of its key.
trait OnMatch<T, B>: Send + Sync {
    type Out;

    fn emit<K: Key>(
        &self,
        record: T,
        rows: StateAccess<'_, K, List<B>>,
        out: &mut impl Emit<Self::Out>,
    ) -> Result<(), Stop>;
}

/// Calls `F` for each row, or with `None`. The rows need not fit in memory.
struct EachRow<F>(F);

impl<T: Clone, B: Record + Clone, U, F> OnMatch<T, B> for EachRow<F>
where
    F: Fn(T, Option<B>) -> Option<U> + Send + Sync,
{
    type Out = U;

    #[inline]
    fn emit<K: Key>(
        &self,
        record: T,
        rows: StateAccess<'_, K, List<B>>,
        out: &mut impl Emit<U>,
    ) -> Result<(), Stop> {
        let mut emit = |record, row| (self.0)(record, row).map_or(Ok(()), &mut *out);
        let (_, last) = rows.read(|_, row| emit(record.clone(), Some(row.clone())))?;
        emit(record, last.cloned())
    }
}

struct AllRows<F>(F);

impl<T, B: Record + Clone, I: IntoIterator, F: Fn(T, &[B]) -> I + Send + Sync> OnMatch<T, B>
    for AllRows<F>
{
    type Out = I::Item;

    #[inline]
    fn emit<K: Key>(
        &self,
        record: T,
        rows: StateAccess<'_, K, List<B>>,
        out: &mut impl Emit<I::Item>,
    ) -> Result<(), Stop> {
        let mut several = Vec::new();
        let (_, last) = rows.read(|_, row| {
            several.push(row.clone());
            Ok(())
        })?;
        let rows = match last {
            None => &[],
            Some(only) if several.is_empty() => std::slice::from_ref(only),
            Some(last) => {
                several.push(last.clone());
                &several[..]
            }
        };
        (self.0)(record, rows).into_iter().try_for_each(out)
    }
}

struct Lookup<F, M> {
    key: F,
    on_match: M,
}

impl<T, K: Key, B: Record, F, M: OnMatch<T, B>> ProbeStep<T, (K, B)> for Lookup<F, M>
where
    F: Fn(&T) -> K + Send + Sync,
{
    type Out = M::Out;

    fn open<'t>(
        &'t self,
        task: &'t Task,
    ) -> Result<impl OpenProbeStep<T, (K, B), Out = M::Out> + 't, Stop> {
        let (rows, restored) = (Rows(PhantomData), task.take_section());
        Ok(OpenLookup {
            lookup: self,
            table: KeyedStore::open(&task.env, rows, restored, Redistribution::Replicated)?,
        })
    }

    fn state_kind() -> StateKind {
        StateKind::of_pairs::<K, B>("lookup")
    }
}

/// Makes a keyed store a table of rows `B`, which is given no records.
struct Rows<B>(PhantomData<fn(B)>);

impl<K, B: Record> KeyedFunction<K, ()> for Rows<B> {
    type State = List<B>;
    type Out = ();

    const ORDER: OutputOrder = OutputOrder::AtOnce;

    fn process(
        &self,
        _: StateAccess<'_, K, List<B>>,
        (): (),
        _: &mut impl Emit<()>,
    ) -> Result<(), Stop> {
        Ok(())
    }
}

struct OpenLookup<'t, K, B: Record, F, M> {
    lookup: &'t Lookup<F, M>,
    table: KeyedStore<'t, K, (), Rows<B>>,
}

impl<T, K: Key, B: Record, F: Fn(&T) -> K, M: OnMatch<T, B>> OpenStep<T>
    for OpenLookup<'_, K, B, F, M>
{
    type Out = M::Out;

    #[inline]
    fn process(&mut self, record: T, out: &mut impl Emit<M::Out>) -> Result<(), Stop> {
        let Lookup { key, on_match } = self.lookup;
        (self.table).read(key(&record), |rows| on_match.emit(record, rows, out))
    }

    fn finish(&mut self, _: &mut impl Emit<M::Out>) -> Result<(), Stop> {
        self.table.finish(&mut |()| Ok(()))
    }

    fn snapshot(&mut self, snapshot: &mut Snapshot) -> Result<(), Stop> {
        self.table.snapshot(snapshot)
    }
}

impl<T, K: Key, B: Record, F: Fn(&T) -> K, M: OnMatch<T, B>> OpenProbeStep<T, (K, B)>
    for OpenLookup<'_, K, B, F, M>
{
    #[inline]
    fn load(&mut self, row: (K, B)) -> Result<(), Stop> {
        self.table.load(row)
    }

    fn finish_loading(&mut self) -> Result<(), Stop> {
        self.table.finish_loading()?;
        if self.table.is_partly_on_disk() {
            tracing::warn!(
                "a lookup's table exceeds the budget, and is read from disk key by key; a `join` is faster"
            );
        }
        Ok(())
    }
}
