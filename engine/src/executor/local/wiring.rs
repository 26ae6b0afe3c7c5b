//! Connects the subtasks of a region to each other, and to blocking results.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use jobgraph_runtime::graph::{JobEdgeId, Pattern, Routing};
use jobgraph_runtime::plan::{
    ExecutionAttemptId, ExecutionGraph, ExecutionVertex, ExecutionVertexId, InputGate, OutputGate,
    SchedulingRegion,
};

use crate::base::{Barrier, Mode, Stop, Subtask};
use crate::exchange::{
    BlockingGate, BlockingResult, BlockingWriter, ConsumerGroup, Gate, Mailbox, PipelinedGate,
    PipelinedWriter, ResultWriter,
};
use crate::job::{CheckedJob, JobHandle, Message};
use crate::memory::{Environment, Memory};
use crate::state::Snapshot;
use crate::task::{CheckpointResponder, Start, Task};

/// What all regions of a job share.
pub(super) struct Network {
    memory: Arc<Memory>,
    mode: Mode,
    results: HashMap<JobEdgeId, Arc<BlockingResult>>,
}

impl Network {
    pub(super) fn new(job: &CheckedJob<'_>) -> Self {
        let (memory, mode) = (job.memory(), job.mode);
        let blocking = job.graph.edges().filter(|edge| edge.is_blocking());
        let results = blocking
            .map(|edge| (edge.id(), BlockingResult::new(edge.id(), &memory)))
            .collect();
        Network {
            memory,
            mode,
            results,
        }
    }

    pub(super) fn result(&self, edge: JobEdgeId) -> &Arc<BlockingResult> {
        &self.results[&edge]
    }

    /// Prepares a region's subtasks. About `concurrent` regions of its size share the buffer budget.
    pub(super) fn region<'n>(
        &'n self,
        plan: &'n ExecutionGraph,
        region: SchedulingRegion<'n>,
        concurrent: usize,
    ) -> Wiring<'n> {
        let ends = |subtask: ExecutionVertex<'_>| {
            subtask.vertex().inputs().len() + subtask.vertex().outputs().len()
        };
        let buffer_bytes = self
            .memory
            .buffer_bytes(region.subtasks().map(ends).sum::<usize>() * concurrent);
        let mailbox = |subtask: ExecutionVertex<'_>| {
            let pipelined = subtask
                .input_gates()
                .filter(|gate| !self.results.contains_key(&gate.edge));
            (
                subtask.id(),
                Mailbox::new(pipelined.map(|gate| gate.producers.len()), buffer_bytes),
            )
        };
        let mailboxes = region.subtasks().map(mailbox).collect();
        Wiring {
            network: self,
            plan,
            buffer_bytes,
            mailboxes,
            groups: HashMap::new(),
        }
    }
}

pub(super) struct Wiring<'n> {
    network: &'n Network,
    plan: &'n ExecutionGraph,
    buffer_bytes: usize,
    mailboxes: HashMap<ExecutionVertexId, Arc<Mailbox>>,
    /// By edge and first consumer.
    groups: HashMap<(JobEdgeId, u32), Arc<ConsumerGroup>>,
}

impl Wiring<'_> {
    pub(super) fn task(
        &mut self,
        subtask: ExecutionVertex<'_>,
        handle: &JobHandle,
        start: RefCell<Start>,
    ) -> Task {
        let (attempt, mailbox) = (
            subtask.current_execution().id(),
            self.mailboxes[&subtask.id()].clone(),
        );
        let gate = |gate: InputGate| (gate.edge, RefCell::new(self.gate(gate, &mailbox)));
        let gates = subtask.input_gates().map(gate).collect();
        let writer = |gate: OutputGate| (gate.edge, RefCell::new(self.writer(gate)));
        Task {
            writers: subtask.output_gates().map(writer).collect(),
            subtask: Subtask::new(
                subtask.vertex().name(),
                attempt,
                subtask.parallelism(),
                mailbox.clone().into(),
            ),
            env: Environment {
                mode: self.network.mode,
                memory: self.network.memory.clone(),
                meter: Arc::default(),
                cancellation: mailbox.cancellation.clone(),
            },
            mailbox,
            responder: Box::new(Responder(attempt, handle.clone())),
            buffer_bytes: self.buffer_bytes,
            gates,
            start,
        }
    }

    fn gate(&self, gate: InputGate, mailbox: &Arc<Mailbox>) -> Box<dyn Gate> {
        let Some(result) = self.network.results.get(&gate.edge) else {
            return Box::new(PipelinedGate::new(
                mailbox.clone(),
                self.queue_of(gate.edge),
            ));
        };
        let turn = if gate.shared {
            (gate.position as usize, gate.group_size as usize)
        } else {
            (0, 1)
        };
        Box::new(BlockingGate::new(
            result.clone(),
            widen(gate.producers),
            widen(gate.subpartitions),
            turn,
            mailbox.clone().into(),
        ))
    }

    fn writer(&mut self, gate: OutputGate) -> Box<dyn ResultWriter> {
        if let Some(result) = self.network.results.get(&gate.edge) {
            return Box::new(BlockingWriter::new(
                result.clone(),
                gate.subpartitions as usize,
            ));
        }
        let consumers = gate
            .consumers
            .expect("both ends of a pipelined edge are in one stage");
        let group = (gate.edge, consumers.start);
        if !self.groups.contains_key(&group) {
            self.groups
                .insert(group, Arc::new(self.consumer_group(gate.edge, consumers)));
        }
        Box::new(PipelinedWriter::new(self.groups[&group].clone()))
    }

    fn consumer_group(&self, id: JobEdgeId, consumers: Range<u32>) -> ConsumerGroup {
        let result = self.plan.result(id);
        let edge = result.edge();
        let readers = match edge.pattern() {
            _ if edge.routing() == Routing::Broadcast => None,
            Pattern::AllToAll => Some(
                result
                    .reads()
                    .enumerate()
                    .flat_map(|(reader, range)| range.map(move |_| reader))
                    .collect(),
            ),
            Pattern::Pointwise => Some((0..consumers.len()).collect()),
        };
        let mailbox =
            |index| self.mailboxes[&ExecutionVertexId::new(edge.target().id(), index)].clone();
        ConsumerGroup {
            edge: id,
            mailboxes: consumers.map(mailbox).collect(),
            queue: self.queue_of(id),
            readers,
        }
    }

    /// A mailbox has a queue for each pipelined input, in their order.
    fn queue_of(&self, id: JobEdgeId) -> usize {
        let inputs = self.plan.job_graph().edge(id).target().inputs();
        inputs
            .take_while(|edge| edge.id() != id)
            .filter(|edge| !edge.is_blocking())
            .count()
    }
}

struct Responder(ExecutionAttemptId, JobHandle);

impl CheckpointResponder for Responder {
    fn acknowledge(&self, barrier: Barrier, snapshot: Snapshot) -> Result<(), Stop> {
        self.1
            .send(Message::Acknowledged(self.0, barrier, snapshot));
        Ok(())
    }

    fn caught_up(&self) {
        self.1.send(Message::CaughtUp);
    }
}

pub(super) fn widen(range: Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}
