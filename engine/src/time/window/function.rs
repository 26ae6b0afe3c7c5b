//! The windows of one key: how records enter them, and when they fire and expire.

use std::borrow::Cow;

use super::kinds::{Grid, Shape, Window};
use crate::base::{Emit, Record, Stop};
use crate::state::{OutputOrder, TimeMap};
use crate::time::domain::TimeDomain;
use crate::time::timer_function::{Context, TimerFunction};

/// What a window makes of its records.
pub(super) trait Aggregate<V: Clone>: Send + Sync {
    type State: Record + Clone + Default;
    type Result;

    /// The value is borrowed if other windows need it too.
    fn add(&self, state: &mut Self::State, value: Cow<'_, V>);

    /// Joins two sessions.
    fn merge(&self, earlier: Self::State, later: Self::State) -> Self::State;

    fn results(&self, state: Self::State, out: impl Emit<Self::Result>) -> Result<(), Stop>;
}

pub(super) struct WindowFunction<A> {
    pub(super) aggregate: A,
    pub(super) shape: Shape,
    pub(super) lateness: i64,
    pub(super) domain: TimeDomain,
    pub(super) refusal: Option<String>,
}

/// The start and the state of each window, by its last time. A window is due at that time, so those
/// up to the watermark are the ones that have fired.
type Open<S> = TimeMap<(i64, S)>;

type Out<K, V, A> = Result<(K, (Window, <A as Aggregate<V>>::Result)), (K, V)>;

impl<A> WindowFunction<A> {
    fn expiry(&self, last: i64) -> i64 {
        last.saturating_add(self.lateness)
    }

    fn fire<K: Clone, V: Clone>(
        &self,
        key: &K,
        (last, (start, state)): (i64, (i64, A::State)),
        context: &Context<'_>,
        out: &mut impl Emit<Out<K, V, A>>,
    ) -> Result<(), Stop>
    where
        A: Aggregate<V>,
    {
        let window = Window::from(start..last.saturating_add(1));
        context.set_output_time(self.domain, last);
        (self.aggregate).results(state, |result| {
            context.cancellation().check()?;
            out(Ok((key.clone(), (window, result))))
        })
    }

    /// The window that ends with `last` has had a record. If it is due already, it fires now.
    fn fire_or_wait<K: Clone, V: Clone>(
        &self,
        key: &K,
        open: &mut Open<A::State>,
        last: i64,
        context: &mut Context<'_>,
        out: &mut impl Emit<Out<K, V, A>>,
    ) -> Result<(), Stop>
    where
        A: Aggregate<V>,
    {
        if last > context.watermark(self.domain) {
            context.wake_at(self.domain, last);
            return Ok(());
        }
        context.wake_at(self.domain, self.expiry(last));
        let window = open.get_mut(last).cloned();
        window.map_or(Ok(()), |window| {
            self.fire(key, (last, window), context, out)
        })
    }

    /// Takes out the sessions that overlap or touch `start..=last`, and returns them as one.
    fn merge_sessions<V: Clone>(
        &self,
        open: &mut Open<A::State>,
        (mut start, mut last): (i64, i64),
    ) -> (i64, i64, Option<A::State>)
    where
        A: Aggregate<V>,
    {
        let (from, end, mut merged) = (start.saturating_sub(1), last.saturating_add(1), None);
        while let Some((other_last, _)) = open.first_from(from).filter(|(_, other)| other.0 <= end)
            && let Some((other_start, state)) = open.remove(other_last)
        {
            (start, last) = (start.min(other_start), last.max(other_last));
            merged = Some(match merged {
                Some(earlier) => self.aggregate.merge(earlier, state),
                None => state,
            });
        }
        (start, last, merged)
    }
}

impl<K: Clone, V: Clone, A: Aggregate<V>> TimerFunction<K, V> for WindowFunction<A> {
    type State = Open<A::State>;
    type Out = Out<K, V, A>;

    const ROLE: &str = "window";
    const ORDER: OutputOrder = OutputOrder::ByKey;

