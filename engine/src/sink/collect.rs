//! Sinks that hand records to the program: `collect` and `for_each`.

use std::convert::Infallible;

use crate::base::{BoxError, Held, Meter, Record, Stop, footprint};
use crate::exchange::Batch;
use crate::state::{ListSnapshots, Snapshot, StateKind};
use crate::stream::sink::Ending;
use crate::stream::{Chain, Description, Destination, Fused, Lend, Lent, OpenDestination, Stream};
use crate::task::Task;

impl<C: Chain, D, E> Stream<C, D, E> {
    /// Returns the records from `run`, in subtask order, each once.
    ///
    /// They stay in memory, outside the budget, and are part of every checkpoint.
    pub fn collect<'a>(self) -> Ending<'a, Vec<C::Item>>
    where
        C: Chain<Item: Record> + 'a,
    {
        Ending {
            body: Box::new(Fused(self.chain, Collect)),
            output: concatenate,
        }
    }

    /// Calls `f` for each record, at least once: after a restart, it sees records again.
    pub fn for_each<'a>(self, f: impl Fn(C::Item) + Send + Sync + 'a) -> Ending<'a, ()>
    where
        C: 'a,
    {
        self.try_for_each(move |record| {
            f(record);
            Ok::<_, Infallible>(())
        })
    }

    /// Like [`for_each`](Self::for_each), but an error fails the attempt.
    pub fn try_for_each<'a, X: Into<BoxError>>(
        self,
        f: impl Fn(C::Item) -> Result<(), X> + Send + Sync + 'a,
    ) -> Ending<'a, ()>
    where
        C: 'a,
    {
        let for_each = ForEach(move |record| f(record).map_err(Stop::user));
        Ending {
            body: Box::new(Fused(self.chain, for_each)),
            output: |_| Ok(()),
        }
    }
}

impl<L: Lend, E> Lent<L, E> {
    /// Returns owned copies of the records from `run`; see [`Stream::collect`].
    pub fn collect<'a>(self) -> Ending<'a, Vec<<L::Item as ToOwned>::Owned>>
    where
        L: Lend<Item: ToOwned<Owned: Record>> + 'a,
        E: 'a,
    {
        self.owned().collect()
    }

    /// Calls `f` for each record, at least once; see [`Stream::for_each`].
    pub fn for_each<'a>(self, f: impl Fn(&L::Item) + Send + Sync + 'a) -> Ending<'a, ()>
    where
        L: 'a,
        E: 'a,
    {
        self.map(f).for_each(drop)
    }

    /// Like [`for_each`](Self::for_each), but an error fails the attempt.
    pub fn try_for_each<'a, X: Into<BoxError> + 'a>(
        self,
        f: impl Fn(&L::Item) -> Result<(), X> + Send + Sync + 'a,
    ) -> Ending<'a, ()>
    where
        L: 'a,
        E: 'a,
    {
        self.try_map(f).for_each(drop)
    }
}

fn concatenate<T: Record>(batches: Vec<Batch>) -> Result<Vec<T>, Stop> {
    let mut parts = batches.into_iter().map(Batch::into_records);
    let mut all = parts.next().transpose()?.unwrap_or_default();
    for part in parts {
        all.append(&mut part?);
    }
    Ok(all)
}

struct Collect;

impl<T: Record> Destination<T> for Collect {
    fn open<'t>(&'t self, task: &'t Task) -> Result<impl OpenDestination<T> + 't, Stop> {
        let restored = task.take_section().map(|section| section.list());
        Ok(OpenCollect {
            meter: &task.env.meter,
            snapshots: ListSnapshots::new(&task.env),
            records: restored.transpose()?.unwrap_or_default().into(),
        })
    }

    fn describe(&self, description: &mut Description<'_>) {
        description.sections.push(|| StateKind::of::<T>("collect"));
        description.collects = true;
    }
}

struct OpenCollect<'t, T> {
    meter: &'t Meter,
    snapshots: ListSnapshots<'t>,
    records: Held<Vec<T>>,
}

impl<T: Record> OpenDestination<T> for OpenCollect<'_, T> {
    #[inline]
    fn write(&mut self, record: T) -> Result<(), Stop> {
        self.meter.count_out(1, footprint(&record));
        self.records.push(record);
        Ok(())
    }

    fn snapshot(&mut self, snapshot: &mut Snapshot) -> Result<(), Stop> {
        snapshot.sections.push(self.snapshots.take(&self.records)?);
        Ok(())
    }

    fn take_collected(&mut self) -> Option<Batch> {
        Some(Batch::of(std::mem::take(&mut *self.records)))
    }
}

struct ForEach<F>(F);

impl<T, F: Fn(T) -> Result<(), Stop> + Send + Sync> Destination<T> for ForEach<F> {
    fn open<'t>(&'t self, task: &'t Task) -> Result<impl OpenDestination<T> + 't, Stop> {
        Ok(OpenForEach {
            meter: &task.env.meter,
            f: &self.0,
        })
    }
}

struct OpenForEach<'t, F> {
    meter: &'t Meter,
    f: &'t F,
}

impl<T, F: Fn(T) -> Result<(), Stop>> OpenDestination<T> for OpenForEach<'_, F> {
    #[inline]
    fn write(&mut self, record: T) -> Result<(), Stop> {
        self.meter.count_out(1, 0);
        (self.f)(record)
    }
}
