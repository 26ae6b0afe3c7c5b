//! Gives records their time, and a stream its watermarks.

use std::cell::Cell;
use std::time::{Duration, SystemTime};

use crate::base::{Emit, Flush, Stop, Watermark, millis, millis_since_epoch};
use crate::state::Snapshot;
use crate::stream::source::SplitWatermark;
use crate::stream::{Chain, Description, Extent, OpenChain, Stream, Timeless};
use crate::task::{Polled, Task, TaskTime, WatermarkStrategy};

/// A point in time: a [`SystemTime`], or milliseconds since 1970 as an integer.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a point in time",
    label = "the function returns `{Self}`",
    note = "return milliseconds since 1970 as an `i64` or a `u64`, or a `SystemTime`"
)]
pub trait Timestamp {
    /// The milliseconds since 1970, rounded down.
    fn into_millis(self) -> i64;
}

impl Timestamp for SystemTime {
    fn into_millis(self) -> i64 {
        millis_since_epoch(self)
    }
}

macro_rules! integer_timestamps {
    ($($integer:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Timestamp for $integer {
            #[inline]
            #[allow(clippy::unnecessary_fallible_conversions, clippy::useless_conversion)]
            fn into_millis(self) -> i64 {
                self.try_into().unwrap_or(if self > 0 { i64::MAX } else { i64::MIN })
            }
        }
    )*};
}
// `i32` is the type of a literal. A `u32` would nearly always hold seconds.
integer_timestamps!(i32, i64, u64, i128, u128);

impl<C: Chain, D, E: Extent> Stream<C, D, E> {
    /// Gives each record the event time `time(&record)`. Whatever is made of a record keeps its time.
    ///
    /// A record is on time if it is at most `max_disorder` behind the latest one before it in its
    /// split. Call this in the vertex that reads the source: after an edge, a subtask no longer knows
    /// the splits. It then takes an endless input as one split, and gives one that ends no watermarks.
    pub fn event_time<T: Timestamp, F: Fn(&C::Item) -> T + Send + Sync>(
        self,
        time: F,
        max_disorder: Duration,
    ) -> Stream<WithEventTime<C, F, T>, D, E::Timed> {
        let mut before = Description::default();
        self.chain.describe(&mut before);
        // Only then does each record arrive here while its split is being read.
        let is_per_split = before.inputs.is_empty()
            && !before.has_event_time
            && before.timeless == Some(Timeless::FromTheStart);
        let scope = match (is_per_split, E::IS_BOUNDED) {
            (true, _) => Scope::EachSplit,
            (false, false) => Scope::WholeInput,
            (false, true) => Scope::Nothing,
        };
        let strategy = WatermarkStrategy {
            max_disorder: millis(max_disorder),
            idle_timeout: None,
        };
        Stream::new(WithEventTime {
            upstream: self.chain,
            time,
            into_millis: T::into_millis,
            strategy,
            scope,
        })
    }
}

impl<C, F, T, D, E> Stream<WithEventTime<C, F, T>, D, E> {
    /// Lets time go on without a split that has given no record for this long. If the split wakes
    /// behind the watermark, its records are late until it has caught up.
    pub fn idle_timeout(mut self, timeout: Duration) -> Self {
        self.chain.strategy.idle_timeout = Some(millis(timeout));
        self
    }
}

/// A chain that ends in [`event_time`](Stream::event_time).
pub struct WithEventTime<C, F, T> {
    upstream: C,
    time: F,
    /// Stands in for the bound `T: Timestamp`, so that a type that lacks it gives one error.
    into_millis: fn(T) -> i64,
    strategy: WatermarkStrategy,
    scope: Scope,
}

/// What gets a watermark.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    /// The sources keep them.
    EachSplit,
    WholeInput,
    /// A blocking edge or a `reduce` may give records in any order, and their end will come.
    Nothing,
}

impl<C: Chain, F: Fn(&C::Item) -> T + Send + Sync, T> Chain for WithEventTime<C, F, T> {
    type Item = C::Item;

    fn open<'t>(&'t self, task: &'t Task) -> Result<impl OpenChain<Item = C::Item> + 't, Stop> {
        let has_watermark = |scope| task.env.mode.advances_time && self.scope == scope;
        task.start.borrow_mut().watermark_strategy =
            has_watermark(Scope::EachSplit).then_some(self.strategy);
        let upstream = self.upstream.open(task)?;
        task.start.borrow_mut().watermark_strategy = None;
        let whole = SplitWatermark::new(self.strategy, &task.time, i64::MIN);
        Ok(OpenEventTime {
            upstream,
            time_of: |record: &C::Item| (self.into_millis)((self.time)(record)),
            time: &task.time,
            whole: has_watermark(Scope::WholeInput).then_some((whole, None.into())),
            passes_watermarks: self.scope == Scope::EachSplit,
        })
    }

    fn describe<'c>(&'c self, description: &mut Description<'c>) {
        let earlier_sources = description.sources.len();
        self.upstream.describe(description);
        for source in &mut description.sources[earlier_sources..] {
            source.has_watermarks |= self.scope == Scope::EachSplit;
        }
        (description.has_event_time, description.timeless) = (true, None);
    }
}

struct OpenEventTime<'t, R, F> {
    upstream: R,
    time_of: F,
    time: &'t TaskTime,
    /// If the input counts as one split: its watermark, and the greatest time since the last flush.
    whole: Option<(SplitWatermark<'t>, Cell<Option<i64>>)>,
    passes_watermarks: bool,
}

impl<R: OpenChain, F: Fn(&R::Item) -> i64> OpenEventTime<'_, R, F> {
    #[inline]
    fn upstream_into(&mut self, out: &mut impl Emit<R::Item>) -> (&mut R, impl Emit<R::Item>) {
        let (time_of, record_time) = (&self.time_of, &self.time.record);
        let latest = (self.whole.as_ref()).map_or(&self.time.latest_read, |(_, latest)| latest);
        let assign = move |record| {
            let time = time_of(&record);
            let upstream_time = record_time.replace(time);
            latest.set(latest.get().max(Some(time)));
            out(record)?;
            record_time.set(upstream_time);
            Ok(())
        };
        (&mut self.upstream, assign)
    }
}

impl<R: OpenChain, F: Fn(&R::Item) -> i64> OpenChain for OpenEventTime<'_, R, F> {
    type Item = R::Item;

    #[inline]
    fn poll(&mut self, out: &mut impl Emit<R::Item>) -> Result<Polled, Stop> {
        let polled = {
            let (upstream, mut assign) = self.upstream_into(out);
            upstream.poll(&mut assign)?
        };
        if let Some((whole, latest)) = &mut self.whole {
            whole.after_read(latest.take());
            if polled.is_done() {
                whole.finish();
            }
        }
        Ok(polled)
    }

    fn flush(&mut self, flush: Flush, out: &mut impl Emit<R::Item>) -> Result<Watermark, Stop> {
        let mut input = {
            let (upstream, mut assign) = self.upstream_into(out);
            upstream.flush(flush, &mut assign)?
        };
        let Some((whole, latest)) = &mut self.whole else {
            if !self.passes_watermarks {
                input.time = i64::MIN;
            }
            return Ok(input);
        };
        whole.add(latest.take());
        let watermark = whole.watermark();
        Ok(match input.holder {
            Some(holder) => watermark.held_by(holder),
            None => watermark,
        })
    }

    fn snapshot(&mut self, snapshot: &mut Snapshot) -> Result<(), Stop> {
        self.upstream.snapshot(snapshot)
    }
}
