//! Windows, as methods of a keyed stream.

mod aggregates;
mod function;
mod kinds;

use std::marker::PhantomData;
use std::sync::Arc;

use aggregates::{Count, Fold, Group, Pairs};
use function::{Aggregate, WindowFunction};
pub use kinds::{Aligned, Sessions, Window, Windows, sessions, sliding, tumbling};

use super::domain::TimeDomain;
use super::sides::{Side, both};
use super::timer_step::WithTimers;
use super::{OnTime, TimeOf};
use crate::base::{Key, Record, opaque_debug};
use crate::operator::{folding, reducing};
use crate::stream::{Chain, Distribution, Extent, IsKeyed, Keyed, SameKey, Step, Stream};

impl<C: Chain, D: Distribution, E: Extent> Stream<C, D, E> {
    /// Cuts the records of each key into [`tumbling`], [`sliding`] or [`sessions`] windows, in
    /// [`EventTime`](super::EventTime) or [`ProcessingTime`](super::ProcessingTime).
    ///
    /// A window emits `(key, (window, result))` when time has passed its end, or the input has ended.
    /// The result has the window's last millisecond as its event time or, from a window in processing
    /// time, the greatest event time so far.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// use jobgraph::prelude::*;
    ///
    /// let job = job_graph! {
    ///     vertex clicks = from_iter([('a', 1_000), ('a', 9_000), ('a', 2_500)])
    ///         .event_time(|(_, time)| *time, Duration::from_secs(10));
    ///     vertex visits = clicks
    ///         .window(EventTime, sessions(Duration::from_secs(2)))
    ///         .group()
    ///         .map(|(_, (window, times))| (window.start..window.end, times))
    ///         .collect();
    ///     clicks -[hash]-> visits;
    /// };
    /// assert_eq!(job.run()?.visits, [(1_000..4_500, vec![1_000, 2_500]), (9_000..11_000, vec![9_000])]);
    /// # Ok::<(), jobgraph::Error>(())
    /// ```
    pub fn window<T, W>(self, _time: T, windows: Windows<W>) -> Windowed<C, D, E, T, W>
    where
        T: TimeOf<E>,
    {
        Windowed {
            stream: self,
            windows,
            domain: T::DOMAIN,
            time: PhantomData,
        }
    }
}

/// A keyed stream in windows; see [`Stream::window`]. The open windows of one key must fit in memory.
#[must_use = "follow it with `reduce`, `fold`, `count`, `group` or `join`"]
pub struct Windowed<C, D, E, T, W> {
    stream: Stream<C, D, E>,
    windows: Windows<W>,
    domain: TimeDomain,
    time: PhantomData<fn() -> T>,
}

opaque_debug!(Windowed<C, D, E, T, W>);

/// The results `R` of windows over `(K, V)`.
type Results<'a, K, V, R, E> = Stream<OnTime<'a, (K, (Window, R)), (K, V)>, Keyed, E>;

