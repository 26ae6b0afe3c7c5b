//! One attempt of one subtask, in a process of its own.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::sync::{Arc, Mutex};
use std::task::Waker;
use std::time::Duration;

use jobgraph_runtime::graph::{JobVertex, JobVertexId};

use super::ledger::{Ledger, PastLimit, Phase, Stored, damaged_state};
use super::link::LinkOutlet;
use super::{Failure, Inbound, Link, Outbound, Splits, Status, decode, encode};
use crate::error::{Reason, Stop};
use crate::exchange::{Barrier, Batch, Gate, Mailbox, Outlet, PipelinedGate};
use crate::job::{Body, Submission};
use crate::memory::Memory;
use crate::record::Block;
use crate::sink::Committer;
use crate::sync::{catch_panic, lock};
use crate::task::{Deployment, Host, Meter, Mode, Restored, Snapshot, Subtask};

const STATUS_INTERVAL: Duration = Duration::from_millis(200);
/// A `collect` that holds this much memory will not fit its limit once it is encoded.
const HOPELESS_COLLECT_BYTES: u64 = 1 << 30;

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
    splits: &Splits,
    link: Arc<dyn Link>,
    inbound: impl Iterator<Item = Inbound> + Send,
) {
    let vertex = job.graph().vertex(assignment.vertex);
    let runnable = job.runnable.vertex(vertex.id());
    let memory = Memory::new(job.options.memory, job.options.spill_folder.clone());
    let buffer_bytes = memory.buffer_bytes(vertex.inputs().len() + vertex.outputs().len());
    let worker = &Worker {
        mode: job.mode(),
        assignment,
        vertex,
        body: runnable.body,
        committer: runnable.description.committer,
        collects: runnable.description.collects,
        ledger: Arc::new(Mutex::new(Ledger::new(
            link.clone(),
            assignment.limits.state_bytes,
        ))),
        link,
        mailbox: Mailbox::new(vertex.inputs().map(|_| 1), buffer_bytes),
        meter: Arc::default(),
        memory,
        buffer_bytes,
    };
    // Before the first barrier can be answered, and so before the other threads start.
    let restored = catch_panic(|| worker.restore());
    std::thread::scope(|scope| {
        let (running, stopped) = channel::<()>();
        scope.spawn(move || worker.guard(|| worker.listen(inbound)));
        scope.spawn(move || worker.guard(|| worker.report(&stopped)));
        worker.guard(|| worker.run(splits, restored?));
        drop(running);
    });
}

struct Worker<'p> {
    mode: Mode,
    assignment: &'p Assignment,
    vertex: JobVertex<'p>,
    body: &'p dyn Body,
    committer: Option<&'p dyn Committer>,
    collects: bool,
    link: Arc<dyn Link>,
    ledger: Arc<Mutex<Ledger>>,
    mailbox: Arc<Mailbox>,
    meter: Arc<Meter>,
    memory: Arc<Memory>,
    buffer_bytes: usize,
}

