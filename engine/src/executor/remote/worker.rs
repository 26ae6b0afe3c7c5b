//! One attempt of one subtask, in a process of its own.

use std::cell::RefCell;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jobgraph_runtime::graph::{JobEdgeId, JobVertex, JobVertexId};
use jobgraph_runtime::plan::ExecutionVertexId;

use super::checkpoints::WorkerCheckpoints;
use super::link::{LinkWriter, decode_watermark};
use super::worker_store::{Ended, LimitExceeded, Start, WorkerStore};
use super::{Failure, Inbound, JobSplits, Link, Outbound, Status, encode};
use crate::base::{
    Barrier, Block, Cause, Clock, Stop, Subtask, SubtaskFailure, Watermark, catch_panic, lock,
};
use crate::checkpoint::SharedFolder;
use crate::exchange::{
    Batch, ChannelWatermark, Element, Gate, Mailbox, PipelinedGate, ResultWriter,
};
use crate::job::{CheckedJob, CheckedVertex, Submission, commit_sources, splits_of};
use crate::memory::Environment;
use crate::state::{Restored, Snapshot};
use crate::stream::sink::Commit;
use crate::task::{CheckpointResponder, InitialState, SourceStart, Task, TaskTime, stack_bytes};

const STATUS_INTERVAL: Duration = Duration::from_millis(200);
/// A `collect` that holds this much memory will not fit its limit once it is encoded.
const MAX_COLLECT_HEAP_BYTES: u64 = 1 << 30;

/// Which attempt a worker is to run.
#[derive(Debug)]
pub struct Assignment {
    /// The subtask's vertex.
    pub vertex: JobVertexId,
    /// The subtask's index.
    pub index: u32,
    /// How many subtasks the vertex has.
    pub parallelism: u32,
    /// The attempt's number.
    pub attempt: u32,
    /// How many subpartitions each output has.
    pub subpartitions: Vec<usize>,
    /// A checkpoint, and the subtask's [`Outbound::State`] in it.
    pub restored: Option<(u64, Vec<u8>)>,
    /// What the executor can carry.
    pub limits: Limits,
}

/// The most that one subtask may hand to the executor at once.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// For its state in a checkpoint.
    pub state_bytes: usize,
    /// For what it collects, or leaves for its sink to commit.
    pub result_bytes: usize,
}

/// Runs an attempt. Returns once it is closed, or `inbound` has ended.
pub fn work(
    job: &Submission<'_>,
    assignment: &Assignment,
    splits: &JobSplits,
    link: Arc<dyn Link>,
    inbound: impl Iterator<Item = Inbound> + Send,
) {
    let vertex = job.graph().vertex(assignment.vertex);

    let checked = job.job.vertex(vertex.id());
    let store = Arc::new(WorkerStore::new(
        &job.job,
        assignment,
        splits.folder(&job.job),
    ));
    let memory = job.job.memory(store.storage());
    let buffer_bytes = memory.buffer_bytes(vertex.inputs().len() + vertex.outputs().len());
    let mailbox = Mailbox::new(vertex.inputs().map(|_| 1), buffer_bytes);
    let sources = checked.description.sources.iter();
    let sections = sources.filter_map(|source| source.section).collect();
    let checkpoints = WorkerCheckpoints::new(link.clone(), store.clone(), sections);
    let worker = &Worker {
        job: &job.job,
        assignment,
        splits,
        vertex,
        checked,
        store,
        checkpoints: Arc::new(Mutex::new(checkpoints)),
        link,
        env: Environment::new(job.job.mode, memory, mailbox.cancellation.clone()),
        mailbox,
    };
    // Before the first barrier can be answered, and so before the other threads start.
    let mut membership = None;
    let restored = catch_panic(|| {
        let folder = worker.store.folder();
        membership = folder
            .map(SharedFolder::join)
            .transpose()
            .map_err(Stop::user)?;
        worker.restore()
    });
    std::thread::scope(|scope| {
        let (running, stopped) = channel::<()>();
        scope.spawn(move || worker.report_failure_of(|| worker.listen(inbound)));
        scope.spawn(move || worker.report_failure_of(|| worker.report(&stopped)));
        let run = move || {
            let _running = running;
            worker.report_failure_of(|| worker.run(restored?));
        };
        let thread = std::thread::Builder::new().stack_size(stack_bytes());
        if let Err(error) = thread.spawn_scoped(scope, run) {
            worker.report_failure_of(|| Err(Cause::Thread(error).into()));
        }
    });
}

struct Worker<'p> {
    job: &'p CheckedJob<'p>,
    assignment: &'p Assignment,
    splits: &'p JobSplits,
    store: Arc<WorkerStore>,
    vertex: JobVertex<'p>,
    checked: &'p CheckedVertex<'p>,
    link: Arc<dyn Link>,
    checkpoints: Arc<Mutex<WorkerCheckpoints>>,
    mailbox: Arc<Mailbox>,
    env: Environment,
}

