//! Hash joins: one input is read into a table, and then the other streams past it.

use std::time::{Duration, Instant};

use super::join_rows::Match;
use super::join_table::JoinTable;
use crate::error::Stop;
use crate::source::Progress;
use crate::stream::{
    Boxed, Chain, Description, Distribution, Emit, Ends, Extent, IsBroadcast, IsKeyed, Key, Keyed,
    Pair, Record, Running, SameKey, Stream, Unkeyed,
};
use crate::task::{Snapshot, StateKind, Task};

/// The argument of a join is its build side, which is read first and held: make it the smaller one.
/// In a batch job, a build side beyond the memory budget spills. With a large one, records of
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
        Boxed::stream(Join::new(
            self.map(D::into_pair),
            build,
            Spread::ByKey,
            matched,
        ))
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
        Boxed::stream(Join::new(
            self.map(D::into_pair),
            build,
            Spread::ByKey,
            matched,
        ))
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
        Boxed::stream(Join::new(
            probe,
            build,
            Spread::Everywhere,
            |_, record, value| Some((record, value)),
        ))
    }
}

fn with_same_key<K, B>((key, value): (impl SameKey<K>, B)) -> (K, B) {
    (key.into_key(), value)
}

/// Where the build side's records are, which decides how its state is restored.
#[derive(Clone, Copy)]
enum Spread {
    ByKey,
    Everywhere,
}

struct Join<P, C, F> {
    probe: P,
    build: C,
    spread: Spread,
    matched: F,
}

impl<P, C, F> Join<P, C, F> {
    fn new<D, E, D2, E2>(
        probe: Stream<P, D, E>,
        build: Stream<C, D2, E2>,
        spread: Spread,
        matched: F,
    ) -> Self {
        Join {
            probe: probe.chain,
            build: build.chain,
            spread,
            matched,
        }
    }
}

impl<K, V, B, U, P, C, F> Chain for Join<P, C, F>
where
    K: Key + Clone,
    V: Record + Clone,
    B: Record + Clone,
    P: Chain<Item = (K, V)>,
    C: Chain<Item = (K, B)>,
    F: Fn(K, V, Option<B>) -> Option<U> + Send + Sync,
{
    type Item = U;

    fn open<'t>(&'t self, task: &'t Task) -> Result<impl Running<Item = U> + 't, Stop> {
        let (probe, build) = (self.probe.open(task)?, self.build.open(task)?);
        let mut table = JoinTable::new(task);
        match (task.open_section(), self.spread) {
            (Some(section), Spread::ByKey) => section.keyed(|key, value| table.load(key, value))?,
            (Some(section), Spread::Everywhere) => {
                section.replicated(|(key, value)| table.load(key, value))?
            }
            (None, _) => {}
        }
        task.unbuilt_joins.update(|count| count + 1);
        Ok(Joining {
            task,
            stalled_since: None,
            probe,
            build,
            table,
            matched: &self.matched,
            is_built: false,
        })
    }

    fn describe<'c>(&'c self, description: &mut Description<'c>) {
        self.probe.describe(description);
        self.build.describe(description);
        description.sections.push(match self.spread {
            Spread::ByKey => || StateKind::of_pairs::<K, B>("join"),
            Spread::Everywhere => || StateKind::of_pairs::<K, B>("lookup"),
        });
    }
}

/// How long a join waits for its build side before other inputs are set aside. Most waits are
/// shorter, and back pressure costs less than storing.
const PATIENCE: Duration = Duration::from_millis(20);

struct Joining<'t, K, V, B, P, C, F> {
    task: &'t Task,
    /// When the build side ran dry, if it has given nothing since.
    stalled_since: Option<Instant>,
    probe: P,
    build: C,
    table: JoinTable<'t, K, V, B>,
    matched: &'t F,
    is_built: bool,
}

/// Passes on what `matched` makes of each match.
fn emitting<K, V, B, U>(
    matched: impl Fn(K, V, Option<B>) -> Option<U>,
    mut out: impl Emit<U>,
) -> impl Emit<Match<K, V, B>> {
    move |(key, value, other)| matched(key, value, other).map_or(Ok(()), &mut out)
}

impl<K, V, B, U, P, C, F> Running for Joining<'_, K, V, B, P, C, F>
where
    K: Key + Clone,
    V: Record + Clone,
    B: Record + Clone,
    P: Running<Item = (K, V)>,
    C: Running<Item = (K, B)>,
    F: Fn(K, V, Option<B>) -> Option<U>,
{
    type Item = U;

    fn poll(&mut self, out: &mut impl Emit<U>) -> Result<Progress, Stop> {
        if !self.is_built {
            let progress = self.build.poll(&mut |record| self.table.build(record))?;
            if let Progress::Idle(limit) = progress {
                let stalled = self
                    .stalled_since
                    .get_or_insert_with(Instant::now)
                    .elapsed();
                let patience = PATIENCE.checked_sub(stalled);
                self.task
                    .has_stalled_join
                    .update(|has| has || patience.is_none());
                return Ok(Progress::Idle(
                    patience.map_or(limit, |left| left.min(limit)),
                ));
            }
            self.stalled_since = None;
            if progress == Progress::Done {
                self.table.finish_build()?;
                self.task.unbuilt_joins.update(|count| count - 1);
                self.is_built = true;
            }
            return Ok(Progress::More);
        }
        let out = &mut emitting(self.matched, out);
        let progress = self
            .probe
            .poll(&mut |record| self.table.probe(record, out))?;
        if progress == Progress::Done {
            self.table.finish_probe(out)?;
        }
        Ok(progress)
    }

    fn flush(&mut self, out: &mut impl Emit<U>) -> Result<(), Stop> {
        if !self.is_built {
            return Ok(());
        }
        let out = &mut emitting(self.matched, out);
        self.probe
            .flush(&mut |record| self.table.probe(record, out))?;
        self.table.flush_probe(out)
    }

    fn snapshot(&mut self, snapshot: &mut Snapshot) -> Result<(), Stop> {
        self.probe.snapshot(snapshot)?;
        self.build.snapshot(snapshot)?;
        snapshot.add_section(self.table.rows())
    }
}
