//! A function of the user's with state and timers for each key.

use std::marker::PhantomData;

use super::TimeOf;
use super::domain::TimeDomain;
use super::timer_function::{Context, TimerFunction};
use super::timer_step::WithTimers;
use crate::base::{Emit, Key, Record, Stop, opaque_debug};
use crate::state::TimeMap;
use crate::stream::{Boxed, Chain, Distribution, Emitter, Extent, IsKeyed, Step, Stream, Unkeyed};

/// At the end of the input every timer is due, so one that always sets the next would never stop.
const MAX_SUCCESSORS_AFTER_END: u64 = 1000;

impl<C: Chain, D: Distribution, E: Extent> Stream<C, D, E> {
    /// Like [`process_by_key`](Self::process_by_key), with timers in [`EventTime`](super::EventTime) or
    /// [`ProcessingTime`](super::ProcessingTime).
    ///
    /// It calls `on_record(key, state, value, timers, out)` for each record, late or not, and
    /// `on_timer(key, state, timer, timers, out)` for each timer that is due, earliest first. Both
    /// return the key's new state. When the input ends, all timers fire.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// use jobgraph::prelude::*;
    ///
    /// let job = job_graph! {
    ///     vertex beats = from_iter([('a', 1_000), ('a', 4_000)]).event_time(|beat| beat.1, Duration::ZERO);
    ///     vertex silent = beats
    ///         .process_with_timers(
    ///             EventTime,
    ///             |_, deadline, _, timers, _| {
    ///                 deadline.into_iter().for_each(|old| timers.delete(old));
    ///                 let deadline = timers.time() + 5_000;
    ///                 timers.set(deadline);
    ///                 Some(deadline)
    ///             },
    ///             |sensor, _, timer, _, out| {
    ///                 out.emit((*sensor, timer.time));
    ///                 None
    ///             },
    ///         )
    ///         .collect();
    ///     beats -[hash]-> silent;
    /// };
    /// assert_eq!(job.run()?.silent, [('a', 9_000)]);
    /// # Ok::<(), jobgraph::Error>(())
    /// ```
    pub fn process_with_timers<'a, T, K: Key + Clone, V: Record, S: Record, U: 'a>(
        self,
        _time: T,
        on_record: impl Fn(&K, Option<S>, V, &mut Timers<'_>, &mut Emitter<'_, U>) -> Option<S>
        + Send
        + Sync
        + 'a,
        on_timer: impl Fn(&K, Option<S>, Timer, &mut Timers<'_>, &mut Emitter<'_, U>) -> Option<S>
        + Send
        + Sync
        + 'a,
    ) -> Stream<Boxed<'a, U>, Unkeyed, E>
    where
        C: 'a,
        D: IsKeyed<C::Item, Key = K, Value = V>,
        T: TimeOf<E>,
    {
        let process = Process {
            on_record,
            on_timer,
            domain: T::DOMAIN,
            types: PhantomData,
        };
        Boxed::stream(WithTimers(process).after(self.map(D::into_pair).chain))
    }
}

/// A timer that is due.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timer {
    /// The time that it was set for.
    pub time: i64,
    /// Which kind of time that is.
    pub domain: TimeDomain,
}

/// The timers of one key. They are a set of times: one that is set twice fires once.
pub struct Timers<'t> {
    set: &'t mut TimerSet,
    context: &'t Context<'t>,
    domain: TimeDomain,
    firing: Option<Timer>,
}

/// The times of each domain. After the end, also how many more may be set in what could be an endless loop.
type TimerSet = ([TimeMap<()>; 2], Option<u64>);