    fn domain(&self) -> TimeDomain {
        self.domain
    }

    fn settings(&self) -> String {
        match self.shape {
            Shape::Aligned(Grid {
                size,
                slide,
                offset,
                ..
            }) => format!(" of {size} ms every {slide} ms from {offset}"),
            Shape::Sessions { .. } => " of sessions".to_owned(),
        }
    }

    fn refusal(&self) -> Option<String> {
        self.refusal.clone()
    }

    #[inline]
    fn on_record(
        &self,
        key: &K,
        open: &mut Self::State,
        value: V,
        context: &mut Context<'_>,
        out: &mut impl Emit<Self::Out>,
    ) -> Result<(), Stop> {
        let (time, watermark) = (context.time(self.domain), context.watermark(self.domain));
        match self.shape {
            Shape::Aligned(grid) => {
                let (latest, mut count) = grid.windows_of(time);
                let earliest = |count: usize| latest - grid.slide * (count as i64 - 1);
                while count > 0 && self.expiry(earliest(count)) <= watermark {
                    count -= 1;
                }
                if count > 0 {
                    let (windows, mut value) = ((latest, grid.slide, count), Some(value));
                    let new = |last: i64| (last.saturating_sub(grid.size - 1), A::State::default());
                    open.for_each_down(windows, new, |(_, state), is_earliest| {
                        let value = match is_earliest {
                            true => value.take().map(Cow::Owned),
                            false => value.as_ref().map(Cow::Borrowed),
                        };
                        value
                            .into_iter()
                            .for_each(|value| self.aggregate.add(state, value));
                    });
                    if earliest(count) > watermark {
                        context.wake_at(self.domain, earliest(count));
                        return Ok(());
                    }
                    let mut lasts = (1..=count).map(earliest);
                    return lasts
                        .try_for_each(|last| self.fire_or_wait(key, open, last, context, out));
                }
            }
            Shape::Sessions { gap } => {
                let own_last = time.saturating_add(gap - 1);
                // As a rule, the record only extends the latest session.
                if let Some((last, (start, state))) = open.last_of_few()
                    && (*start..=last.saturating_add(1)).contains(&time)
                    && *last > watermark
                {
                    *last = own_last.max(*last);
                    self.aggregate.add(state, Cow::Owned(value));
                    return Ok(());
                }
                let (start, last, merged) = self.merge_sessions(open, (time, own_last));
                if merged.is_some() || self.expiry(last) > watermark {
                    let mut state = merged.unwrap_or_default();
                    self.aggregate.add(&mut state, Cow::Owned(value));
                    open.get_or_insert_with(last, || (start, state));
                    return self.fire_or_wait(key, open, last, context, out);
                }
            }
        }
        // Otherwise it falls between two sliding windows.
        if self.expiry(time) <= watermark {
            context.count_late();
            out(Err((key.clone(), value)))?;
        }
        Ok(())
    }

    #[inline]
    fn on_wake(
        &self,
        key: &K,
        open: &mut Self::State,
        (domain, due): (TimeDomain, i64),
        context: &mut Context<'_>,
        out: &mut impl Emit<Self::Out>,
    ) -> Result<(), Stop> {
        // A window that is due and that expires with the same watermark need not be copied.
        let window = match self.expiry(due) <= context.watermark(domain) {
            true => open.remove(due),
            false => open.get_mut(due).cloned(),
        };
        if let Some(window) = window {
            self.fire(key, (due, window), context, out)?;
        }
        while open.pop_if(|last| self.expiry(last) <= due).is_some() {}
        let next_expiry = open.first_time().map(|last| self.expiry(last));
        let next_due = due
            .checked_add(1)
            .and_then(|later| Some(open.first_from(later)?.0));
        (next_expiry.into_iter().chain(next_due)).for_each(|next| context.wake_at(domain, next));
        Ok(())
    }

    fn is_empty(open: &Self::State) -> bool {
        open.is_empty()
    }
}
