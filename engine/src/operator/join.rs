//! Hash joins: the build side becomes keyed state, which the probe side's records then read.

use std::marker::PhantomData;
use std::time::{Duration, Instant};

use super::record_time::{Alone, Stamp, StampedStore, WithTime};
use crate::base::{Emit, Flush, Key, Progress, Record, Stop, Watermark};
use crate::state::{
    KeyedFunction, List, OutputOrder, Redistribution, Snapshot, StateAccess, StateKind,
};
use crate::stream::{
    Boxed, Chain, Description, Distribution, Ends, Extent, IsBroadcast, IsKeyed, Keyed, OpenChain,
    Pair, SameKey, Stream, Unkeyed,
};
use crate::task::{Deferral, Polled, Task};

/// The argument of a join is its build side, which is read first and held: make it the smaller one.
/// A build side beyond the memory budget spills. With a large one, records of
/// different keys may overtake each other.
impl<C: Chain, D: Distribution, E: Extent> Stream<C, D, E> {
    /// Emits `(key, (value, build value))` for each two records with equal keys.
    ///
    /// ```
    /// use jobgraph::prelude::*;
    ///
    /// let job = job_graph! {
    ///     vertex orders = from_iter([(1, 250), (3, 40), (1, 75)]);
    ///     vertex customers = from_iter([(1, 'A'), (2, 'B')]);
    ///     vertex sales = orders.join(customers).map(|(_, sale)| sale).collect();
    ///     orders -[hash]-> sales;
    ///     customers -[hash]-> sales;
    /// };
    /// assert_eq!(job.run()?.sales, [(250, 'A'), (75, 'A')]);
    /// # Ok::<(), jobgraph::Error>(())
    /// ```
    #[expect(
        clippy::type_complexity,
        reason = "an alias would hide the record from readers"
    )]
    pub fn join<'a, K, V, K2, B, C2, D2, E2>(
        self,
        build: Stream<C2, D2, E2>,
    ) -> Stream<Boxed<'a, (K, (V, B))>, Keyed, E>
    where
        C: 'a,
        D: IsKeyed<C::Item, Key = K, Value = V>,
        C2: Chain + 'a,
        D2: Distribution + IsKeyed<C2::Item, Key = K2, Value = B>,
        E2: Extent + Ends,
        K: Key + Clone,
        K2: SameKey<K>,
        V: Record + Clone,
        B: Record + Clone,
    {
        let build = build.map(|record| with_same_key(D2::into_pair(record)));
        let matched = |key, value, other: Option<B>| Some((key, (value, other?)));
        self.map(D::into_pair)
            .hash_join(build, Redistribution::ByKey, matched)
    }

    /// Like [`join`](Self::join), but a record without a match comes out once, with `None`.
    #[expect(
        clippy::type_complexity,
        reason = "an alias would hide the record from readers"
    )]
    pub fn left_join<'a, K, V, K2, B, C2, D2, E2>(
        self,
        build: Stream<C2, D2, E2>,
    ) -> Stream<Boxed<'a, (K, (V, Option<B>))>, Keyed, E>
    where
        C: 'a,
        D: IsKeyed<C::Item, Key = K, Value = V>,
        C2: Chain + 'a,
        D2: Distribution + IsKeyed<C2::Item, Key = K2, Value = B>,
        E2: Extent + Ends,
        K: Key + Clone,
        K2: SameKey<K>,
        V: Record + Clone,
        B: Record + Clone,
    {
        let build = build.map(|record| with_same_key(D2::into_pair(record)));
        let matched = |key, value, other| Some((key, (value, other)));
        self.map(D::into_pair)
            .hash_join(build, Redistribution::ByKey, matched)
    }

    /// Looks up `key(record)` in a broadcast `table` of `(key, value)` pairs, and emits
    /// `(record, Some(value))` for each match, or `(record, None)`. This stream needs no key.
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
        C: Chain<Item: Record + Clone> + 'a,
        C2: Chain<Item: Pair<Key = K2, Value = B>> + 'a,
        D2: Distribution + IsBroadcast,
        E2: Extent + Ends,
        K: Key + Clone,
        K2: SameKey<K>,
        B: Record + Clone,
    {
        let build = table.map(|record| with_same_key(record.into_pair()));
        let probe = self.map(move |record| (key(&record), record));
        let matched = |_, record, value| Some((record, value));
        probe.hash_join(build, Redistribution::Replicated, matched)
    }

    fn hash_join<'a, K: Key + Clone, V: Record + Clone, B: Record + Clone, U, D2, D3, E2>(
        self,
        build: Stream<impl Chain<Item = (K, B)> + 'a, D2, E2>,
        redistribution: Redistribution,
        matched: impl Fn(K, V, Option<B>) -> Option<U> + Send + Sync + 'a,
    ) -> Stream<Boxed<'a, U>, D3, E>
    where
        C: Chain<Item = (K, V)> + 'a,
    {
        let (probe, build, function) = (self.chain, build.chain, EmitMatches(matched, PhantomData));
        if E::IS_TIMED {
            Boxed::stream(Join::<_, _, _, WithTime>::new(
                probe,
                build,
                redistribution,
                function,
            ))
        } else {
            Boxed::stream(Join::<_, _, _, Alone>::new(
                probe,
                build,
                redistribution,
                function,
            ))
        }
    }
}

fn with_same_key<K, B>((key, value): (impl SameKey<K>, B)) -> (K, B) {
    (key.into_key(), value)
}

