//! A stable sort: in memory while that lasts, then sorted runs on disk and a merge.

use std::cmp::Ordering;

use crate::base::{Emit, Record, Stop, footprint, subpartition_of};
use crate::memory::{Environment, Run, RunWriter, Share, merge_runs};
use crate::state::{Snapshot, StateKind};
use crate::stream::{Boxed, Chain, Description, Distribution, Ends, OpenStep, Step, Stream};
use crate::task::Task;

/// These sort the records of one subtask, stably, and spill beyond the memory budget. For one order
/// over all subtasks, send each a range of the records with a `custom` edge.
impl<C: Chain, D: Distribution, E> Stream<C, D, E> {
    /// Emits the records in ascending order when the input ends.
    pub fn sort<'a>(self) -> Stream<Boxed<'a, C::Item>, D, E>
    where
        C: Chain<Item: Record + Ord> + 'a,
        E: Ends,
    {
        self.sort_by(Ord::cmp)
    }

    /// Like [`sort`](Self::sort), by a key. It is computed for each comparison, so keep it cheap.
    pub fn sort_by_key<'a, K: Ord>(
        self,
        key: impl Fn(&C::Item) -> K + Send + Sync + 'a,
    ) -> Stream<Boxed<'a, C::Item>, D, E>
    where
        C: Chain<Item: Record> + 'a,
        E: Ends,
    {
        self.sort_by(move |a, b| key(a).cmp(&key(b)))
    }

    /// Like [`sort`](Self::sort), by a comparison.
    pub fn sort_by<'a>(
        self,
        compare: impl Fn(&C::Item, &C::Item) -> Ordering + Send + Sync + 'a,
    ) -> Stream<Boxed<'a, C::Item>, D, E>
    where
        C: Chain<Item: Record> + 'a,
        E: Ends,
    {
        let is_keyed = D::IS_KEYED;
        Boxed::stream(Sort { compare, is_keyed }.after(self.chain))
    }
}

struct Sort<F> {
    compare: F,
    is_keyed: bool,
}

impl<T: Record, F: Fn(&T, &T) -> Ordering + Send + Sync> Step<T> for Sort<F> {
    type Out = T;

    fn open<'t>(&'t self, task: &'t Task) -> Result<impl OpenStep<T, Out = T> + 't, Stop> {
        let records = task.take_section().map(|section| section.own("a sort"));
        Ok(OpenSort {
            env: &task.env,
            compare: &self.compare,
            share: task.env.state_share(),
            records: records.transpose()?.unwrap_or_default(),
            bytes: 0,
            next_check: 0,
            writer: None,
            runs: Vec::new(),
        })
    }

    fn describe(&self, description: &mut Description<'_>) {
        // These records cannot be routed anew, so they fit only a build that routes keys alike.
        description.sections.push(match self.is_keyed {
            true => || {
                let routing = subpartition_of(&("key", 1_u64), 1 << 30);
                StateKind::of::<T>(&format!("sort by hash {routing}"))
            },
            false => || StateKind::of::<T>("sort"),
        });
    }
}

struct OpenSort<'t, T, F> {
    env: &'t Environment,
    compare: &'t F,
    /// `None` if the records stay in memory.
    share: Option<Share<'t>>,
    records: Vec<T>,
    bytes: usize,
    next_check: usize,
    writer: Option<RunWriter<'t, T>>,
    runs: Vec<Run<T>>,
}

impl<T: Record, F: Fn(&T, &T) -> Ordering> OpenSort<'_, T, F> {
    #[cold]
    fn spill_if_full(&mut self) -> Result<(), Stop> {
        let memory = self.share.as_ref().map_or(usize::MAX, Share::bytes);
        // A stable sort borrows half as much again.
        if self.bytes + size_of_val(&self.records[..]) / 2 >= memory {
            self.writer
                .get_or_insert_with(|| RunWriter::new(self.env, memory));
            self.write_run()?;
        }
        self.next_check = self.bytes + memory / 64;
        Ok(())
    }

    fn write_run(&mut self) -> Result<(), Stop> {
        self.records.sort_by(self.compare);
        if let Some(writer) = &mut self.writer {
            self.records
                .drain(..)
                .try_for_each(|record| writer.push(&record))?;
            self.runs.push(writer.finish()?);
            self.bytes = 0;
        }
        Ok(())
    }
}

impl<T: Record, F: Fn(&T, &T) -> Ordering> OpenStep<T> for OpenSort<'_, T, F> {
    type Out = T;

    #[inline]
    fn process(&mut self, record: T, _: &mut impl Emit<T>) -> Result<(), Stop> {
        self.bytes += footprint(&record);
        self.records.push(record);
        if self.bytes >= self.next_check {
            self.spill_if_full()
        } else {
            Ok(())
        }
    }

    fn finish(&mut self, out: &mut impl Emit<T>) -> Result<(), Stop> {
        self.write_run()?;
        for record in std::mem::take(&mut self.records) {
            self.env.cancellation.check()?;
            out(record)?;
        }
        let memory = self.share.as_ref().map_or(0, Share::bytes);
        let runs = std::mem::take(&mut self.runs);
        merge_runs(self.env, memory, runs, self.compare, out)?;
        self.share = None;
        Ok(())
    }

    fn snapshot(&mut self, snapshot: &mut Snapshot) -> Result<(), Stop> {
        snapshot.add_section(&self.records)
    }
}
