//! Counters of the user's own.

use std::borrow::Borrow;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::base::{Emit, Stop};
use crate::state::{COUNTER_ROLE, Snapshot, StateKind};
use crate::stream::{
    Amount, Chain, Description, Lend, Lent, OpenStep, Sealed, Step, Stream, Unkeyed,
};
use crate::task::Task;

impl<C: Chain, D, E> Stream<C, D, E> {
    /// Adds `amount(record)` to the counter `name`, and passes the record on.
    ///
    /// Each record counts once, also across restarts, checkpoints and rescaling. The
    /// [report](crate::report::Report::user_counters) and the metrics show the sum. Names must differ
    /// within a vertex. Counters can be added and removed between the runs of a streaming job.
    ///
    /// ```
    /// use jobgraph::prelude::*;
    ///
    /// let job = job_graph! {
    ///     vertex numbers = from_iter(["1", "two", "3"])
    ///         .map(str::parse::<u32>)
    ///         .counter("unreadable", |number| number.is_err())
    ///         .filter_map(Result::ok)
    ///         .collect();
    /// };
    /// let (_, report) = job.run_with_report()?;
    /// assert_eq!(report.user_counters()["unreadable"], 1);
    /// # Ok::<(), jobgraph::Error>(())
    /// ```
    pub fn counter<A: Amount, F: Fn(&C::Item) -> A + Send + Sync>(
        self,
        name: &str,
        amount: F,
    ) -> Stream<impl Chain<Item = C::Item> + use<C, D, E, A, F>, D, E> {
        let name = name.into();
        Stream::new(Counter { name, amount }.after(self.chain))
    }
}

impl<L: Lend, E> Lent<L, E> {
    /// Counts owned copies of the records, and passes them on; see [`Stream::counter`].
    pub fn counter<A: Amount, F: Fn(&L::Item) -> A + Send + Sync>(
        self,
        name: &str,
        amount: F,
    ) -> Stream<impl Chain<Item = <L::Item as ToOwned>::Owned> + use<L, E, A, F>, Unkeyed, E>
    where
        L::Item: ToOwned,
    {
        (self.owned()).counter(name, move |record| amount(record.borrow()))
    }
}

struct Counter<F> {
    name: Arc<str>,
    amount: F,
}

impl<T, A: Amount, F: Fn(&T) -> A + Send + Sync> Step<T> for Counter<F> {
    type Out = T;

    fn open<'t>(&'t self, task: &'t Task) -> Result<impl OpenStep<T, Out = T> + 't, Stop> {
        let restored = task.take_section().map(|section| section.list());
        let parts = restored.transpose()?.unwrap_or_default().into_iter();
        let sum = Arc::new(AtomicU64::new(parts.fold(0, u64::saturating_add)));
        task.env.meter.add_user_counter(&self.name, &sum);
        Ok(OpenCounter {
            amount: &self.amount,
            sum,
        })
    }

    fn describe<'c>(&'c self, description: &mut Description<'c>) {
        let (name, names) = (&*self.name, &mut description.state_names);
        if names.iter().any(|(_, taken)| *taken == name) {
            description.refusal = Some(format!(
                "the counter {name:?} has the name of another counter, or of state"
            ));
        }
        // With a name, it is found again wherever it stands in the vertex.
        names.push((description.sections.len(), name));
        description.counters.push(description.sections.len());
        (description.sections).push(|| StateKind::of::<u64>(COUNTER_ROLE));
    }
}

struct OpenCounter<'t, F> {
    amount: &'t F,
    /// Only this thread changes it.
    sum: Arc<AtomicU64>,
}

impl<T, A: Amount, F: Fn(&T) -> A> OpenStep<T> for OpenCounter<'_, F> {
    type Out = T;

    #[inline]
    fn process(&mut self, record: T, out: &mut impl Emit<T>) -> Result<(), Stop> {
        let amount = (self.amount)(&record).into_count(Sealed);
        (self.sum).store(self.sum.load(Relaxed).saturating_add(amount), Relaxed);
        out(record)
    }

    fn snapshot(&mut self, snapshot: &mut Snapshot) -> Result<(), Stop> {
        snapshot.add_section([&self.sum.load(Relaxed)])
    }
}
