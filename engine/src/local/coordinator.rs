//! Carries out the scheduler's commands, and tells it how attempts end.

use std::collections::HashMap;
use std::sync::mpsc::Receiver;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::Scope;
use std::time::{Duration, Instant};

use jobgraph_runtime::graph::JobVertexId;
use jobgraph_runtime::plan::{
    ExecutionAttemptId, ExecutionState, ExecutionVertexId, PartitionId, RegionId, StageId,
};
use jobgraph_runtime::scheduler::{Command, EventError, Outcome as Verdict, Restart, Scheduler};

use super::admission::{check_all_at_once, check_threads, too_few_slots};
use super::board::Board;
use super::outputs::Outputs;
use super::splits::{LocalHost, Splits};
use super::wiring::{Network, widen};
use crate::error::{Cause, Error, Reason, Stop, SubtaskFailure};
use crate::exchange::Mailbox;
use crate::job::{
    JobHandle, Message, Moment, Monitor, Outcome, Restarts, RunOptions, Runnable, cores,
};
use crate::memory::Memory;
use crate::sink::{Begin, Commit};
use crate::sync::lock;
use crate::task::{Deployment, Finished, Mode};

/// How often one partition is made again before its loss counts as a failure of its reader.
const MAX_REMAKES: u32 = 3;

pub(super) struct Coordinator<'s, 'p> {
    scope: &'s Scope<'s, 'p>,
    runnable: &'p Runnable<'p>,
    options: &'p RunOptions,
    handle: &'p JobHandle,
    mode: Mode,
    board: Arc<Mutex<Board>>,
    network: Network,
    outputs: Outputs<'p>,
    /// The splits of each vertex's sources.
    splits: HashMap<JobVertexId, Arc<[Splits]>>,
    running: HashMap<ExecutionVertexId, Arc<Mailbox>>,
    restarts: Restarts,
    /// When each restarting region failed, and how long it must wait from then.
    delays: HashMap<RegionId, (Instant, Duration)>,
    remakes: HashMap<PartitionId, u32>,
    has_committed: bool,
    /// The first error. Whatever goes wrong while the job winds down is its consequence.
    root_cause: Option<Error>,
}

impl<'s, 'p> Coordinator<'s, 'p> {
    pub(super) fn new(
        scope: &'s Scope<'s, 'p>,
        runnable: &'p Runnable<'p>,
        scheduler: Scheduler,
        options: &'p RunOptions,
        mode: Mode,
        handle: &'p JobHandle,
    ) -> Self {
        let board = Board::new(scheduler);
        handle.watch(board.clone());
        Coordinator {
            scope,
            runnable,
            options,
            handle,
            mode,
            board,
            network: Network::new(
                runnable.graph,
                Memory::new(options.memory, options.spill_folder.clone()),
                mode,
            ),
            outputs: Outputs::new(runnable),
            splits: HashMap::new(),
            running: HashMap::new(),
            restarts: Restarts::new(options.restart),
            delays: HashMap::new(),
            remakes: HashMap::new(),
            has_committed: false,
            root_cause: None,
        }
    }

    pub(super) fn run(mut self, messages: &Receiver<Message>) -> Result<Outcome, Error> {
        tracing::info!(job = self.runnable.graph.name(), "job starts");
        loop {
            messages
                .try_iter()
                .for_each(|message| self.receive(message));
            while let Some(command) = self.next_command() {
                if let Err(error) = self.carry_out(command) {
                    self.fail(error);
                }
            }
            if self.board.status().is_terminal() {
                break;
            }
            self.receive(messages.recv().expect("the handle keeps a sender"));
        }
        let collected = self.outputs.end();
        self.board().end_job();
        let slots = self.board().scheduler.error().map(too_few_slots);
        tracing::info!(status = ?self.board.status(), "job ends");
        match self.root_cause.take().or(slots) {
            Some(error) => Err(error),
            None => Ok(Outcome {
                collected,
                report: self.board.report(),
            }),
        }
    }

    fn board(&self) -> MutexGuard<'_, Board> {
        lock(&self.board)
    }

    fn next_command(&self) -> Option<Command> {
        self.board().scheduler.next_command()
    }

    fn tell<T>(&self, event: impl FnOnce(&mut Scheduler) -> Result<T, EventError>) -> T {
        event(&mut self.board().scheduler).expect("every deployed attempt ends exactly once")
    }

    fn fail(&mut self, error: Error) {
        self.board().scheduler.fail_job();
        self.root_cause.get_or_insert(error);
    }
}

