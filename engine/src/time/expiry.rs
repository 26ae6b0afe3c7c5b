//! Keyed state that is forgotten after a while.

use std::marker::PhantomData;
use std::time::Duration;

use super::TimeOf;
use super::domain::TimeDomain;
use super::timer_function::{Context, TimerFunction};
use super::timer_step::WithTimers;
use crate::base::{Emit, Key, Record, Stop, millis, opaque_debug};
use crate::operator::{first_of_key, folding, reducing};
use crate::stream::{
    Boxed, Chain, Distribution, Emitter, Extent, IsKeyed, Keyed, Step, Stream, Unkeyed,
};

impl<C: Chain, D: Distribution, E: Extent> Stream<C, D, E> {
    /// Makes the next operator forget a key's state `time_to_live` after the key's latest record.
    ///
    /// A record that is so much later finds no state, whether or not the watermark has come so far.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// use jobgraph::prelude::*;
    ///
    /// let job = job_graph! {
    ///     vertex logins = from_iter([('a', 0), ('a', 500), ('a', 9_000)])
    ///         .event_time(|(_, time)| *time, Duration::ZERO);
    ///     vertex tries = logins
    ///         .expire_after(EventTime, Duration::from_secs(5))
    ///         .running_fold(0, |tries, _| tries + 1)
    ///         .collect();
    ///     logins -[hash]-> tries;
    /// };
    /// assert_eq!(job.run()?.tries, [('a', 1), ('a', 2), ('a', 1)]);
    /// # Ok::<(), jobgraph::Error>(())
    /// ```
    pub fn expire_after<T>(self, _time: T, time_to_live: Duration) -> Expiring<C, D, E>
    where
        T: TimeOf<E>,
    {
        Expiring {
            stream: self,
            domain: T::DOMAIN,
            time_to_live: millis(time_to_live),
        }
    }
}

/// A keyed stream whose next operator's state expires; see [`Stream::expire_after`].
#[must_use = "follow it with an operator that keeps state"]
pub struct Expiring<C, D, E> {
    stream: Stream<C, D, E>,
    domain: TimeDomain,
    time_to_live: i64,
}

opaque_debug!(Expiring<C, D, E>);

impl<C: Chain, D: Distribution, E: Extent> Expiring<C, D, E> {
    /// As [`Stream::running_reduce`].
    pub fn running_reduce<'a, K: Key + Clone, V: Record + Clone>(
        self,
        f: impl Fn(V, V) -> V + Send + Sync + 'a,
    ) -> Stream<Boxed<'a, (K, V)>, Keyed, E>
    where
        C: 'a,
        D: IsKeyed<C::Item, Key = K, Value = V>,
    {
        self.running(reducing(f))
    }

    /// As [`Stream::running_fold`].
    pub fn running_fold<'a, K: Key + Clone, V: Record, S: Record + Clone + Sync>(
        self,
        init: S,
        f: impl Fn(S, V) -> S + Send + Sync + 'a,
    ) -> Stream<Boxed<'a, (K, S)>, Keyed, E>
    where
        C: 'a,
        D: IsKeyed<C::Item, Key = K, Value = V>,
    {
        self.running(folding(init, f))
    }

    /// As [`Stream::distinct_by_key`].
    pub fn distinct_by_key<'a, K: Key + Clone, V: Record>(
        self,
    ) -> Stream<Boxed<'a, (K, V)>, Keyed, E>
    where
        C: 'a,
        D: IsKeyed<C::Item, Key = K, Value = V>,
    {
        Stream::new(self.process_by_key(first_of_key).chain)
    }

    /// As [`Stream::process_by_key`].
    pub fn process_by_key<'a, K: Key + Clone, V: Record, S: Record, U: 'a>(
        self,
        f: impl Fn(&K, Option<S>, V, &mut Emitter<'_, U>) -> Option<S> + Send + Sync + 'a,
    ) -> Stream<Boxed<'a, U>, Unkeyed, E>
    where
        C: 'a,
        D: IsKeyed<C::Item, Key = K, Value = V>,
    {
        let expiry = Expiry {
            f,
            domain: self.domain,
            time_to_live: self.time_to_live,
            types: PhantomData,
        };
        Boxed::stream(WithTimers(expiry).after(self.stream.map(D::into_pair).chain))
    }

    fn running<'a, K: Key + Clone, V: Record, S: Record + Clone>(
        self,
        f: impl Fn(Option<S>, V) -> S + Send + Sync + 'a,
    ) -> Stream<Boxed<'a, (K, S)>, Keyed, E>
    where
        C: 'a,
        D: IsKeyed<C::Item, Key = K, Value = V>,
    {
        let results = self.process_by_key(move |key: &K, state, value, out| {
            let state = f(state, value);
            out.emit((key.clone(), state.clone()));
            Some(state)
        });
        Stream::new(results.chain)
    }
}

struct Expiry<F, S, U> {
    f: F,
    domain: TimeDomain,
    time_to_live: i64,
    types: PhantomData<fn(S) -> U>,
}

impl<F, S, U> Expiry<F, S, U> {
    /// The last time at which a state lives whose latest record had this time.
    fn last_time(&self, latest: i64) -> i64 {
        latest.saturating_add(self.time_to_live - 1)
    }
}

impl<K, V, S: Record, U, F> TimerFunction<K, V> for Expiry<F, S, U>
where
    F: Fn(&K, Option<S>, V, &mut Emitter<'_, U>) -> Option<S> + Send + Sync,
{
    /// With the time of the key's latest record.
    type State = Option<(i64, S)>;
    type Out = U;

    const ROLE: &str = "expiry";
    const WAKES_AT_END: bool = false;

    fn domain(&self) -> TimeDomain {
        self.domain
    }

    fn on_record(
        &self,
        key: &K,
        state: &mut Self::State,
        value: V,
        context: &mut Context<'_>,
        out: &mut impl Emit<U>,
    ) -> Result<(), Stop> {
        let time = context.time(self.domain);
        let live = (state.take()).filter(|(latest, _)| time <= self.last_time(*latest));
        let (latest, old) =
            live.map_or((time, None), |(latest, old)| (latest.max(time), Some(old)));
        let call = |out: &mut Emitter<'_, U>| Ok((self.f)(key, old, value, out));
        if let Some(new) = Emitter::scope(context.cancellation(), out, call)? {
            *state = Some((latest, new));
            context.wake_at(self.domain, self.last_time(latest));
        }
        Ok(())
    }

    fn on_wake(
        &self,
        _: &K,
        state: &mut Self::State,
        (domain, _): (TimeDomain, i64),
        context: &mut Context<'_>,
        _: &mut impl Emit<U>,
    ) -> Result<(), Stop> {
        state.take_if(|(latest, _)| self.last_time(*latest) <= context.watermark(domain));
        if let Some((latest, _)) = state {
            context.wake_at(domain, self.last_time(*latest));
        }
        Ok(())
    }

    fn is_empty(state: &Self::State) -> bool {
        state.is_none()
    }
}
