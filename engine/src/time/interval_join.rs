//! Joins the records of two streams whose times are near each other.

use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds, RangeInclusive};
use std::time::Duration;

use super::OnTime;
use super::domain::TimeDomain;
use super::sides::{Side, both};
use super::timer_function::{Context, TimerFunction};
use super::timer_step::WithTimers;
use crate::base::{Emit, Key, Record, Stop, millis};
use crate::state::TimeMap;
use crate::stream::{
    Chain, Distribution, Extent, HasEventTime, IsKeyed, Keyed, SameKey, Step, Stream,
};

/// How much [`earlier`] or [`later`] than a record its partner in an
/// [`interval_join`](Stream::interval_join) is, in whole milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RelativeTime(i64);

/// So long before a record.
pub fn earlier(by: Duration) -> RelativeTime {
    RelativeTime(-millis(by))
}

/// So long after a record.
pub fn later(by: Duration) -> RelativeTime {
    RelativeTime(millis(by))
}

impl<C: Chain, D: Distribution, E: Extent> Stream<C, D, E> {
    /// Emits `(key, (value, other value))` for each two records with equal keys, if the other's event
    /// time is within `interval` of this one's, as in `earlier(a)..=later(b)`. Neither stream need end.
    ///
    /// A pair comes out when its second record arrives, and has the later time of the two. A record is
    /// kept until the watermark has passed its last partner; those of one key must fit in memory. One
    /// that is behind the watermark is late, and its value is a [`Side`].
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// use jobgraph::prelude::*;
    ///
    /// let job = job_graph! {
    ///     vertex orders = from_iter([(7, 1_000)]).event_time(|order| order.1, Duration::ZERO);
    ///     vertex payments = from_iter([(7, 30_000), (7, 90_000)]).event_time(|paid| paid.1, Duration::ZERO);
    ///     vertex prompt = orders.interval_join(payments, later(Duration::ZERO)..=later(Duration::from_secs(60))).collect();
    ///     orders -[hash]-> prompt;
    ///     payments -[hash]-> prompt;
    /// };
    /// assert_eq!(job.run()?.prompt, [(7, (1_000, 30_000))]);
    /// # Ok::<(), jobgraph::Error>(())
    /// ```
    #[expect(
        clippy::type_complexity,
        reason = "an alias would hide the record from readers"
    )]
    pub fn interval_join<'a, K, L, K2, R, C2, D2, E2>(
        self,
        other: Stream<C2, D2, E2>,
        interval: impl RangeBounds<RelativeTime>,
    ) -> Stream<OnTime<'a, (K, (L, R)), (K, Side<L, R>)>, Keyed, E::Union<E2>>
    where
        C: 'a,
        D: IsKeyed<C::Item, Key = K, Value = L>,
        C2: Chain + 'a,
        D2: Distribution + IsKeyed<C2::Item, Key = K2, Value = R>,
        E: HasEventTime,
        E2: HasEventTime,
        K: Key + Clone,
        K2: SameKey<K> + 'a,
        L: Record + Clone,
        R: Record + Clone,
    {
        let inclusive = |bound: Bound<&RelativeTime>, inwards: i64, unbounded| match bound {
            Bound::Included(bound) => bound.0,
            Bound::Excluded(bound) => bound.0.saturating_add(inwards),
            Bound::Unbounded => unbounded,
        };
        let join = IntervalJoin {
            lower: inclusive(interval.start_bound(), 1, i64::MIN),
            upper: inclusive(interval.end_bound(), -1, i64::MAX),
            is_reversed: inclusive(interval.start_bound(), 0, i64::MIN)
                > inclusive(interval.end_bound(), 0, i64::MAX),
            values: PhantomData,
        };
        OnTime::stream(WithTimers(join).after(both(self, other)))
    }
}

struct IntervalJoin<L, R> {
    lower: i64,
    upper: i64,
    is_reversed: bool,
    values: PhantomData<fn(L, R)>,
}

