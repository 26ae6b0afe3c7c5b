//! Hash joins: the build side becomes keyed state, which the probe side's records then read.

use std::marker::PhantomData;

use super::build_probe::{BuildProbe, OpenProbeStep, ProbeStep};
use super::record_time::{Alone, Stamp, StampedStore, WithTime};
use crate::base::{Emit, Key, Record, Stop};
use crate::state::{KeyedFunction, List, OutputOrder, StateAccess, StateKind};
use crate::stream::{Boxed, Chain, Distribution, Ends, Extent, IsKeyed, Keyed, SameKey, Stream};
use crate::task::Task;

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
        self.map(D::into_pair).hash_join(build, matched)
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
        self.map(D::into_pair).hash_join(build, matched)
    }

    fn hash_join<'a, K: Key + Clone, V: Record + Clone, B: Record + Clone, U, D2, E2>(
        self,
        build: Stream<impl Chain<Item = (K, B)> + 'a, D2, E2>,
        matched: impl Fn(K, V, Option<B>) -> Option<U> + Send + Sync + 'a,
    ) -> Stream<Boxed<'a, U>, Keyed, E>
    where
        C: Chain<Item = (K, V)> + 'a,
    {
        let (probe, build, function) = (self.chain, build.chain, EmitMatches(matched, PhantomData));
        if E::IS_TIMED {
            let step = Join::<_, WithTime>(function, PhantomData);
            Boxed::stream(BuildProbe { probe, build, step })
        } else {
            let step = Join::<_, Alone>(function, PhantomData);
            Boxed::stream(BuildProbe { probe, build, step })
        }
    }
}

pub(super) fn with_same_key<K, B>((key, value): (impl SameKey<K>, B)) -> (K, B) {
    (key.into_key(), value)
}

struct Join<F, S>(F, PhantomData<fn(S)>);

impl<K: Key, V: Record, B: Record, F, S: Stamp> ProbeStep<(K, V), (K, B)> for Join<F, S>
where
    F: KeyedFunction<K, V, State = List<B>> + Send + Sync,
{
    type Out = F::Out;

    fn open<'t>(
        &'t self,
        task: &'t Task,
    ) -> Result<impl OpenProbeStep<(K, V), (K, B), Out = F::Out> + 't, Stop> {
        StampedStore::<K, V, F, S>::open(task, &self.0)
    }

    fn state_kind() -> StateKind {
        StateKind::of_pairs::<K, B>("join")
    }
}

impl<K: Key, V: Record, B: Record, F, S: Stamp> OpenProbeStep<(K, V), (K, B)>
    for StampedStore<'_, K, V, F, S>
where
    F: KeyedFunction<K, V, State = List<B>>,
{
    #[inline]
    fn load(&mut self, row: (K, B)) -> Result<(), Stop> {
        self.0.load(row)
    }

    fn finish_loading(&mut self) -> Result<(), Stop> {
        self.0.finish_loading()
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
