//! Carries out the scheduler's commands.

use std::time::Duration;

use jobgraph_runtime::graph::JobVertexId;
use jobgraph_runtime::plan::{ExecutionAttemptId, RegionId, StageId};
use jobgraph_runtime::scheduler::Command;

use super::Coordinator;
use crate::error::{Cause, Error};
use crate::job::{Message, Moment, cores};
use crate::local::admission::{check_all_at_once, check_threads};
use crate::local::splits::{LocalHost, Splits};
use crate::local::wiring::widen;
use crate::sink::{Begin, Commit};
use crate::task::{Deployment, Restored};

impl Coordinator<'_, '_> {
    pub(super) fn carry_out(&mut self, command: Command) -> Result<(), Error> {
        match command {
            Command::Initialize(vertex) => self.initialize(vertex)?,
            Command::CountSplits(vertex) => {
                let count = self.splits[&vertex].iter().map(Splits::len).sum::<usize>();
                self.tell(|scheduler| scheduler.splits_counted(vertex, count as u64));
            }
            Command::Grew(stage) => self.check_growth(stage)?,
            Command::Deploy { region, .. } => self.deploy(region),
            Command::Cancel(attempt) => self
                .running
                .get(&attempt.subtask)
                .into_iter()
                .for_each(|mailbox| mailbox.cancel()),
            Command::Discard { region, attempt } => self.discard(region, attempt),
            Command::Release(release) => self
                .network
                .result(release.edge())
                .release(widen(release.partitions())),
            Command::Finalize(vertex) => self.finalize(vertex)?,
            _ => {}
        }
        Ok(())
    }

    fn initialize(&mut self, vertex: JobVertexId) -> Result<(), Error> {
        self.runnable.run_hooks(vertex, Moment::BeforeJob)?;
        let sources = &self.runnable.vertex(vertex).description.sources;
        let splits = match self.restored(vertex) {
            Some(_) => Vec::new(),
            None => self.runnable.list_splits(vertex)?,
        };
        // A checkpoint finds a streaming job's splits in its subtasks, so they are all dealt out.
        let splits = splits.into_iter().zip(sources).map(|(splits, source)| {
            Splits::new(splits, source.pins_splits() || self.mode.is_streaming)
        });
        self.splits.insert(vertex, splits.collect());

        let store = self
            .checkpointer
            .as_mut()
            .map(|checkpointer| &mut checkpointer.store);
        let restored_checkpoint = store.as_ref().and_then(|store| store.restored_id());
        let pending = store.and_then(|store| store.take_pending(vertex));
        if let Some((pending, checkpoint)) = pending.zip(restored_checkpoint) {
            self.outputs
                .commit_checkpoint(vertex, &pending, checkpoint)?;
        }
        let begin = Begin {
            has_checkpoints: self.mode.is_streaming,
            restored_checkpoint,
        };
        self.outputs.begin(vertex, &begin)
    }

    fn restored(&self, vertex: JobVertexId) -> Option<Restored> {
        self.checkpointer.as_ref()?.store.state_of(vertex).cloned()
    }

    fn check_growth(&self, stage: StageId) -> Result<(), Error> {
        let board = self.board();
        let plan = board.scheduler.graph();
        for vertex in plan
            .stage(stage)
            .vertices()
            .filter(|vertex| vertex.decision().is_some())
        {
            tracing::info!(
                vertex = vertex.name(),
                parallelism = vertex.parallelism(),
                "parallelism decided"
            );
        }
        check_threads(plan.stage(stage), self.options)?;
        if self.mode.is_streaming {
            check_all_at_once(plan, self.options)
        } else {
            Ok(())
        }
    }

