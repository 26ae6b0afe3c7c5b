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

use super::cores;
use crate::base::{Barrier, Block, Stop, Subtask};
use crate::exchange::{
    BlockingGate, BlockingResult, BlockingWriter, ConsumerGroup, Demand, Gate, Mailbox,
    PipelinedGate, PipelinedWriter, ResultWriter,
};
use crate::job::{CheckedJob, JobHandle, Message};
use crate::memory::{Environment, Memory};
use crate::state::Snapshot;
use crate::task::{CheckpointResponder, InitialState, Task, TaskTime};

/// What all regions of a job share.
pub(super) struct Network<'p> {
    job: &'p CheckedJob<'p>,
    memory: Arc<Memory>,
    pub(super) results: HashMap<JobEdgeId, Arc<BlockingResult>>,
}

impl<'p> Network<'p> {
    pub(super) fn new(job: &'p CheckedJob<'p>, memory: Arc<Memory>) -> Self {
        let blocking = job.graph.edges().filter(|edge| edge.is_blocking());
        let results = blocking.map(|edge| (edge.id(), BlockingResult::new(&memory)));
        Network {
            job,
            results: results.collect(),
            memory,
        }
    }

    pub(super) fn release(&self, edge: JobEdgeId, partitions: Range<u32>) {
        self.results[&edge].release(partitions);
    }

    /// The buffer budget is shared by as many regions like this one as may run at once.
    fn buffer_bytes(&self, region: SchedulingRegion<'_>, regions: usize) -> usize {
        let CheckedJob { options, mode, .. } = self.job;
        let slots = options.slots.map_or(cores(), |slots| slots as usize);
        let concurrent = match mode.runs_all_regions_at_once {
            true => regions,
            false => regions.min(slots.div_ceil(region.slots() as usize)),
        };
        let vertices = region.subtasks().map(|subtask| subtask.vertex());
        let ends = vertices.map(|vertex| vertex.inputs().len() + vertex.outputs().len());
        self.memory.buffer_bytes(ends.sum::<usize>() * concurrent)
    }
}

/// Makes the tasks of one region.
pub(super) struct Wiring<'n> {
    network: &'n Network<'n>,
    plan: &'n ExecutionGraph,
    mailboxes: HashMap<ExecutionVertexId, Arc<Mailbox>>,
    /// By edge and first consumer.
    groups: HashMap<(JobEdgeId, u32), Arc<ConsumerGroup>>,
    /// By edge and first producer.
    demands: HashMap<(JobEdgeId, u32), Arc<Demand>>,
}

impl<'n> Wiring<'n> {
    pub(super) fn new(
        network: &'n Network<'n>,
        plan: &'n ExecutionGraph,
        region: SchedulingRegion<'n>,
    ) -> Self {
        let buffer_bytes = network.buffer_bytes(region, plan.regions().len());
        let mailbox = |subtask: ExecutionVertex<'_>| {
            let gates = subtask.input_gates();
            let pipelined = gates.filter(|gate| !network.results.contains_key(&gate.edge));
            let channels = pipelined.map(|gate| gate.producers.len());
            let mailbox = Mailbox::new(channels, buffer_bytes);
            if network.job.mode.flushes_early {
                // Until the subtask has shown how fast it is.
                mailbox.limit_records(1);
            }
            (subtask.id(), mailbox)
        };
        Wiring {
            network,
            plan,
            mailboxes: region.subtasks().map(mailbox).collect(),
            groups: HashMap::new(),
            demands: HashMap::new(),
        }
    }

    pub(super) fn task(
        &mut self,
        subtask: ExecutionVertex<'_>,
        handle: &JobHandle,
        start: RefCell<InitialState>,
    ) -> Task {
        let Network { job, memory, .. } = self.network;
        let attempt = subtask.current_execution().id();
        let mailbox = self.mailboxes[&subtask.id()].clone();
        let (name, waker) = (subtask.vertex().name(), mailbox.clone().into());
        let gate = |gate: InputGate| (gate.edge, RefCell::new(self.gate(gate, &mailbox)));
        let gates = subtask.input_gates().map(gate).collect();
        subtask.output_gates().for_each(|_| mailbox.add_output());
        let writer = |gate: OutputGate| (gate.edge, RefCell::new(self.writer(gate)));
        Task {
            writers: subtask.output_gates().map(writer).collect(),
            subtask: Subtask::new(name, attempt, subtask.parallelism(), waker, job.mode),
            env: Environment::new(job.mode, memory.clone(), mailbox.cancellation.clone()),
            mailbox,
            responder: Box::new(Responder(attempt, handle.clone())),
            time: TaskTime::new(job.options.clock.clone()),
            gates,
            start,
        }
    }

    fn gate(&mut self, gate: InputGate, mailbox: &Arc<Mailbox>) -> Box<dyn Gate> {
        let mailbox = mailbox.clone();
        match self.network.results.get(&gate.edge) {
            Some(result) => Box::new(BlockingGate::new(result.clone(), gate, mailbox.into())),
            None => {
                let (queue, demand) = (self.queue_of(gate.edge), self.demand(gate));
                Box::new(PipelinedGate::new(mailbox, queue, Some(demand)))
            }
        }
    }

    fn demand(&mut self, gate: InputGate) -> Arc<Demand> {
        let source = self.plan.job_graph().edge(gate.edge).source().id();
        let mailbox = |index| self.mailboxes[&ExecutionVertexId::new(source, index)].clone();
        let demand = self.demands.entry((gate.edge, gate.producers.start));
        let new = || Demand::new(gate.producers.map(mailbox).collect(), self.network.job.mode);
        demand.or_insert_with(new).clone()
    }

    fn writer(&mut self, gate: OutputGate) -> Box<dyn ResultWriter> {
        if let Some(result) = self.network.results.get(&gate.edge) {
            let subpartitions = gate.subpartitions as usize;
            return Box::new(BlockingWriter::new(result.clone(), subpartitions));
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
            Pattern::AllToAll => {
                let reads = result.reads().enumerate();
                Some(
                    reads
                        .flat_map(|(reader, range)| range.map(move |_| reader))
                        .collect(),
                )
            }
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

    fn abandon(&self, pending: Vec<Block>) {
        self.1.send(Message::Abandoned(self.0, pending));
    }

    fn caught_up(&self) {
        self.1.send(Message::CaughtUp);
    }
}
