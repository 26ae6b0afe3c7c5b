//! `take`, which ends a stream early.

use jobgraph_runtime::graph::JobEdgeId;

use crate::base::{Emit, Flush, Progress, Stop, Watermark, catch_panic};
use crate::state::{Snapshot, StateKind};
use crate::stream::{Chain, Description, Lend, Lent, OpenChain, Stream, Unkeyed};
use crate::task::{Polled, Task};

impl<C: Chain, D, E> Stream<C, D, E> {
    /// The first `count` records of each subtask. Then the stream ends, even if it is unbounded.
    ///
    /// What is upstream stops: this vertex's operators and sources, and each subtask of another vertex
    /// whose output nothing reads any more. On a cluster, other vertices run to their own end.
    ///
    /// In a streaming job, if an operator with state comes earlier in this vertex, the batch with the
    /// last record runs to its end. A restored job counts on from what it had taken, but a stream
    /// that had ended stays so, even with a greater `count`.
    ///
    /// ```
    /// use jobgraph::prelude::*;
    ///
    /// let job = job_graph! {
    ///     vertex squares = generate(|_, _| 1_u64..).map(|n| n * n);
    ///     vertex first = squares.take(3).collect();
    ///     squares -> first;
    /// };
    /// assert_eq!(job.run()?.first, [1, 4, 9]);
    /// # Ok::<(), jobgraph::Error>(())
    /// ```
    pub fn take(self, count: usize) -> Stream<impl Chain<Item = C::Item>, D, E> {
        Stream::new(Take {
            upstream: self.chain,
            count: count as u64,
        })
    }
}

impl<L: Lend, E> Lent<L, E> {
    /// Owned copies of the first `count` records of each subtask; see [`Stream::take`].
    pub fn take(
        self,
        count: usize,
    ) -> Stream<impl Chain<Item = <L::Item as ToOwned>::Owned>, Unkeyed, E>
    where
        L::Item: ToOwned,
    {
        self.owned().take(count)
    }
}

/// Stored in place of what was taken. Records after the last were dropped, so the stream cannot go on.
const ENDED: u64 = u64::MAX;

struct Take<C> {
    upstream: C,
    count: u64,
}

impl<C: Chain> Chain for Take<C> {
    type Item = C::Item;

    fn open<'t>(&'t self, task: &'t Task) -> Result<impl OpenChain<Item = C::Item> + 't, Stop> {
        let upstream = self.upstream.open(task)?;
        let mut left = self.count;
        if let Some(section) = task.take_section() {
            section.own("`take`")?;
            left = left.saturating_sub(section.list()?.pop().unwrap_or(0));
        }
        let mut before = Description::default();
        self.upstream.describe(&mut before);
        let positions = before.sources.iter().filter_map(|source| source.section);
        Ok(OpenTake {
            count: self.count,
            unwinds: !task.env.mode.takes_snapshots || positions.count() == before.sections.len(),
            task,
            upstream,
            inputs: before.inputs,
            left,
        })
    }

    fn describe<'c>(&'c self, description: &mut Description<'c>) {
        self.upstream.describe(description);
        description.sections.push(|| StateKind::of::<u64>("take"));
    }
}

struct OpenTake<'t, R> {
    task: &'t Task,
    upstream: R,
    /// The edges that `upstream` reads.
    inputs: Vec<JobEdgeId>,
    count: u64,
    left: u64,
    /// Whether `upstream` may be left halfway. A source's position may, since nothing reads on from it.
    unwinds: bool,
}

impl<R: OpenChain> OpenTake<'_, R> {
    /// Lets `upstream` emit, and returns its answer if more records are wanted.
    ///
    /// The last record unwinds `upstream`, which may never return otherwise. Where a snapshot needs
    /// its state whole, it runs on and its records are dropped.
    fn pass<A>(
        &mut self,
        out: &mut impl Emit<R::Item>,
        work: impl FnOnce(&mut R, &mut dyn Emit<R::Item>) -> Result<A, Stop>,
    ) -> Result<Option<A>, Stop> {
        let mut has_unwound = false;
        let mut emit = |record| {
            if self.left > 0 {
                self.left -= 1;
                out(record)?;
            }
            has_unwound = self.unwinds && self.left == 0;
            match has_unwound {
                true => Err(Stop::cancelled()),
                false => Ok(()),
            }
        };
        match catch_panic(|| work(&mut self.upstream, &mut emit)) {
            _ if has_unwound => Ok(None),
            answer => answer.map(|answer| (self.left > 0).then_some(answer)),
        }
    }
}

impl<R: OpenChain> OpenChain for OpenTake<'_, R> {
    type Item = R::Item;

    fn poll(&mut self, out: &mut impl Emit<R::Item>) -> Result<Polled, Stop> {
        if self.left > 0
            && let Some(polled) = self.pass(out, |upstream, mut out| upstream.poll(&mut out))?
        {
            return Ok(polled);
        }
        for &edge in &self.inputs {
            self.task.gate(edge).borrow_mut().close();
        }
        Ok(Progress::Done.into())
    }

    fn flush(&mut self, flush: Flush, out: &mut impl Emit<R::Item>) -> Result<Watermark, Stop> {
        let was_open = self.left > 0;
        if (was_open || !self.unwinds)
            && let Some(watermark) =
                self.pass(out, |upstream, mut out| upstream.flush(flush, &mut out))?
        {
            return Ok(watermark);
        }
        if was_open {
            // Only a poll can end the stream.
            self.task.subtask.waker.wake_by_ref();
        }
        Ok(Watermark::FINISHED)
    }

    fn snapshot(&mut self, snapshot: &mut Snapshot) -> Result<(), Stop> {
        self.upstream.snapshot(snapshot)?;
        let taken = match self.left {
            0 => ENDED,
            left => self.count - left,
        };
        snapshot.add_section([&taken])
    }
}