struct Join<P, C, F, S> {
    probe: P,
    build: C,
    redistribution: Redistribution,
    function: F,
    stamp: PhantomData<fn(S)>,
}

impl<P, C, F, S> Join<P, C, F, S> {
    fn new(probe: P, build: C, redistribution: Redistribution, function: F) -> Self {
        Join {
            probe,
            build,
            redistribution,
            function,
            stamp: PhantomData,
        }
    }
}

impl<K: Key, V: Record, B: Record, P, C, F, S: Stamp> Chain for Join<P, C, F, S>
where
    P: Chain<Item = (K, V)>,
    C: Chain<Item = (K, B)>,
    F: KeyedFunction<K, V, State = List<B>> + Send + Sync,
{
    type Item = F::Out;

    fn open<'t>(&'t self, task: &'t Task) -> Result<impl OpenChain<Item = F::Out> + 't, Stop> {
        let (probe, build) = (self.probe.open(task)?, self.build.open(task)?);
        Ok(OpenJoin {
            probe,
            build,
            store: StampedStore::<K, V, F, S>::open(task, &self.function, self.redistribution)?,
            deferral: Deferral::Deferring,
            idle_since: None,
        })
    }

    fn describe<'c>(&'c self, description: &mut Description<'c>) {
        self.probe.describe(description);
        let timeless = description.timeless;
        self.build.describe(description);
        description.timeless = timeless;
        description.sections.push(match self.redistribution {
            Redistribution::ByKey => || StateKind::of_pairs::<K, B>("join"),
            Redistribution::Replicated => || StateKind::of_pairs::<K, B>("lookup"),
        });
    }
}

/// Calls `F` with a probe record and each of its matches, or with `None` if it has none.
struct EmitMatches<F, B>(F, PhantomData<fn(B)>);

impl<K: Key + Clone, V: Clone, B: Record + Clone, U, F> KeyedFunction<K, V> for EmitMatches<F, B>
where
    F: Fn(K, V, Option<B>) -> Option<U>,
{
    type State = List<B>;
    type Out = U;

    const ORDER: OutputOrder = OutputOrder::ByKey;

    #[inline]
    fn process(
        &self,
        access: StateAccess<'_, K, List<B>>,
        value: V,
        out: &mut impl Emit<U>,
    ) -> Result<(), Stop> {
        let mut emit = |key, value, row| match (self.0)(key, value, row) {
            Some(matched) => out(matched),
            None => Ok(()),
        };
        // The last match needs no clone of the record.
        let (key, last) =
            access.read(|key, row| emit(key.clone(), value.clone(), Some(row.clone())))?;
        emit(key, value, last.cloned())
    }
}

/// How long the build side may be idle before the join counts as stalled. Most waits are shorter, and
/// back pressure costs less than setting inputs aside.
const STALL_TIME: Duration = Duration::from_millis(20);

struct OpenJoin<P, C, S> {
    probe: P,
    build: C,
    store: S,
    /// `Deferral::None` once the build side has ended.
    deferral: Deferral,
    idle_since: Option<Instant>,
}

impl<K: Key, V: Record, B: Record, P, C, F, S: Stamp> OpenChain
    for OpenJoin<P, C, StampedStore<'_, K, V, F, S>>
where
    P: OpenChain<Item = (K, V)>,
    C: OpenChain<Item = (K, B)>,
    F: KeyedFunction<K, V, State = List<B>>,
{
    type Item = F::Out;

    fn poll(&mut self, out: &mut impl Emit<F::Out>) -> Result<Polled, Stop> {
        if self.deferral != Deferral::None {
            let build = self.build.poll(&mut |row| self.store.0.load(row))?;
            if build.is_done() {
                self.store.0.finish_loading()?;
            }
            return Ok(self.after_build_poll(build));
        }
        let polled = self
            .probe
            .poll(&mut |record| self.store.process(record, out))?;
        if polled.is_done() {
            self.store.0.finish(out)?;
        }
        Ok(polled)
    }

    fn flush(&mut self, flush: Flush, out: &mut impl Emit<F::Out>) -> Result<Watermark, Stop> {
        if self.deferral != Deferral::None {
            return Ok(Watermark::START);
        }
        let mut process = |record| self.store.process(record, out);
        let watermark = self.probe.flush(flush, &mut process)?;
        self.store.0.flush(flush, out)?;
        Ok(watermark)
    }

    fn snapshot(&mut self, snapshot: &mut Snapshot) -> Result<(), Stop> {
        self.probe.snapshot(snapshot)?;
        self.build.snapshot(snapshot)?;
        self.store.0.snapshot(snapshot)
    }
}

impl<P, C, S> OpenJoin<P, C, S> {
    /// The last poll of the build side still defers: a join on the probe side has not been polled yet.
    fn after_build_poll(&mut self, build: Polled) -> Polled {
        let mut progress = Progress::More;
        if let Progress::Idle(limit) = build.progress {
            let idle = self.idle_since.get_or_insert_with(Instant::now).elapsed();
            let left = STALL_TIME.checked_sub(idle);
            progress = Progress::Idle(left.map_or(limit, |left| left.min(limit)));
            if left.is_none() {
                self.deferral = Deferral::Stalled;
            }
        } else {
            self.idle_since = None;
        }
        let deferral = self.deferral.max(build.deferral);
        if build.is_done() {
            self.deferral = Deferral::None;
        }
        Polled { progress, deferral }
    }
}
