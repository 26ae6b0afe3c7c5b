//! The loop of a subtask's thread: poll the chain, pass barriers, flush, and wait.

use std::time::{Duration, Instant};

use jobgraph_runtime::graph::JobEdgeId;

use super::call_threads::with_call_threads;
use super::throughput::Throughput;
use super::{Body, Deferral, OpenBody, Polled, Task};
use crate::base::{Barrier, Flush, Progress, Stop, Wait, Watermark, catch_panic};
use crate::exchange::{Batch, Partition};
use crate::state::Snapshot;

/// What an attempt leaves behind.
#[derive(Default)]
pub(crate) struct TaskOutput {
    /// Its output on each blocking edge.
    pub(crate) partitions: Vec<(JobEdgeId, Partition)>,
    /// Its last pending sink output and, if it takes snapshots, the state that it ended with.
    pub(crate) snapshot: Snapshot,
    /// What `collect` gathered.
    pub(crate) collected: Option<Batch>,
}

impl Task {
    /// Runs the attempt on this thread, once `delay` has passed.
    pub(crate) fn run(self, body: &dyn Body, delay: Duration) -> Result<TaskOutput, Stop> {
        let mut output = TaskOutput::default();
        let outcome = catch_panic(|| {
            self.allow_unneeded(self.pause(delay))?;
            self.env.meter.start();
            with_call_threads(&body.blocking_functions(), |queue| {
                self.start.borrow_mut().call_queue = queue;
                Driver::new(&self, body)?.run(&mut output)
            })
        });
        self.env.meter.end();
        // Even dropping the body can fail, after its sink has prepared.
        if outcome.is_err() && !output.snapshot.pending.is_empty() {
            self.responder
                .abandon(std::mem::take(&mut output.snapshot.pending));
        }
        outcome.map(|()| output)
    }

    /// Without snapshots, a subtask that is not needed is stopped by cancelling it. That is no failure.
    fn allow_unneeded<T: Default>(&self, outcome: Result<T, Stop>) -> Result<T, Stop> {
        let is_unneeded = || !self.env.mode.takes_snapshots && self.mailbox.is_unneeded();
        match outcome {
            Err(stop) if stop.is_cancellation() && is_unneeded() => Ok(T::default()),
            outcome => outcome,
        }
    }

    fn pause(&self, delay: Duration) -> Result<(), Stop> {
        let (start, _waiting) = (Instant::now(), self.env.meter.wait(Wait::RestartDelay));
        while let Some(left) = delay.checked_sub(start.elapsed()) {
            self.env.cancellation.check()?;
            self.mailbox.wait(left, left);
        }
        Ok(())
    }
}

struct Driver<'t> {
    task: &'t Task,
    body: Box<dyn OpenBody + 't>,
    throughput: Throughput,
    /// When the chain first made progress after the last flush.
    unflushed_since: Option<Instant>,
    sent_watermark: Watermark,
    is_caught_up: bool,
}

impl<'t> Driver<'t> {
    fn new(task: &'t Task, body: &'t dyn Body) -> Result<Self, Stop> {
        Ok(Driver {
            task,
            body: body.open(task)?,
            throughput: Throughput::default(),
            // The first flush passes on restored watermarks, and starts the timeouts.
            unflushed_since: task.env.mode.advances_time.then(Instant::now),
            sent_watermark: Watermark::START,
            is_caught_up: false,
        })
    }

    fn run(mut self, output: &mut TaskOutput) -> Result<(), Stop> {
        self.task.allow_unneeded(catch_panic(|| self.process()))?;
        self.finish(output)
    }