impl<C: Chain, D: Distribution, E: Extent, T, W> Windowed<C, D, E, T, W> {
    /// Combines the values of each window. `f` also merges sessions.
    pub fn reduce<'a, K: Key + Clone, V: Record + Clone>(
        self,
        f: impl Fn(V, V) -> V + Send + Sync + 'a,
    ) -> Results<'a, K, V, V, E>
    where
        C: 'a,
        D: IsKeyed<C::Item, Key = K, Value = V>,
    {
        let f = Arc::new(f);
        let (add, merge) = (f.clone(), move |a, b| f(a, b));
        self.aggregate(Fold(reducing(move |a, b| add(a, b)), merge, PhantomData))
    }

    /// Counts the records of each window.
    pub fn count<'a, K: Key + Clone, V: Record + Clone>(self) -> Results<'a, K, V, u64, E>
    where
        C: 'a,
        D: IsKeyed<C::Item, Key = K, Value = V>,
    {
        self.aggregate(Count)
    }

    /// Gathers the values of each window, as they arrive.
    pub fn group<'a, K: Key + Clone, V: Record + Clone>(self) -> Results<'a, K, V, Vec<V>, E>
    where
        C: 'a,
        D: IsKeyed<C::Item, Key = K, Value = V>,
    {
        self.aggregate(Group)
    }

    /// Emits `(key, (window, (value, other value)))` for each two records with equal keys in one
    /// window. Neither stream need end. A late record's value is a [`Side`].
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// use jobgraph::prelude::*;
    ///
    /// let second = Duration::from_secs(1);
    /// let job = job_graph! {
    ///     vertex shown = from_iter([('a', 100), ('a', 1_100)]).event_time(|ad| ad.1, second);
    ///     vertex clicked = from_iter([('a', 1_900)]).event_time(|ad| ad.1, second);
    ///     vertex both = shown.window(EventTime, tumbling(second)).join(clicked).map(|(_, (_, pair))| pair).collect();
    ///     shown -[hash]-> both;
    ///     clicked -[hash]-> both;
    /// };
    /// assert_eq!(job.run()?.both, [(1_100, 1_900)]);
    /// # Ok::<(), jobgraph::Error>(())
    /// ```
    #[expect(
        clippy::type_complexity,
        reason = "an alias would hide the record from readers"
    )]
    pub fn join<'a, K, L, K2, R, C2, D2, E2>(
        self,
        other: Stream<C2, D2, E2>,
    ) -> Results<'a, K, Side<L, R>, (L, R), E::Union<E2>>
    where
        C: 'a,
        D: IsKeyed<C::Item, Key = K, Value = L>,
        C2: Chain + 'a,
        D2: Distribution + IsKeyed<C2::Item, Key = K2, Value = R>,
        E2: Extent,
        T: TimeOf<E2>,
        K: Key + Clone,
        K2: SameKey<K> + 'a,
        L: Record + Clone,
        R: Record + Clone,
    {
        let function = self.windows.function(self.domain, Pairs);
        OnTime::stream(WithTimers(function).after(both(self.stream, other)))
    }

    fn aggregate<'a, K: Key + Clone, V: Record + Clone, A: Aggregate<V> + 'a>(
        self,
        aggregate: A,
    ) -> Results<'a, K, V, A::Result, E>
    where
        C: 'a,
        D: IsKeyed<C::Item, Key = K, Value = V>,
    {
        let function = self.windows.function(self.domain, aggregate);
        OnTime::stream(WithTimers(function).after(self.stream.map(D::into_pair).chain))
    }
}

impl<C: Chain, D: Distribution, E: Extent, T> Windowed<C, D, E, T, Aligned> {
    /// Folds the values of each window into a clone of `init`.
    pub fn fold<'a, K: Key + Clone, V: Record + Clone, S: Record + Clone + Sync>(
        self,
        init: S,
        f: impl Fn(S, V) -> S + Send + Sync + 'a,
    ) -> Results<'a, K, V, S, E>
    where
        C: 'a,
        D: IsKeyed<C::Item, Key = K, Value = V>,
    {
        let never_merged = |earlier, _| earlier;
        self.aggregate(Fold(folding(init, f), never_merged, PhantomData))
    }
}

impl<C: Chain, D: Distribution, E: Extent, T> Windowed<C, D, E, T, Sessions> {
    /// Folds the values of each session into a clone of `init`. When a record closes the gap between
    /// two sessions, `merge(earlier, later)` joins their states.
    pub fn fold<'a, K: Key + Clone, V: Record + Clone, S: Record + Clone + Sync>(
        self,
        init: S,
        f: impl Fn(S, V) -> S + Send + Sync + 'a,
        merge: impl Fn(S, S) -> S + Send + Sync + 'a,
    ) -> Results<'a, K, V, S, E>
    where
        C: 'a,
        D: IsKeyed<C::Item, Key = K, Value = V>,
    {
        self.aggregate(Fold(folding(init, f), merge, PhantomData))
    }
}

impl<W> Windows<W> {
    fn function<A>(self, domain: TimeDomain, aggregate: A) -> WindowFunction<A> {
        WindowFunction {
            aggregate,
            shape: self.shape,
            // Nothing is late in processing time.
            lateness: if domain == TimeDomain::Event {
                self.lateness
            } else {
                0
            },
            domain,
            refusal: self.refusal,
        }
    }
}
