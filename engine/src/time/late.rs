//! What becomes of late records.

use crate::base::{Emit, Flush, Stop, Watermark};
use crate::state::Snapshot;
use crate::stream::{Boxed, Chain, Description, Keyed, OpenChain, Stream, Unkeyed};
use crate::task::{Polled, Task};

/// The results `T` of a window or an interval join. It drops the late records `L`, which the report
/// counts, unless they are [kept](Stream::keep_late_records).
pub struct OnTime<'a, T, L>(Boxed<'a, Result<T, L>>);

impl<'a, T, L> OnTime<'a, T, L> {
    pub(super) fn stream<E>(chain: impl Chain<Item = Result<T, L>> + 'a) -> Stream<Self, Keyed, E> {
        Stream::new(OnTime(Boxed::stream::<Unkeyed, E>(chain).chain))
    }
}

impl<'a, T, L, E> Stream<OnTime<'a, T, L>, Keyed, E> {
    /// Emits each result as `Ok` and each late record as `Err`, for `select` to route.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// use jobgraph::prelude::*;
    ///
    /// let second = Duration::from_secs(1);
    /// let job = job_graph! {
    ///     vertex views = from_iter([('a', 100), ('a', 200)]).event_time(|(_, time)| *time, second);
    ///     vertex counts = views.window(EventTime, tumbling(second)).count().keep_late_records();
    ///     vertex results = counts.collect();
    ///     vertex late = counts.collect();
    ///     views -[hash]-> counts;
    ///     counts -[select(|count| count.ok())]-> results;
    ///     counts -[select(|count| count.err())]-> late;
    /// };
    /// let outputs = job.run()?;
    /// assert_eq!((outputs.results.len(), outputs.late.len()), (1, 0));
    /// # Ok::<(), jobgraph::Error>(())
    /// ```
    pub fn keep_late_records(self) -> Stream<Boxed<'a, Result<T, L>>, Unkeyed, E> {
        Stream::new(self.chain.0)
    }
}

impl<T, L> Chain for OnTime<'_, T, L> {
    type Item = T;

    fn open<'t>(&'t self, task: &'t Task) -> Result<impl OpenChain<Item = T> + 't, Stop> {
        self.0.open(task).map(OpenOnTime)
    }

    fn describe<'c>(&'c self, description: &mut Description<'c>) {
        self.0.describe(description);
    }
}

struct OpenOnTime<R>(R);

impl<T, L, R: OpenChain<Item = Result<T, L>>> OpenChain for OpenOnTime<R> {
    type Item = T;

    fn poll(&mut self, out: &mut impl Emit<T>) -> Result<Polled, Stop> {
        (self.0).poll(&mut |result: Result<T, L>| result.map_or(Ok(()), &mut *out))
    }

    fn flush(&mut self, flush: Flush, out: &mut impl Emit<T>) -> Result<Watermark, Stop> {
        (self.0).flush(flush, &mut |result: Result<T, L>| {
            result.map_or(Ok(()), &mut *out)
        })
    }

    fn snapshot(&mut self, snapshot: &mut Snapshot) -> Result<(), Stop> {
        self.0.snapshot(snapshot)
    }
}