/// Commands.
impl Coordinator<'_, '_> {
    fn carry_out(&mut self, command: Command) -> Result<(), Error> {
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
        let splits = self.runnable.list_splits(vertex)?.into_iter().zip(sources);
        // A checkpoint finds a streaming job's splits in its subtasks, so they are all dealt out.
        let splits = splits.map(|(splits, source)| {
            Splits::new(splits, source.pins_splits() || self.mode.is_streaming)
        });
        self.splits.insert(vertex, splits.collect());
        self.outputs.begin(
            vertex,
            &Begin {
                has_checkpoints: self.mode.is_streaming,
                restored_checkpoint: None,
            },
        )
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
        let delay = self
            .delays
            .remove(&id)
            .map_or(Duration::ZERO, |(since, delay)| {
                delay.saturating_sub(since.elapsed())
            });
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
            (attempt, wiring.deployment(subtask, host, None))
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
                let mailbox = deployment.mailbox.clone();
                let outcome = tracing::dispatcher::with_default(&subscriber, || {
                    span.in_scope(|| deployment.run(body, delay))
                });
                // In this order, so that a failure is heard of before the producers that it stops.
                handle.send(Message::Ended { attempt, outcome });
                mailbox.cancel();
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
            self.outputs.discard(subtask);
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
            self.outputs.commit(&Commit {
                checkpoint: self.mode.is_streaming.then_some(1),
            })?;
        }
        self.runnable.run_hooks(vertex, Moment::AfterJob)
    }
}

/// Events.
impl Coordinator<'_, '_> {
    fn receive(&mut self, message: Message) {
        match message {
            Message::Savepoint(_) | Message::CaughtUp => {}
            Message::Cancel => {
                self.board().scheduler.cancel_job();
                self.root_cause.get_or_insert(Error::Cancelled);
            }
            Message::Acknowledged {
                attempt, snapshot, ..
            } => self.outputs.add(attempt.subtask, snapshot.pending, None),
            Message::Ended { attempt, outcome } => {
                self.running.remove(&attempt.subtask);
                match outcome {
                    Ok(finished) => self.finished(attempt, finished),
                    Err(stop) => self.stopped(attempt, stop),
                }
            }
        }
    }

    fn finished(&mut self, attempt: ExecutionAttemptId, finished: Finished) {
        let Finished {
            mut partitions,
            snapshot,
            collected,
        } = finished;
        // If the attempt is stale, the scheduler has this discarded with the rest of its region's.
        self.outputs
            .add(attempt.subtask, snapshot.pending, collected);
        let sizes = partitions
            .iter_mut()
            .map(|(edge, partition)| (*edge, std::mem::take(&mut partition.subpartition_bytes)));
        let sizes: Vec<_> = sizes
            .filter(|(edge, _)| self.runnable.graph.edge(*edge).target().is_auto())
            .collect();
        if self.tell(|scheduler| scheduler.finished_with(attempt, &sizes)) == Verdict::Stale {
            return self
                .board()
                .end_attempt(attempt, ExecutionState::Cancelled, None);
        }
        self.board()
            .end_attempt(attempt, ExecutionState::Finished, None);
        for (edge, partition) in partitions {
            self.network
                .result(edge)
                .publish(attempt.subtask.index as usize, partition);
        }
    }

    fn stopped(&mut self, attempt: ExecutionAttemptId, stop: Stop) {
        if !self.board().scheduler.is_live(attempt) {
            self.tell(|scheduler| scheduler.cancelled(attempt));
            return self
                .board()
                .end_attempt(attempt, ExecutionState::Cancelled, None);
        }
        let lost = match *stop.reason() {
            Reason::PartitionLost { edge, producer, .. } => {
                Some(PartitionId::new(edge, producer as u32))
            }
            _ => None,
        };
        let vertex = self
            .runnable
            .graph
            .vertex(attempt.subtask.vertex)
            .name()
            .to_owned();
        let failure = SubtaskFailure {
            vertex,
            subtask: attempt.subtask.index as usize,
            attempt: attempt.attempt,
            cause: stop.into_cause(),
        };
        tracing::warn!(%failure);
        let message = failure.cause.to_string();
        self.board()
            .end_attempt(attempt, ExecutionState::Failed, Some(message));

        let is_remade = lost.is_some_and(|partition| self.remake(partition));
        let restart = self.tell(|scheduler| scheduler.failed(attempt));
        let delay = match is_remade {
            true => Some(Duration::ZERO),
            false => failure
                .cause
                .is_recoverable()
                .then(|| self.restarts.take(Instant::now()))
                .flatten(),
        };
        let Some(delay) = delay else {
            return self.fail(failure.into());
        };
        self.board().restarts += 1;
        let regions = restart.iter().flat_map(Restart::regions);
        tracing::info!(regions = regions.clone().count(), ?delay, "restarting");
        self.delays
            .extend(regions.map(|&region| (region, (Instant::now(), delay))));
    }

    /// Tells the scheduler that a partition is lost, and says whether to remake it for free.
    fn remake(&mut self, partition: PartitionId) -> bool {
        let source = self.runnable.graph.edge(partition.edge).source().id();
        self.tell(|scheduler| {
            let producer = scheduler
                .graph()
                .subtask(ExecutionVertexId::new(source, partition.index));
            let attempt = producer.map(|producer| producer.current_execution().id());
            attempt.map_or(Ok(None), |attempt| {
                scheduler.partition_lost(attempt, partition.edge)
            })
        });
        let remakes = self.remakes.entry(partition).or_default();
        *remakes += 1;
        *remakes <= MAX_REMAKES
    }
}

/// If the coordinator itself panics, the scope must still be able to join its threads.
impl Drop for Coordinator<'_, '_> {
    fn drop(&mut self) {
        self.running.values().for_each(|mailbox| mailbox.cancel());
    }
}
