//! The loop of a subtask's thread: poll the chain, pass barriers, flush, and wait.

use std::cell::Cell;
use std::time::{Duration, Instant};

use jobgraph_runtime::graph::JobEdgeId;

use super::{Deployment, Snapshot, Task};
use crate::error::Stop;
use crate::exchange::{Barrier, Batch, Partition};
use crate::job::{Body, RunningBody};
use crate::report::Wait;
use crate::source::Progress;
use crate::sync::catch_panic;

/// What an attempt leaves behind.
pub(crate) struct Finished {
    /// Its output on each blocking edge.
    pub(crate) partitions: Vec<(JobEdgeId, Partition)>,
    /// Its last pending sink output and, in a streaming job, the state that it ended with.
    pub(crate) snapshot: Snapshot,
    /// What `collect` gathered.
    pub(crate) collected: Option<Batch>,
}

impl Deployment {
    /// Runs the attempt on this thread, once `delay` has passed.
    pub(crate) fn run(self, body: &dyn Body, delay: Duration) -> Result<Finished, Stop> {
        let task = Task {
            deployment: self,
            sources_opened: Cell::new(0),
            unbuilt_joins: Cell::new(0),
            has_stalled_join: Cell::new(false),
            sections_opened: Cell::new(0),
            is_at_barrier: Cell::new(false),
        };
        task.meter().start();
        let outcome = catch_panic(|| {
            task.pause(delay)?;
            Driver::new(&task, body.open(&task)?).run()
        });
        task.meter().end();
        outcome
    }
}

impl Task {
    fn pause(&self, delay: Duration) -> Result<(), Stop> {
        let (start, _waiting) = (Instant::now(), self.meter().wait(Wait::RestartDelay));
        while let Some(left) = delay.checked_sub(start.elapsed()) {
            self.check_cancelled()?;
            self.mailbox().wait(left);
        }
        Ok(())
    }
}

struct Driver<'t> {
    task: &'t Task,
    deployment: &'t Deployment,
    body: Box<dyn RunningBody + 't>,
    /// When the chain first made progress after the last flush.
    unflushed_since: Option<Instant>,
    is_caught_up: bool,
}

impl<'t> Driver<'t> {
    fn new(task: &'t Task, body: Box<dyn RunningBody + 't>) -> Self {
        Driver {
            task,
            deployment: &task.deployment,
            body,
            unflushed_since: None,
            is_caught_up: false,
        }
    }

    fn run(mut self) -> Result<Finished, Stop> {
        loop {
            self.task.check_cancelled()?;
            let progress = self.body.poll()?;
            if progress == Progress::Done {
                return self.finish();
            }
            self.relieve_held_inputs()?;
            let passed_barrier = self.task.is_streaming() && self.pass_barrier()?;
            match progress {
                Progress::Idle(limit) if !passed_barrier => self.wait(limit)?,
                _ => {
                    self.unflushed_since.get_or_insert_with(Instant::now);
                    self.flush_after(self.deployment.mode.flush_interval)?;
                }
            }
        }
    }

    /// Flushes if output has waited for `interval`. Otherwise returns how long it may still wait.
    fn flush_after(&mut self, interval: Duration) -> Result<Duration, Stop> {
        let Some(since) = self.unflushed_since else {
            return Ok(Duration::MAX);
        };
        let left = interval.saturating_sub(since.elapsed());
        if !left.is_zero() {
            return Ok(left);
        }
        self.unflushed_since = None;
        self.body.flush()?;
        Ok(Duration::MAX)
    }

    fn wait(&mut self, limit: Duration) -> Result<(), Stop> {
        // A stream wants its records through at once; a batch job wants full batches.
        let mode = self.deployment.mode;
        let interval = if mode.is_streaming {
            Duration::ZERO
        } else {
            mode.flush_interval
        };
        let limit = limit.min(self.flush_after(interval)?);
        let _waiting = self.task.meter().wait(Wait::Input);
        self.task.mailbox().wait(limit);
        Ok(())
    }

    /// The input that a join waits for may be stuck behind one that it does not read yet. So the
    /// subtask then accepts all its inputs, and no graph can deadlock.
    fn relieve_held_inputs(&self) -> Result<(), Stop> {
        if !self.task.has_stalled_join.get() {
            return Ok(());
        }
        let gates = self.deployment.gates.iter().map(|(_, gate)| gate);
        gates
            .filter(|gate| gate.borrow().is_held())
            .try_for_each(|gate| gate.borrow_mut().set_aside(self.task))
    }

    /// Takes a snapshot if a barrier is aligned, and says whether it did.
    fn pass_barrier(&mut self) -> Result<bool, Stop> {
        if !self.is_caught_up {
            let mut gates = self.deployment.gates.iter();
            if self.task.unbuilt_joins.get() > 0
                || !gates.all(|(_, gate)| gate.borrow().is_caught_up())
            {
                return Ok(false);
            }
            self.is_caught_up = true;
            self.task.meter().catch_up();
            self.deployment.host.caught_up();
        }
        let Some(barrier) = self.task.mailbox().take_barrier() else {
            return Ok(false);
        };
        self.task.is_at_barrier.set(true);
        self.body.flush()?;
        self.task.is_at_barrier.set(false);
        for (_, outlet) in &self.deployment.outlets {
            outlet.borrow_mut().barrier(self.task, barrier)?;
        }
        let mut snapshot = Snapshot::default();
        self.body.snapshot(&mut snapshot)?;
        self.deployment.host.acknowledge(barrier, snapshot)?;
        if barrier.is_last {
            self.await_stop(barrier)?;
        }
        Ok(true)
    }

    /// Waits to be cancelled, and goes on only if the last checkpoint fails.
    fn await_stop(&self, barrier: Barrier) -> Result<(), Stop> {
        let _waiting = self.task.meter().wait(Wait::Savepoint);
        while !self.task.mailbox().is_aborted(barrier) {
            self.task.check_cancelled()?;
            self.task.mailbox().wait(Duration::MAX);
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Finished, Stop> {
        let mut snapshot = Snapshot::default();
        let collected = self.body.finish(&mut snapshot)?;
        let mut partitions = Vec::new();
        for (edge, outlet) in &self.deployment.outlets {
            partitions.extend(
                outlet
                    .borrow_mut()
                    .close(self.task)?
                    .map(|partition| (*edge, partition)),
            );
        }
        Ok(Finished {
            partitions,
            snapshot,
            collected,
        })
    }
}
