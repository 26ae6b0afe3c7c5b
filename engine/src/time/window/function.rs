//! The windows of one key: how records enter them, and when they fire and expire.

use std::borrow::Cow;

use super::kinds::{Shape, Window};
use crate::base::{Emit, Record, Stop};
use crate::state::{OutputOrder, TimeMap};
use crate::time::domain::Domain;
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
    /// The whole slides in an aligned window, and the rest of it. Dividing for each record is slow.
    pub(super) slides: (usize, i64),
    pub(super) lateness: i64,
    pub(super) domain: Domain,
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

    /// Adds a value to the window that ends with `last`, which has not expired.
    #[inline(always)]
    fn add<K: Clone, V: Clone>(
        &self,
        (key, value): (&K, Cow<'_, V>),
        (last, window): (i64, &mut (i64, A::State)),
        context: &mut Context<'_>,
        out: &mut impl Emit<Out<K, V, A>>,
    ) -> Result<(), Stop>
    where
        A: Aggregate<V>,
    {
        self.aggregate.add(&mut window.1, value);
        if last > context.watermark(self.domain) {
            context.wake_at(self.domain, last);
            return Ok(());
        }
        self.fire_again(key, (last, window), context, out)
    }

    #[cold]
    fn fire_again<K: Clone, V: Clone>(
        &self,
        key: &K,
        (last, window): (i64, &(i64, A::State)),
        context: &mut Context<'_>,
        out: &mut impl Emit<Out<K, V, A>>,
    ) -> Result<(), Stop>
    where
        A: Aggregate<V>,
    {
        context.wake_at(self.domain, self.expiry(last));
        self.fire(key, (last, window.clone()), context, out)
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

    fn domain(&self) -> Domain {
        self.domain
    }

    fn settings(&self) -> String {
        match self.shape {
            Shape::Aligned {
                size,
                slide,
                offset,
            } => format!(" of {size} ms every {slide} ms from {offset}"),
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
            Shape::Aligned {
                size,
                slide,
                offset,
            } => {
                let (slides, remainder) = self.slides;
                // How far the record is into the latest of its windows.
                let mut depth = time.rem_euclid(slide) - offset;
                depth += if depth < 0 { slide } else { 0 };
                // Windows that reach beyond all time are given its end.
                let latest = time.saturating_add(size - 1 - depth);
                let mut count = slides + usize::from(depth < remainder);
                while count > 0 && self.expiry(latest - slide * (count as i64 - 1)) <= watermark {
                    count -= 1;
                }
                if count > 0 {
                    let new = |last: i64| (last.saturating_sub(size - 1), A::State::default());
                    let mut value = Some(value);
                    return open.try_for_each_down(
                        (latest, slide, count),
                        new,
                        |last, window, left| {
                            let value = match left {
                                0 => value.take().map(Cow::Owned),
                                _ => value.as_ref().map(Cow::Borrowed),
                            };
                            value.map_or(Ok(()), |value| {
                                self.add((key, value), (last, window), context, out)
                            })
                        },
                    );
                }
            }
            Shape::Sessions { gap } => {
                // As a rule, the record only extends the latest session.
                if let Some((last, window)) = open.last_of_few()
                    && (window.0..=last.saturating_add(1)).contains(&time)
                {
                    *last = time.saturating_add(gap - 1).max(*last);
                    return self.add((key, Cow::Owned(value)), (*last, window), context, out);
                }
                let (start, last, merged) =
                    self.merge_sessions(open, (time, time.saturating_add(gap - 1)));
                if merged.is_some() || self.expiry(last) > watermark {
                    let window =
                        open.get_or_insert_with(last, || (start, merged.unwrap_or_default()));
                    return self.add((key, Cow::Owned(value)), (last, window), context, out);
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
        (domain, due): (Domain, i64),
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
