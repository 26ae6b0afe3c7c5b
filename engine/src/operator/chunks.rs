//! Gathers records into vectors, by their number or by time.

use std::time::Duration;

use crate::base::{Emit, Flush, Held, Record, Stop, Watermark, millis};
use crate::state::{Snapshot, StateKind};
use crate::stream::{Boxed, Chain, Description, OpenStep, Step, Stream, Unkeyed};
use crate::task::{Task, TaskTime};

/// These gather the records of one subtask, in order. A checkpoint stores the open chunk rather than
/// cutting it. A chunk is never empty, and has the greatest event time so far. It also leaves when its
/// input has passed an [idle timeout](Self::idle_timeout), since time then goes on without it.
impl<C: Chain, D, E> Stream<C, D, E> {
    /// Emits vectors of `size` records, and the rest when the input ends.
    ///
    /// ```
    /// use jobgraph::prelude::*;
    ///
    /// let job = job_graph! { vertex pairs = from_iter(1..=3).chunks(2).collect(); };
    /// assert_eq!(job.run()?.pairs, [vec![1, 2], vec![3]]);
    /// # Ok::<(), jobgraph::Error>(())
    /// ```
    pub fn chunks<'a>(self, size: usize) -> Stream<Boxed<'a, Vec<C::Item>>, Unkeyed, E>
    where
        C: Chain<Item: Record> + 'a,
    {
        self.chunks_timeout(size, Duration::MAX)
    }

    /// Like [`chunks`](Self::chunks), but also emits a chunk whose first record has waited for
    /// `timeout`, in processing time.
    pub fn chunks_timeout<'a>(
        self,
        size: usize,
        timeout: Duration,
    ) -> Stream<Boxed<'a, Vec<C::Item>>, Unkeyed, E>
    where
        C: Chain<Item: Record> + 'a,
    {
        let timeout = Some(millis(timeout)).filter(|&timeout| timeout < i64::MAX);
        Boxed::stream(Chunks { size, timeout }.after(self.chain))
    }
}

#[derive(Clone, Copy)]
struct Chunks {
    size: usize,
    timeout: Option<i64>,
}

impl<T: Record> Step<T> for Chunks {
    type Out = Vec<T>;

    fn open<'t>(&'t self, task: &'t Task) -> Result<impl OpenStep<T, Out = Vec<T>> + 't, Stop> {
        let mut open = OpenChunks {
            limits: *self,
            time: &task.time,
            records: Held::default(),
            due: None,
            present: i64::MIN,
        };
        if let Some(section) = task.take_section() {
            open.records = section.list()?.into();
            open.present = (section.times()?.into_iter().flatten()).fold(i64::MIN, i64::max);
            open.start_timeout();
        }
        Ok(open)
    }

    fn describe(&self, description: &mut Description<'_>) {
        description.sections.push(|| StateKind::of::<T>("chunks"));
        description.hold_records("`chunks`");
        if self.size == 0 {
            description.refusal = Some("a chunk needs a size of 1 or more".to_owned());
        }
    }
}

struct OpenChunks<'t, T> {
    limits: Chunks,
    time: &'t TaskTime,
    /// After a restore at a lower parallelism or size, these may be more than a chunk.
    records: Held<Vec<T>>,
    /// When the first of them has waited long enough.
    due: Option<i64>,
    /// The greatest event time so far, and after the watermark.
    present: i64,
}

impl<T> OpenChunks<'_, T> {
    fn start_timeout(&mut self) {
        let timeout = self.limits.timeout.filter(|_| !self.records.is_empty());
        self.due = timeout.map(|timeout| self.time.clock.now().saturating_add(timeout));
    }

    fn is_due(&self) -> bool {
        self.due.is_some_and(|due| due <= self.time.clock.now())
    }

    /// Emits chunks while at least `least` records are left.
    fn emit(&mut self, least: usize, out: &mut impl Emit<Vec<T>>) -> Result<(), Stop> {
        let upstream_time = self.time.record.replace(self.present);
        while self.records.len() >= least {
            let length = self.records.len().min(self.limits.size);
            let rest = self.records.split_off(length);
            out(std::mem::replace(&mut self.records, rest))?;
        }
        self.time.record.set(upstream_time);
        self.due.take_if(|_| self.records.is_empty());
        Ok(())
    }
}

impl<T: Record> OpenStep<T> for OpenChunks<'_, T> {
    type Out = Vec<T>;

    #[inline]
    fn process(&mut self, record: T, out: &mut impl Emit<Vec<T>>) -> Result<(), Stop> {
        self.present = self.present.max(self.time.record.get());
        self.records.push(record);
        if self.records.len() >= self.limits.size {
            return self.emit(self.limits.size, out);
        }
        if self.records.len() == 1 {
            self.start_timeout();
            self.due.inspect(|&due| self.time.flush_at(due));
        } else if self.is_due() {
            // Behind a slow operator, the next flush may be far off.
            return self.emit(1, out);
        }
        Ok(())
    }

    fn flush(&mut self, _: Flush, out: &mut impl Emit<Vec<T>>) -> Result<(), Stop> {
        self.emit(if self.is_due() { 1 } else { self.limits.size }, out)?;
        self.due.inspect(|&due| self.time.flush_at(due));
        Ok(())
    }

    fn advance(
        &mut self,
        input: Watermark,
        out: &mut impl Emit<Vec<T>>,
    ) -> Result<Watermark, Stop> {
        self.present = self.present.max(input.next_time());
        if input.is_idle() {
            self.emit(1, out)?;
        }
        Ok(input)
    }

    fn finish(&mut self, out: &mut impl Emit<Vec<T>>) -> Result<(), Stop> {
        self.emit(1, out)
    }

    fn snapshot(&mut self, snapshot: &mut Snapshot) -> Result<(), Stop> {
        snapshot.add_section(self.records.iter())?;
        snapshot.add_times(Some(self.present).filter(|&present| present > i64::MIN))
    }
}
