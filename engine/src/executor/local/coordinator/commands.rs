//! Carries out the scheduler's commands.

use std::io;
use std::iter::zip;
use std::time::Duration;

use jobgraph_runtime::graph::JobVertexId;
use jobgraph_runtime::plan::{ExecutionAttemptId, RegionId, StageId};
use jobgraph_runtime::scheduler::Command;
use tracing::subscriber::NoSubscriber;

use super::Coordinator;
use crate::base::{Cause, Error, panics};
use crate::executor::local::admission::{check_all_at_once, check_threads};
use crate::executor::local::cores;
use crate::executor::local::sleep::has_mostly_slept;
use crate::executor::local::splits::SourceSplits;
use crate::executor::local::wiring::Wiring;
use crate::job::Message;
use crate::task::{InitialState, Task, stack_bytes};

impl Coordinator<'_, '_> {
    pub(super) fn execute(&mut self, command: Command) -> Result<(), Error> {
        match command {
            Command::Initialize(vertex) => self.initialize(vertex)?,
            Command::CountSplits(vertex) => {
                let count: usize = self.splits[&vertex].iter().map(SourceSplits::len).sum();
                self.tell(|scheduler| scheduler.splits_counted(vertex, count as u64));
            }
            Command::Grew(stage) => self.check_growth(stage)?,
            Command::Deploy { region, .. } => self.deploy(region),
            Command::Cancel(attempt) => {
                if let Some(mailbox) = self.running.get(&attempt.subtask) {
                    mailbox.cancel();
                }
            }
            Command::Discard { region, attempt } => self.discard(region, attempt),
            Command::Release(release) => self.network.release(release.edge(), release.partitions()),
            Command::Finalize(vertex) => self.finalize(vertex)?,
            _ => {}
        }
        Ok(())
    }

    fn initialize(&mut self, vertex: JobVertexId) -> Result<(), Error> {
        let store = self.checkpoints.as_ref().map(|owner| &owner.store);
        let splits = self.lifecycle.initialize(vertex, cores(), store)?;
        self.take_notes();
        let sources = &self.job.vertex(vertex).description.sources;
        let is_in_advance = self.job.mode.assigns_splits_in_advance;
        let splits = zip(splits, sources).map(|((splits, claims), source)| {
            let is_in_advance = is_in_advance || source.pins_splits;
            SourceSplits::new(
                splits,
                claims,
                self.job.split_hint(source, 1),
                is_in_advance,
            )
        });
        self.splits.insert(vertex, splits.collect());
        Ok(())
    }

    fn check_growth(&self, stage: StageId) -> Result<(), Error> {
        let state = self.state();
        let plan = state.scheduler.graph();
        let vertices = plan.stage(stage).vertices();
        for vertex in vertices.filter(|vertex| vertex.decision().is_some()) {
            let (vertex, parallelism) = (vertex.name(), vertex.parallelism());
            tracing::info!(vertex, parallelism, "parallelism decided");
        }
        check_threads(plan.stage(stage), self.job.options)?;
        check_all_at_once(plan, self.job)
    }