    fn deploy(&mut self, id: RegionId) {
        let delay = self.restart_delay(id);
        for (attempt, deployment) in self.wire(id) {
            self.running
                .insert(attempt.subtask, deployment.mailbox.clone());
            self.board()
                .start_attempt(attempt, deployment.meter.clone());
            self.tell(|scheduler| scheduler.running(attempt));
            if let Err(error) = self.spawn(attempt, deployment, delay) {
                self.handle.send(Message::Ended {
                    attempt,
                    outcome: Err(Cause::Thread(error).into()),
                });
            }
        }
    }

    /// What is left of a region's delay. The job is up again when the last of them has passed.
    fn restart_delay(&mut self, region: RegionId) -> Duration {
        let Some((since, delay)) = self.delays.remove(&region) else {
            return Duration::ZERO;
        };
        let left = delay.saturating_sub(since.elapsed());
        if self.delays.is_empty() {
            let mut board = self.board();
            let up = board.started.elapsed().saturating_add(left);
            board.availability.come_up(up);
        }
        left
    }

    fn wire(&self, id: RegionId) -> Vec<(ExecutionAttemptId, Deployment)> {
        let board = self.board();
        let plan = board.scheduler.graph();
        let region = plan.region(id);
        tracing::debug!(%region, attempt = region.attempt(), "region starts");
        let slots = self.options.slots.map_or(cores(), |slots| slots as usize);
        let neighbours = if self.mode.is_streaming {
            usize::MAX
        } else {
            slots.div_ceil(region.slots() as usize)
        };
        let mut wiring = self
            .network
            .region(plan, region, neighbours.min(plan.regions().len()));
        let wired = region.subtasks().map(|subtask| {
            let attempt = subtask.current_execution().id();
            let splits = self.splits[&attempt.subtask.vertex].clone();
            let host = LocalHost::new(
                attempt,
                subtask.parallelism() as usize,
                splits,
                self.handle.clone(),
            );
            (
                attempt,
                wiring.deployment(subtask, host, self.restored(attempt.subtask.vertex)),
            )
        });
        wired.collect()
    }

    fn spawn(
        &self,
        attempt: ExecutionAttemptId,
        deployment: Deployment,
        delay: Duration,
    ) -> std::io::Result<()> {
        let (body, handle) = (
            self.runnable.vertex(attempt.subtask.vertex).body,
            self.handle,
        );
        let name = format!("{}[{}]", deployment.subtask.vertex, attempt.subtask.index);
        let span = tracing::info_span!("subtask", name, attempt = attempt.attempt);
        let subscriber = tracing::dispatcher::get_default(Clone::clone);
        std::thread::Builder::new()
            .name(name)
            .spawn_scoped(self.scope, move || {
                let outcome = tracing::dispatcher::with_default(&subscriber, || {
                    span.in_scope(|| deployment.run(body, delay))
                });
                handle.send(Message::Ended { attempt, outcome });
            })?;
        Ok(())
    }

    fn discard(&mut self, region: RegionId, attempt: u32) {
        let subtasks: Vec<_> = self
            .board()
            .scheduler
            .graph()
            .region(region)
            .subtasks()
            .map(|subtask| subtask.id())
            .collect();
        for subtask in subtasks {
            self.discard_output(subtask);
            self.splits[&subtask.vertex]
                .iter()
                .for_each(|splits| splits.hand_back(subtask.attempt(attempt)));
            for edge in self
                .runnable
                .graph
                .vertex(subtask.vertex)
                .outputs()
                .filter(|edge| edge.is_blocking())
            {
                self.network
                    .result(edge.id())
                    .release(widen(subtask.index..subtask.index + 1));
            }
        }
    }

    fn finalize(&mut self, vertex: JobVertexId) -> Result<(), Error> {
        if !std::mem::replace(&mut self.has_committed, true) {
            let checkpoint = self.mode.is_streaming.then_some(1);
            match &mut self.checkpointer {
                Some(checkpointer) => checkpointer.conclude(&self.outputs)?,
                None => self.outputs.commit(&Commit { checkpoint })?,
            }
        }
        self.runnable.run_hooks(vertex, Moment::AfterJob)
    }
}