impl Worker<'_> {
    /// Reports a failure of `work`, and stops the chain.
    fn report_failure_of(&self, work: impl FnOnce() -> Result<(), Stop>) {
        let Err(stop) = catch_panic(work) else {
            return;
        };
        if !stop.is_cancellation() {
            let location = stop.location();
            let failure = SubtaskFailure {
                vertex: self.vertex.name().to_owned(),
                subtask: self.assignment.index as usize,
                attempt: self.assignment.attempt,
                cause: stop.into_cause(),
            };
            let mut failure = Failure::new(&failure);
            failure.location = location;
            // If the executor is gone, there is nobody to tell.
            _ = self.link.send(Outbound::Failure(&failure));
        }
        self.mailbox.cancel();
    }

    fn restore(&self) -> Result<Start, Stop> {
        let (start, uncommitted) = self.store.start(self.job, self.assignment)?;
        if let Some((checkpoint, _)) = self.assignment.restored {
            lock(&self.checkpoints).restore(checkpoint, uncommitted);
            self.commit(checkpoint)?;
        }
        Ok(start)
    }

    fn commit(&self, checkpoint: u64) -> Result<(), Stop> {
        let description = &self.checked.description;
        self.store
            .complete(checkpoint, description.committer.is_some())?;
        let covered = [lock(&self.checkpoints).take_covered(checkpoint)];
        let commit = Commit::new(Some(self.store.id_of(checkpoint)), self.splits.run());
        if let Some(sink) = description.committer {
            sink.commit(&covered[0].pending, &commit)?;
        }
        lock(&self.checkpoints).set_committed(checkpoint);
        commit_sources(&description.sources, &covered, &commit)
    }

    fn run(&self, start: Start) -> Result<(), Stop> {
        let task = match start {
            Start::Ended { collected } => {
                self.repeat_last_watermark()?;
                return self.end(Snapshot::default(), collected);
            }
            Start::Running(restored) => self.task(restored),
        };
        let finished = task
            .run(self.checked.body, Duration::ZERO)
            .inspect_err(|_| {
                let abandoned = std::mem::take(&mut lock(&self.checkpoints).abandoned);
                if let Some(sink) = self
                    .checked
                    .description
                    .committer
                    .filter(|_| !abandoned.is_empty())
                {
                    _ = catch_panic(|| sink.discard(&abandoned));
                }
            })?;
        let collected = finished.collected.map(Batch::into_block).transpose()?;
        self.end(finished.snapshot, collected.map(Arc::unwrap_or_clone))
    }

    /// Restored consumers do not know that this subtask had finished.
    fn repeat_last_watermark(&self) -> Result<(), Stop> {
        let producer = self.assignment.index as usize;
        let mut writers = self
            .writers()
            .filter(|_| self.checked.description.has_event_time);
        writers.try_for_each(|(_, mut writer)| {
            writer.watermark(&self.env, producer, &Watermark::FINISHED)
        })
    }

    fn writers(&self) -> impl Iterator<Item = (JobEdgeId, Box<dyn ResultWriter>)> {
        self.vertex.outputs().enumerate().map(|(output, edge)| {
            let (link, count) = (self.link.clone(), self.assignment.subpartitions[output]);
            let writer = LinkWriter::new(link, edge, output, count, self.env.mode);
            (edge.id(), Box::new(writer) as _)
        })
    }

    fn end(&self, last: Snapshot, collected: Option<Block>) -> Result<(), Stop> {
        self.mailbox.cancel();
        let Snapshot { sections, pending } = last;
        let sent = pending.iter().filter(|_| self.store.folder().is_none());
        let blocks = sent.chain(&collected);
        let bytes: usize = blocks
            .map(|block| block.payload_bytes().max(block.len()))
            .sum();
        if bytes > self.assignment.limits.result_bytes {
            return Err(self.too_large_a_result());
        }
        lock(&self.checkpoints).end(
            pending,
            Ended {
                sections,
                collected,
            },
        )
    }

    fn too_large_a_result(&self) -> Stop {
        let (what, help) = match self.checked.description.collects {
            true => ("`collect` returns", "write the records to files instead"),
            false => (
                "a sink hands over",
                "let its pending values name the output rather than hold it",
            ),
        };
        let limit = self.assignment.limits.result_bytes;
        Stop::user(LimitExceeded(format!(
            "on a cluster, {what} at most {limit} bytes from each subtask of this vertex; {help}"
        )))
    }

    fn task(&self, restored: Option<Restored>) -> Task {
        let assignment = self.assignment;
        let (index, parallelism) = (assignment.index as usize, assignment.parallelism as usize);
        let attempt =
            ExecutionVertexId::new(assignment.vertex, assignment.index).attempt(assignment.attempt);
        let listings = self.splits.listings[assignment.vertex.index()].iter();
        let sources = listings.zip(&self.checked.description.sources);
        let sources = sources.map(|((splits, claims), source)| SourceStart {
            splits: splits_of(splits, index, parallelism),
            hint: self.job.split_hint(source, 1),
            claims: claims[..].into(),
        });
        let gates = self.vertex.inputs().enumerate().map(|(queue, edge)| {
            let gate: Box<dyn Gate> =
                Box::new(PipelinedGate::new(self.mailbox.clone(), queue, None));
            (edge.id(), RefCell::new(gate))
        });
        let writers = (self.writers()).map(|(edge, writer)| (edge, RefCell::new(writer)));
        let (name, waker) = (self.vertex.name(), self.mailbox.clone().into());
        let mut start = InitialState::new(sources.collect(), restored);
        start.get_mut().cache_folder = self.splits.cache_folder.clone();
        Task {
            subtask: Subtask {
                is_remote: true,
                ..Subtask::new(name, attempt, assignment.parallelism, waker, self.env.mode)
            },
            env: self.env.clone(),
            mailbox: self.mailbox.clone(),
            responder: Box::new(self.checkpoints.clone()),
            time: TaskTime::new(Clock::System),
            gates: gates.collect(),
            writers: writers.collect(),
            start,
        }
    }

    /// The mailbox fails only once the body has stopped, so its errors are ignored.
    fn listen(&self, inbound: impl Iterator<Item = Inbound>) -> Result<(), Stop> {
        let (mut open_inputs, mut last_barrier) = (self.vertex.inputs().len(), 0);
        let mut channels = Vec::new();
        for message in inbound {
            match message {
                Inbound::Channels(counts) => channels = counts,
                Inbound::Batch(input, bytes) => {
                    let element = element_of(bytes, channels.get(input).copied())
                        .ok_or_else(|| Stop::user("a batch is cut short"))?;
                    _ = self.mailbox.send(input, last_barrier, element, || ());
                }
                Inbound::End(input) => {
                    open_inputs -= 1;
                    _ = self.mailbox.send_end(input, last_barrier, || ());
                }
                Inbound::Barrier(checkpoint) => {
                    if lock(&self.checkpoints)
                        .on_barrier(checkpoint, self.env.meter.is_caught_up())?
                    {
                        self.inject_barrier(checkpoint, last_barrier, open_inputs);
                        last_barrier = checkpoint;
                    }
                }
                Inbound::Commit(checkpoint) => self.commit(checkpoint)?,
                Inbound::Close => {
                    let status =
                        Status::read(&self.env.meter, Some(lock(&self.checkpoints).result()?));
                    let closed = self.link.send(Outbound::Closed(&encode(&status)));
                    return closed.map_err(Stop::user);
                }
            }
        }
        Err(Stop::cancelled())
    }

    fn inject_barrier(&self, checkpoint: u64, last_barrier: u64, open_inputs: usize) {
        let barrier = Barrier {
            checkpoint,
            is_last: false,
        };
        if open_inputs == 0 {
            self.mailbox.trigger(barrier);
        }
        for _ in 0..open_inputs {
            _ = self.mailbox.send_barrier(last_barrier, barrier, || ());
        }
    }

    fn report(&self, stopped: &Receiver<()>) -> Result<(), Stop> {
        let mut is_running = true;
        while is_running {
            is_running = stopped.recv_timeout(STATUS_INTERVAL) == Err(RecvTimeoutError::Timeout);
            let status = Status::read(&self.env.meter, None);
            let is_too_large = status.counters.bytes_out > MAX_COLLECT_HEAP_BYTES
                || status.counters.records_out > self.assignment.limits.result_bytes as u64;
            if is_running && self.checked.description.collects && is_too_large {
                return Err(self.too_large_a_result());
            }
            _ = self.link.send(Outbound::Status(&encode(&status)));
        }
        Ok(())
    }
}

fn element_of(bytes: Vec<u8>, channels: Option<usize>) -> Option<Element> {
    Some(match decode_watermark(&bytes) {
        Some((producer, watermark)) => Element::Watermark(ChannelWatermark {
            producer,
            channels: channels?,
            watermark,
        }),
        None => Block::from_bytes(bytes)?.into(),
    })
}

impl CheckpointResponder for Arc<Mutex<WorkerCheckpoints>> {
    fn acknowledge(&self, barrier: Barrier, snapshot: Snapshot) -> Result<(), Stop> {
        lock(self).acknowledge(barrier.checkpoint, snapshot)
    }

    fn abandon(&self, pending: Vec<Block>) {
        lock(self).abandoned = pending;
    }
}