impl Worker<'_> {
    /// Reports a failure of `work`, and stops the chain.
    fn guard(&self, work: impl FnOnce() -> Result<(), Stop>) {
        let Err(stop) = catch_panic(work) else {
            return;
        };
        if !matches!(stop.reason(), Reason::Cancelled) {
            let cause = stop.into_cause();
            let failure = Failure {
                vertex: self.vertex.name().to_owned(),
                subtask: self.assignment.index,
                attempt: self.assignment.attempt,
                is_recoverable: cause.is_recoverable()
                    && cause.downcast_ref::<PastLimit>().is_none(),
                cause: (&cause).into(),
            };
            // If the executor is gone, there is nobody to tell.
            _ = self.link.send(Outbound::Failure(&failure));
        }
        self.mailbox.cancel();
    }

    fn restore(&self) -> Result<Option<Phase>, Stop> {
        let Some((checkpoint, state)) = &self.assignment.restored else {
            return Ok(None);
        };
        let Stored { phase, uncommitted } = decode(state).ok_or_else(damaged_state)?;
        lock(&self.ledger).restore(*checkpoint, uncommitted);
        self.commit(*checkpoint)?;
        Ok(Some(phase))
    }

    fn commit(&self, checkpoint: u64) -> Result<(), Stop> {
        let commit = |sink| lock(&self.ledger).commit(checkpoint, sink);
        self.committer.map_or(Ok(()), commit)
    }

    fn run(&self, splits: &Splits, restored: Option<Phase>) -> Result<(), Stop> {
        let snapshot = match restored {
            Some(Phase::Ended { collected }) => return self.end(Vec::new(), collected),
            Some(Phase::Running(snapshot)) => Some(snapshot),
            None => None,
        };
        let deployment = self.deployment(splits, snapshot);
        let finished = deployment.run(self.body, Duration::ZERO)?;
        let collected = finished.collected.map(Batch::into_block).transpose()?;
        self.end(
            finished.snapshot.pending,
            collected.map(Arc::unwrap_or_clone),
        )
    }

    fn end(&self, pending: Vec<Block>, collected: Option<Block>) -> Result<(), Stop> {
        self.mailbox.cancel();
        let blocks = pending.iter().chain(&collected);
        let bytes: usize = blocks
            .map(|block| block.payload_bytes().max(block.len()))
            .sum();
        if bytes > self.assignment.limits.result_bytes {
            return Err(self.too_large_a_result());
        }
        lock(&self.ledger).end(pending, collected)
    }

    fn too_large_a_result(&self) -> Stop {
        let (what, help) = match self.collects {
            true => ("`collect` returns", "write the records to files instead"),
            false => (
                "a sink hands over",
                "let its pending values name the output rather than hold it",
            ),
        };
        let limit = self.assignment.limits.result_bytes;
        Stop::user(PastLimit(format!(
            "on a cluster, {what} at most {limit} bytes from each subtask of this vertex; {help}"
        )))
    }

    fn deployment(&self, splits: &Splits, snapshot: Option<Snapshot>) -> Deployment {
        let index = self.assignment.index as usize;
        let parallelism = self.assignment.parallelism as usize;
        let own = |all: &Vec<Block>| {
            all.iter()
                .skip(index)
                .step_by(parallelism)
                .cloned()
                .collect()
        };
        let host = LinkHost {
            splits: RefCell::new(splits.0[self.vertex.id().index()].iter().map(own).collect()),
            ledger: self.ledger.clone(),
        };
        let gates = self.vertex.inputs().enumerate().map(|(queue, edge)| {
            let gate: Box<dyn Gate> = Box::new(PipelinedGate::new(queue));
            (edge.id(), RefCell::new(gate))
        });
        let outlets = self.vertex.outputs().enumerate().map(|(output, edge)| {
            let (link, count) = (self.link.clone(), self.assignment.subpartitions[output]);
            let outlet: Box<dyn Outlet> =
                Box::new(LinkOutlet::new(link, edge, output, count, self.mode));
            (edge.id(), RefCell::new(outlet))
        });
        Deployment {
            subtask: Subtask {
                vertex: self.vertex.name().into(),
                index,
                parallelism,
                attempt: self.assignment.attempt,
                waker: Waker::from(self.mailbox.clone()),
            },
            mode: self.mode,
            host: Box::new(host),
            mailbox: self.mailbox.clone(),
            memory: self.memory.clone(),
            meter: self.meter.clone(),
            buffer_bytes: self.buffer_bytes,
            gates: gates.collect(),
            outlets: outlets.collect(),
            restored: snapshot.map(|own| restored_in_place(own, index, parallelism)),
        }
    }

    /// The mailbox refuses only what a chain that has stopped has no use for, so its errors are ignored.
    fn listen(&self, inbound: impl Iterator<Item = Inbound>) -> Result<(), Stop> {
        let (mut open_inputs, mut after) = (self.vertex.inputs().len(), 0);
        for message in inbound {
            match message {
                Inbound::Batch(input, bytes) => {
                    let block = Block::from_bytes(bytes)
                        .ok_or_else(|| Stop::user("a batch is cut short"))?;
                    _ = self.mailbox.send(input, after, block.into(), || ());
                }
                Inbound::End(input) => {
                    open_inputs -= 1;
                    _ = self.mailbox.send_end(input, after, || ());
                }
                Inbound::Barrier(checkpoint) => {
                    if lock(&self.ledger).expect(checkpoint, self.meter.is_caught_up())? {
                        self.pass_on(checkpoint, after, open_inputs);
                        after = checkpoint;
                    }
                }
                Inbound::Commit(checkpoint) => self.commit(checkpoint)?,
                Inbound::Close => {
                    let status = Status::read(&self.meter, Some(lock(&self.ledger).result()));
                    let closed = self.link.send(Outbound::Closed(&encode(&status)));
                    return closed.map_err(Stop::user);
                }
            }
        }
        Err(Stop::cancelled())
    }

    fn pass_on(&self, checkpoint: u64, after: u64, open_inputs: usize) {
        let barrier = Barrier {
            checkpoint,
            is_last: false,
        };
        if open_inputs == 0 {
            self.mailbox.trigger(barrier);
        }
        for _ in 0..open_inputs {
            _ = self.mailbox.send_barrier(after, barrier, || ());
        }
    }

    fn report(&self, stopped: &Receiver<()>) -> Result<(), Stop> {
        let mut is_running = true;
        while is_running {
            is_running = stopped.recv_timeout(STATUS_INTERVAL) == Err(RecvTimeoutError::Timeout);
            let status = Status::read(&self.meter, None);
            let is_hopeless = status.counters.bytes_out > HOPELESS_COLLECT_BYTES
                || status.counters.records_out > self.assignment.limits.result_bytes as u64;
            if is_running && self.collects && is_hopeless {
                return Err(self.too_large_a_result());
            }
            _ = self.link.send(Outbound::Status(&encode(&status)));
        }
        Ok(())
    }
}

/// A worker has only its own snapshot, and at an unchanged parallelism it reads no other.
fn restored_in_place(own: Snapshot, index: usize, parallelism: usize) -> Restored {
    let empty = Snapshot {
        sections: vec![Vec::new(); own.sections.len()],
        pending: Vec::new(),
    };
    let mut snapshots = vec![empty; parallelism];
    snapshots[index] = own;
    Restored {
        snapshots: snapshots.into(),
        keys_are_in_place: true,
    }
}

struct LinkHost {
    /// For each source. Split `i` belongs to subtask `i` modulo the parallelism.
    splits: RefCell<Vec<VecDeque<Block>>>,
    ledger: Arc<Mutex<Ledger>>,
}

impl Host for LinkHost {
    fn next_split(&self, source: usize) -> Option<Block> {
        self.splits.borrow_mut()[source].pop_front()
    }

    fn acknowledge(&self, barrier: Barrier, snapshot: Snapshot) -> Result<(), Stop> {
        lock(&self.ledger).acknowledge(barrier.checkpoint, snapshot)
    }
}