/// The records of one side and key, by their time.
type Waiting<T> = TimeMap<Vec<T>>;

impl<L, R> IntervalJoin<L, R> {
    /// The watermark at which a left record of this time is dropped.
    fn left_expiry(&self, time: i64) -> i64 {
        time.saturating_add(self.upper.max(0))
    }

    fn right_expiry(&self, time: i64) -> i64 {
        time.saturating_sub(self.lower.min(0))
    }
}

/// Calls `emit` with the value and each partner, at the later of their times, and then keeps the value.
fn pair_and_keep<T, P>(
    (time, value): (i64, T),
    own: &mut Waiting<T>,
    (partners, times): (&Waiting<P>, RangeInclusive<i64>),
    context: &Context<'_>,
    mut emit: impl FnMut(&T, &P) -> Result<(), Stop>,
) -> Result<(), Stop> {
    for (other, partners) in partners.range(times) {
        context.set_output_time(TimeDomain::Event, time.max(other));
        partners
            .iter()
            .try_for_each(|partner| emit(&value, partner))?;
    }
    (own.get_or_insert_with(time, || Vec::with_capacity(1))).push(value);
    Ok(())
}

impl<K: Clone, L: Record + Clone, R: Record + Clone> TimerFunction<K, Side<L, R>>
    for IntervalJoin<L, R>
{
    type State = (Waiting<L>, Waiting<R>);
    type Out = Result<(K, (L, R)), (K, Side<L, R>)>;

    const ROLE: &str = "interval join";
    const WAKES_AT_END: bool = false;

    fn domain(&self) -> TimeDomain {
        TimeDomain::Event
    }

    fn refusal(&self) -> Option<String> {
        let reason =
            "the range of `interval_join` starts after its end; write the lower bound first";
        self.is_reversed.then(|| reason.to_owned())
    }

    fn on_record(
        &self,
        key: &K,
        (lefts, rights): &mut Self::State,
        value: Side<L, R>,
        context: &mut Context<'_>,
        out: &mut impl Emit<Self::Out>,
    ) -> Result<(), Stop> {
        let time = context.time(TimeDomain::Event);
        if time < context.watermark(TimeDomain::Event) {
            context.count_late();
            return out(Err((key.clone(), value)));
        }
        let mut emit = |left: &L, right: &R| out(Ok((key.clone(), (left.clone(), right.clone()))));
        match value {
            Side::Left(left) => {
                let times = time.saturating_add(self.lower)..=time.saturating_add(self.upper);
                pair_and_keep((time, left), lefts, (rights, times), context, &mut emit)?;
                context.wake_at(TimeDomain::Event, self.left_expiry(time));
            }
            Side::Right(right) => {
                let times = time.saturating_sub(self.upper)..=time.saturating_sub(self.lower);
                let emit = |right: &R, left: &L| emit(left, right);
                pair_and_keep((time, right), rights, (lefts, times), context, emit)?;
                context.wake_at(TimeDomain::Event, self.right_expiry(time));
            }
        }
        Ok(())
    }

    fn on_wake(
        &self,
        _: &K,
        (lefts, rights): &mut Self::State,
        (domain, _): (TimeDomain, i64),
        context: &mut Context<'_>,
        _: &mut impl Emit<Self::Out>,
    ) -> Result<(), Stop> {
        // Nothing comes out, so the order among keys does not matter, and all that is due can go.
        let watermark = context.watermark(domain);
        while (lefts.pop_if(|time| self.left_expiry(time) <= watermark)).is_some() {}
        while (rights.pop_if(|time| self.right_expiry(time) <= watermark)).is_some() {}
        let left = lefts.first_time().map(|time| self.left_expiry(time));
        let right = rights.first_time().map(|time| self.right_expiry(time));
        (left.into_iter().chain(right)).for_each(|next| context.wake_at(domain, next));
        Ok(())
    }

    fn is_empty((lefts, rights): &Self::State) -> bool {
        lefts.is_empty() && rights.is_empty()
    }
}
