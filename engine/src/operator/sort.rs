//! A stable sort: in memory while that lasts, then sorted runs on disk and a merge.

use std::cmp::Ordering;

use crate::error::Stop;
use crate::exchange::subpartition_of;
use crate::memory::{Run, RunReader, RunWriter, Share};
use crate::record::footprint;
use crate::stream::{
    Boxed, Chain, Description, Distribution, Emit, Ends, Record, Step, StepFactory, Stream,
};
use crate::task::{Snapshot, StateKind, Task};

/// How many runs are merged at once. Each holds one decoded block in memory.
const FAN_IN: usize = 128;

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
        Boxed::stream(
            Sort {
                compare,
                is_keyed: D::IS_KEYED,
            }
            .after(self.chain),
        )
    }
}

struct Sort<F> {
    compare: F,
    is_keyed: bool,
}

impl<T: Record, F: Fn(&T, &T) -> Ordering + Send + Sync> StepFactory<T> for Sort<F> {
    type Out = T;

    fn open<'t>(&'t self, task: &'t Task) -> Result<impl Step<T, Out = T> + 't, Stop> {
        let records = task
            .open_section()
            .map(|section| section.own("a sort"))
            .transpose()?;
        Ok(Sorter {
            task,
            compare: &self.compare,
            share: (!task.is_streaming()).then(|| task.memory().share()),
            records: records.unwrap_or_default(),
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
                StateKind::of::<T>(&format!(
                    "sort by hash {}",
                    subpartition_of(&("key", 1_u64), 1 << 30)
                ))
            },
            false => || StateKind::of::<T>("sort"),
        });
    }
}

struct Sorter<'t, T, F> {
    task: &'t Task,
    compare: &'t F,
    /// `None` if the records stay in memory.
    share: Option<Share<'t>>,
    records: Vec<T>,
    bytes: usize,
    next_check: usize,
    writer: Option<RunWriter<'t, T>>,
    runs: Vec<Run<T>>,
}

impl<T: Record, F: Fn(&T, &T) -> Ordering> Sorter<'_, T, F> {
    #[cold]
    fn spill_if_full(&mut self) -> Result<(), Stop> {
        let memory = self.share.as_ref().map_or(usize::MAX, Share::bytes);
        // A stable sort borrows half as much again.
        if self.bytes + size_of_val(&self.records[..]) / 2 >= memory {
            self.writer
                .get_or_insert_with(|| RunWriter::new(self.task, memory));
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

impl<T: Record, F: Fn(&T, &T) -> Ordering> Step<T> for Sorter<'_, T, F> {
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
            self.task.check_cancelled()?;
            out(record)?;
        }
        let mut runs = std::mem::take(&mut self.runs);
        while runs.len() > FAN_IN {
            // A new file, so that the old one is freed after the pass.
            let mut writer = RunWriter::new(self.task, self.share.as_ref().map_or(0, Share::bytes));
            let pass = runs.chunks(FAN_IN).map(|runs| {
                merge(self.task, runs, self.compare, &mut |record| {
                    writer.push(&record)
                })?;
                writer.finish()
            });
            runs = pass.collect::<Result<_, _>>()?;
        }
        merge(self.task, &runs, self.compare, out)?;
        self.share = None;
        Ok(())
    }

    fn snapshot(&mut self, snapshot: &mut Snapshot) -> Result<(), Stop> {
        snapshot.add_section(&self.records)
    }
}

/// Merges with a tournament, which takes one comparison a level for each record.
fn merge<T: Record>(
    task: &Task,
    runs: &[Run<T>],
    compare: impl Fn(&T, &T) -> Ordering,
    out: &mut dyn Emit<T>,
) -> Result<(), Stop> {
    let mut readers: Vec<_> = runs.iter().map(|run| run.read(task)).collect();
    let mut heads = readers
        .iter_mut()
        .map(RunReader::next)
        .collect::<Result<Vec<_>, _>>()?;
    let leaves = runs.len().next_power_of_two();
    heads.resize_with(leaves, || None);
    // Earlier runs are on the left and win ties, which keeps the sort stable.
    let play = |heads: &[Option<T>], left: usize, right: usize| match (&heads[left], &heads[right])
    {
        (Some(a), Some(b)) => std::hint::select_unpredictable(compare(a, b).is_le(), left, right),
        (Some(_), None) => left,
        (None, _) => right,
    };
    // Node `n` holds the winner of nodes `2n` and `2n + 1`; the leaves come last.
    let mut winners: Vec<usize> = (0..leaves).chain(0..leaves).collect();
    for node in (1..leaves).rev() {
        winners[node] = play(&heads, winners[2 * node], winners[2 * node + 1]);
    }
    while let Some(record) = heads[winners[1]].take() {
        out(record)?;
        let run = winners[1];
        heads[run] = readers[run].next()?;
        let mut node = (leaves + run) / 2;
        while node > 0 {
            winners[node] = play(&heads, winners[2 * node], winners[2 * node + 1]);
            node /= 2;
        }
    }
    Ok(())
}