opaque_debug!(Timers<'_>);

impl Timers<'_> {
    /// The time of the record or the timer that is being handled.
    pub fn time(&self) -> i64 {
        let is_own = |timer: &Timer| timer.domain == self.domain;
        (self.firing.filter(is_own))
            .map_or_else(|| self.context.time(self.domain), |timer| timer.time)
    }

    /// How far time has come: the watermark, which starts at `i64::MIN`, or the clock.
    pub fn now(&self) -> i64 {
        match self.domain {
            TimeDomain::Event => self.context.watermark(TimeDomain::Event),
            TimeDomain::Processing => self.context.time(TimeDomain::Processing),
        }
    }

    /// Whether the input has ended, so that timers fire whatever their time. In a batch job, all fire then.
    pub fn is_end(&self) -> bool {
        self.context.is_end
    }

    /// Sets a timer that fires once [`now`](Self::now) has reached `time`.
    ///
    /// After the [end](Self::is_end), one in processing time is ignored. In event time, each timer may
    /// then lead to 1,000 more beyond the latest record; more fail the job, which would never end.
    pub fn set(&mut self, time: i64) {
        let (times, allowance) = &mut *self.set;
        if self.context.is_end {
            if self.domain == TimeDomain::Processing {
                return;
            }
            let is_earlier = self
                .firing
                .is_some_and(|timer| timer.domain == TimeDomain::Event && time <= timer.time);
            if is_earlier || time > self.context.present_event_time() {
                let pending = || times.iter().map(TimeMap::len).sum::<usize>() as u64 + 1;
                let left =
                    allowance.get_or_insert_with(|| pending() * MAX_SUCCESSORS_AFTER_END + 1);
                *left = left.saturating_sub(1);
            }
        }
        times[self.domain as usize].get_or_insert_with(time, || ());
    }

    /// Deletes the timer of this time, if there is one.
    pub fn delete(&mut self, time: i64) {
        self.set.0[self.domain as usize].remove(time);
    }

    /// The key's timers in processing time, for a function in event time that needs both.
    pub fn in_processing_time(&mut self) -> Timers<'_> {
        Timers {
            set: self.set,
            domain: TimeDomain::Processing,
            ..*self
        }
    }
}

struct Process<R, T, S, U> {
    on_record: R,
    on_timer: T,
    domain: TimeDomain,
    types: PhantomData<fn(S) -> U>,
}

/// The watermark at which a timer is due. That of processing time is a millisecond behind the clock.
fn wake_time(domain: TimeDomain, timer: i64) -> i64 {
    timer.saturating_sub(i64::from(domain == TimeDomain::Processing))
}

impl<R, T, S, U> Process<R, T, S, U> {
    fn call(
        &self,
        (state, set): &mut (Option<S>, TimerSet),
        firing: Option<Timer>,
        context: &mut Context<'_>,
        out: &mut impl Emit<U>,
        f: impl FnOnce(Option<S>, &mut Timers<'_>, &mut Emitter<'_, U>) -> Option<S>,
    ) -> Result<(), Stop> {
        let mut timers = Timers {
            set,
            context,
            domain: self.domain,
            firing,
        };
        *state = Emitter::scope(context.cancellation(), out, |out| {
            Ok(f(state.take(), &mut timers, out))
        })?;
        if set.1 == Some(0) {
            return Err(Stop::user(format!(
                "a timer has led to more than {MAX_SUCCESSORS_AFTER_END} others since the input ended; \
                 set the next only while its key has work left, or while `timers.is_end()` is false"
            )));
        }
        Ok(())
    }
}

fn wake_for_first((times, _): &TimerSet, context: &mut Context<'_>) {
    for domain in super::domain::DOMAINS {
        if let Some(first) = times[domain as usize].first_time() {
            context.wake_at(domain, wake_time(domain, first));
        }
    }
}

impl<K, V, S: Record, U, R, T> TimerFunction<K, V> for Process<R, T, S, U>
where
    R: Fn(&K, Option<S>, V, &mut Timers<'_>, &mut Emitter<'_, U>) -> Option<S> + Send + Sync,
    T: Fn(&K, Option<S>, Timer, &mut Timers<'_>, &mut Emitter<'_, U>) -> Option<S> + Send + Sync,
{
    type State = (Option<S>, TimerSet);
    type Out = U;

    const ROLE: &str = "function with timers";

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
        self.call(state, None, context, out, |state, timers, out| {
            (self.on_record)(key, state, value, timers, out)
        })?;
        wake_for_first(&state.1, context);
        Ok(())
    }

    fn on_wake(
        &self,
        key: &K,
        state: &mut Self::State,
        (domain, due): (TimeDomain, i64),
        context: &mut Context<'_>,
        out: &mut impl Emit<U>,
    ) -> Result<(), Stop> {
        while let Some((time, ())) =
            state.1.0[domain as usize].pop_if(|time| wake_time(domain, time) <= due)
        {
            context.cancellation().check()?;
            context.set_output_time(domain, time);
            let timer = Timer { time, domain };
            self.call(state, Some(timer), context, out, |state, timers, out| {
                (self.on_timer)(key, state, timer, timers, out)
            })?;
        }
        wake_for_first(&state.1, context);
        Ok(())
    }

    fn is_empty((state, (times, _)): &Self::State) -> bool {
        state.is_none() && times.iter().all(TimeMap::is_empty)
    }
}
