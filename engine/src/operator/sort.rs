//! A stable sort: in memory while that lasts, then sorted runs on disk and a merge.

use std::cmp::Ordering;
use std::mem::needs_drop;

use crate::base::{Discarding, Emit, Held, Record, Stop, footprint, subpartition_of};
use crate::memory::{Environment, Run, RunWriter, Share, merge_runs};
use crate::state::{ListSnapshots, Snapshot, StateKind};
use crate::stream::{
    Boxed, Chain, Description, Distribution, Ends, OpenStep, PerSubtask, Step, Stream, Timeless,
};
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
        let share = task.env.memory.share();
        let mut sort = OpenSort {
            env: &task.env,
            compare: &self.compare,
            writer: RunWriter::new(&task.env, share.bytes()),
            share: Some(share),
            records: Held::default(),
            snapshots: ListSnapshots::new(&task.env),
            bytes: 0,
            next_check: 0,
            runs: Vec::new(),
        };
        if let Some(section) = task.take_section() {
            let own = section.own("a sort")?;
            for run in &own.runs {
                sort.runs.push(sort.writer.adopt(run)?);
            }
            own.for_each_entry(|record| sort.push(record))?;
        }
        Ok(sort)
    }

    fn describe(&self, description: &mut Description<'_>) {
        description.timeless = Some(Timeless::After("a sort"));
        description.per_subtask = Some(PerSubtask::Sort);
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
    /// `None` once the input has ended.
    share: Option<Share<'t>>,
    records: Held<Vec<T>>,
    snapshots: ListSnapshots<'t>,
    bytes: usize,
    next_check: usize,
    writer: RunWriter<'t, T>,
    runs: Vec<Run<T>>,
}

impl<T: Record, F: Fn(&T, &T) -> Ordering> OpenSort<'_, T, F> {
    #[inline]
    fn push(&mut self, record: T) -> Result<(), Stop> {
        self.bytes += footprint(&record);
        self.records.push(record);
        if self.bytes >= self.next_check {
            self.spill_if_full()
        } else {
            Ok(())
        }
    }

    #[cold]
    fn spill_if_full(&mut self) -> Result<(), Stop> {
        // A stable sort borrows half as much again.
        let held = self.bytes + size_of_val(&self.records[..]) / 2;
        let estimate = if needs_drop::<T>() { held } else { 0 };
        let memory = self
            .share
            .as_ref()
            .map_or(0, |share| share.bytes_for(estimate));
        if held >= memory {
            self.write_run()?;
        }
        self.next_check = self.bytes + memory / 256;
        Ok(())
    }

    fn write_run(&mut self) -> Result<(), Stop> {
        self.records.sort_by(self.compare);
        for record in Discarding(self.records.drain(..)) {
            self.writer.push(&record)?;
        }
        self.runs.push(self.writer.finish()?);
        (self.bytes, self.snapshots) = (0, ListSnapshots::new(self.env));
        Ok(())
    }
}

impl<T: Record, F: Fn(&T, &T) -> Ordering> OpenStep<T> for OpenSort<'_, T, F> {
    type Out = T;

    #[inline]
    fn process(&mut self, record: T, _: &mut impl Emit<T>) -> Result<(), Stop> {
        self.push(record)
    }

    fn finish(&mut self, out: &mut impl Emit<T>) -> Result<(), Stop> {
        if !self.runs.is_empty() {
            self.write_run()?;
        }
        self.records.sort_by(self.compare);
        self.snapshots = ListSnapshots::new(self.env);
        for record in self.records.take() {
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
        let mut section = self.snapshots.take(&self.records)?;
        section.runs = self.runs.iter().map(|run| run.blocks.clone()).collect();
        snapshot.sections.push(section);
        Ok(())
    }
}