    /// Returns when the body is done, or nothing reads its output.
    fn process(&mut self) -> Result<(), Stop> {
        loop {
            self.task.env.cancellation.check()?;
            if self.task.env.mode.takes_snapshots && self.task.mailbox.is_unneeded() {
                return self.flush(Flush::Barrier);
            }
            let Polled { progress, deferral } = self.body.poll()?;
            if progress == Progress::Done {
                return Ok(());
            }
            if deferral == Deferral::Stalled {
                self.set_unread_inputs_aside()?;
            }
            let passed_barrier = self.catch_up(deferral) && self.pass_barrier()?;
            match progress {
                Progress::Idle(limit) if !passed_barrier => self.wait(limit)?,
                _ => {
                    self.unflushed_since.get_or_insert_with(Instant::now);
                    self.flush_after(self.task.env.mode.flush_interval)?;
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
        self.flush(Flush::Timer)?;
        let Task { env, mailbox, .. } = self.task;
        if env.mode.flushes_early {
            mailbox.limit_records(self.throughput.queue_records(env.meter.read().0));
        }
        Ok(Duration::MAX)
    }

    fn flush(&mut self, flush: Flush) -> Result<(), Stop> {
        let (task, sent) = (self.task, &self.sent_watermark);
        task.time.forget_flush();
        let Some(watermark) = self.body.flush(flush)? else {
            return Ok(());
        };
        let watermark = watermark.at_least(sent.time);
        task.env.meter.set_watermark(watermark.clone());
        if (watermark.time, watermark.status) != (sent.time, sent.status) {
            for (_, writer) in &task.writers {
                (writer.borrow_mut()).watermark(&task.env, task.subtask.index, &watermark)?;
            }
            self.sent_watermark = watermark;
        }
        Ok(())
    }

    fn wait(&mut self, limit: Duration) -> Result<(), Stop> {
        let mode = self.task.env.mode;
        let interval = match mode.flushes_early {
            true => Duration::ZERO,
            false => mode.flush_interval,
        };
        let had_output = self.unflushed_since.is_some();
        let limit = limit.min(self.flush_after(interval)?);
        // The flush may have brought records to a step, which must hear again that its input is idle.
        if had_output && self.unflushed_since.is_none() {
            return Ok(());
        }
        let until_flush = self.task.time.until_flush(&self.task.subtask.waker);
        if until_flush.is_zero() {
            return self.flush(Flush::Timer);
        }
        let limit = limit.min(until_flush);
        if !limit.is_zero() {
            let _waiting = self.task.env.meter.wait(Wait::Input);
            self.task.mailbox.wait(limit, mode.flush_interval);
        }
        Ok(())
    }

    /// A producer of the awaited input may be blocked on an unread one. Accepting all inputs means
    /// that no graph can deadlock.
    fn set_unread_inputs_aside(&self) -> Result<(), Stop> {
        self.task.mailbox.limit_records(usize::MAX);
        let mut gates = self.task.gates.iter();
        gates.try_for_each(|(_, gate)| gate.borrow_mut().set_aside(&self.task.env))
    }

    /// Whether the subtask can take part in checkpoints. Tells the executor when it first can.
    fn catch_up(&mut self, deferral: Deferral) -> bool {
        let Task { env, gates, .. } = self.task;
        if !self.is_caught_up
            && env.mode.takes_snapshots
            && deferral == Deferral::None
            && gates.iter().all(|(_, gate)| gate.borrow().is_caught_up())
        {
            self.is_caught_up = true;
            env.meter.catch_up();
            self.task.responder.caught_up();
        }
        self.is_caught_up
    }

    /// Takes a snapshot if a barrier is aligned, and says whether it did.
    fn pass_barrier(&mut self) -> Result<bool, Stop> {
        let Some(barrier) = self.task.mailbox.take_barrier() else {
            return Ok(false);
        };
        self.flush(Flush::Barrier)?;
        for (_, writer) in &self.task.writers {
            writer.borrow_mut().barrier(&self.task.env, barrier)?;
        }
        let mut snapshot = Snapshot::default();
        self.body.snapshot(&mut snapshot)?;
        self.task.responder.acknowledge(barrier, snapshot)?;
        if barrier.is_last {
            self.await_stop(barrier)?;
        }
        Ok(true)
    }

    /// Waits to be cancelled, and goes on only if the last checkpoint fails.
    fn await_stop(&self, barrier: Barrier) -> Result<(), Stop> {
        let _waiting = self.task.env.meter.wait(Wait::Savepoint);
        while !self.task.mailbox.is_aborted(barrier) {
            self.task.env.cancellation.check()?;
            self.task.mailbox.wait(Duration::MAX, Duration::MAX);
        }
        Ok(())
    }

    fn finish(mut self, output: &mut TaskOutput) -> Result<(), Stop> {
        for (_, gate) in &self.task.gates {
            gate.borrow_mut().close();
        }
        self.task.mailbox.pass_all_barriers();
        if self.task.env.mode.advances_time {
            self.flush(Flush::Timer)?;
        }
        let collected = self.body.finish(&mut output.snapshot);
        output.collected = self.task.allow_unneeded(collected)?;
        for (edge, writer) in &self.task.writers {
            let partition = writer.borrow_mut().close(&self.task.env)?;
            output
                .partitions
                .extend(partition.map(|partition| (*edge, partition)));
        }
        Ok(())
    }
}