    fn deploy(&mut self, id: RegionId) {
        let delay = self.restart_delay(id);
        for (attempt, task) in self.wire(id) {
            self.running.insert(attempt.subtask, task.mailbox.clone());
            self.state().start_attempt(attempt, task.env.meter.clone());
            self.tell(|scheduler| scheduler.running(attempt));
            if let Err(error) = self.spawn(attempt, task, delay) {
                let stop = Cause::Thread(error).into();
                self.handle.send(Message::Ended(attempt, Err(stop)));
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
            let mut state = self.state();
            let up = state.started.elapsed().saturating_add(left);
            state.availability.come_up(up);
        }
        left
    }

    fn wire(&self, id: RegionId) -> Vec<(ExecutionAttemptId, Task)> {
        let state = self.state();
        let plan = state.scheduler.graph();
        let region = plan.region(id);
        tracing::debug!(%region, attempt = region.attempt(), "region starts");
        let mut wiring = Wiring::new(&self.network, plan, region);
        let wired = region.subtasks().map(|subtask| {
            let (attempt, vertex) = (subtask.current_execution().id(), subtask.vertex().id());
            let restored = self.store().and_then(|store| store.state_of(vertex));
            let sources = self.splits[&vertex].iter();
            let splits = sources.map(|splits| splits.of(attempt, subtask.parallelism()));
            let start = InitialState::new(splits.collect(), restored.cloned());
            (attempt, wiring.task(subtask, self.handle, start))
        });
        wired.collect()
    }

    fn spawn(&self, attempt: ExecutionAttemptId, task: Task, delay: Duration) -> io::Result<()> {
        let body = self.job.vertex(attempt.subtask.vertex).body;
        let (handle, may_restart) = (self.handle, self.restarts.are_allowed());
        let name = format!("{}[{}]", task.subtask.vertex, attempt.subtask.index);
        let span = tracing::info_span!("subtask", name, attempt = attempt.attempt);
        // Setting a default, even this one, would switch off `tracing`'s fallback to `log` for good.
        let subscriber = tracing::dispatcher::get_default(Clone::clone);
        let subscriber = Some(subscriber).filter(|subscriber| !subscriber.is::<NoSubscriber>());
        let (job, meter) = (self.job, task.env.meter.clone());
        let warning = self.warning_of_queue(attempt);
        let run = move || {
            panics::set_may_restart(may_restart);
            let _default = subscriber.as_ref().map(tracing::dispatcher::set_default);
            let outcome = span.in_scope(|| task.run(body, delay));
            if let Some(warning) = warning.filter(|_| has_mostly_slept(meter.read().0.busy)) {
                job.warn(warning);
            }
            handle.send(Message::Ended(attempt, outcome));
        };
        let thread = std::thread::Builder::new()
            .name(name)
            .stack_size(stack_bytes());
        thread.spawn_scoped(self.scope, run).map(drop)
    }

    /// What to say if a vertex's first subtask sleeps, while others of it wait for the default slots.
    fn warning_of_queue(&self, attempt: ExecutionAttemptId) -> Option<String> {
        let is_default =
            self.job.options.slots.is_none() && !self.job.mode.runs_all_regions_at_once;
        if !is_default || (attempt.subtask.index, attempt.attempt) != (0, 0) {
            return None;
        }
        let (state, id) = (self.state(), attempt.subtask.vertex);
        let plan = state.scheduler.graph();
        let (vertex, region) = (plan.vertex(id), plan.subtask(attempt.subtask)?.region());
        let together = region.subtasks().filter(|each| each.vertex().id() == id);
        let (at_once, all) = (together.count().max(cores()), vertex.parallelism()?);
        (at_once < all as usize).then(|| {
            format!(
                "`{vertex}` mostly sleeps, but only {at_once} of its {all} subtasks run at a time, with a slot \
                 for each core; keep more calls in flight with `map_blocking`, or raise `RunOptions::slots`"
            )
        })
    }

    fn discard(&mut self, region: RegionId, attempt: u32) {
        let state = self.state();
        let subtasks = state.scheduler.graph().region(region).subtasks();
        let subtasks = Vec::from_iter(subtasks.map(|subtask| subtask.id()));
        drop(state);
        for subtask in subtasks {
            self.lifecycle.discard(subtask);
            self.collected.remove(&subtask);
            if let Some(checkpoints) = &mut self.checkpoints {
                checkpoints.pending.restart(subtask);
            }
            self.splits[&subtask.vertex]
                .iter()
                .for_each(|splits| splits.hand_back(subtask.attempt(attempt)));
            let outputs = self.job.graph.vertex(subtask.vertex).outputs();
            for edge in outputs.filter(|edge| edge.is_blocking()) {
                let partitions = subtask.index..subtask.index + 1;
                self.network.release(edge.id(), partitions);
            }
        }
    }

    fn finalize(&mut self, vertex: JobVertexId) -> Result<(), Error> {
        if !std::mem::replace(&mut self.has_committed, true) {
            match &mut self.checkpoints {
                Some(checkpoints) => checkpoints.take_final_checkpoint(&mut self.lifecycle)?,
                None => self.lifecycle.commit_rest(0)?,
            }
        }
        self.lifecycle.finalize(vertex)
    }
}
