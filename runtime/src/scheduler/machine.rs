//! The scheduler's path without failures: queue, deploy, finish, release.

use super::decider::Decider;
use super::groups::{Change, EdgeGroups};
use super::partitions::fill;
use super::queue::RegionQueue;
use super::recording::Recording;
use super::{Command, JobStatus, NotEnoughSlots, SchedulerOptions, SlotLimit};
use crate::plan::{
    ExecutionGraph, ExecutionState, RegionId, RegionState, RestartSearch, StageId, SubtaskRun,
};
use std::collections::VecDeque;
use std::ops::Range;

/// Schedules one run of a job. See the [module](super) for how to drive it.
#[derive(Clone, Debug)]
pub struct Scheduler {
    pub(super) graph: ExecutionGraph,
    pub(super) options: SchedulerOptions,
    pub(super) status: JobStatus,
    pub(super) error: Option<NotEnoughSlots>,
    pub(super) commands: VecDeque<Command>,
    pub(super) queue: RegionQueue,
    /// By region: the subtasks whose current attempt has not ended.
    pub(super) active: Vec<u32>,
    used_slots: u32,
    pub(super) finished_regions: usize,
    /// Whether the last commands of the job are queued.
    is_terminating: bool,
    /// By edge: its groups, if it is blocking and its consumer is initialized.
    pub(super) groups: Vec<Option<Box<EdgeGroups>>>,
    /// Only a dynamic graph has one.
    pub(super) decider: Option<Decider>,
    pub(super) search: RestartSearch,
    /// Only a simulation has one.
    pub(super) recording: Option<Recording>,
}

impl Scheduler {
    /// Starts a run. A graph that comes from an earlier run starts afresh, undecided again.
    ///
    /// # Errors
    /// If the slot limit is strict, and some region needs more whatever is decided.
    pub fn new(graph: ExecutionGraph, options: SchedulerOptions) -> Result<Self, NotEnoughSlots> {
        let mut graph = afresh(graph);
        graph.is_scheduled = true;
        graph.partitions = vec![Vec::new(); graph.job.edges().len()];
        if let SlotLimit::Strict(slots) = options.slots {
            let largest = graph
                .stages()
                .max_by_key(|stage| (stage.min_slots_bound(), std::cmp::Reverse(stage.id())));
            largest.map_or(Ok(()), |stage| NotEnoughSlots::check(stage, Some(slots)))?;
        }
        let job = graph.job.clone();
        let sources = job
            .topological_order()
            .filter(|vertex| vertex.is_leader() && vertex.inputs().len() == 0);
        let hooks = job
            .topological_order()
            .map(|vertex| Command::Initialize(vertex.id()));
        let mut scheduler = Self {
            commands: hooks
                .chain(sources.map(|source| Command::CountSplits(source.id())))
                .collect(),
            groups: vec![None; job.edges().len()],
            decider: job.is_dynamic().then(|| Decider::new(&job)),
            active: Vec::with_capacity(graph.slots.len()),
            queue: RegionQueue::default(),
            search: RestartSearch::default(),
            recording: None,
            status: JobStatus::Running,
            error: None,
            used_slots: 0,
            finished_regions: 0,
            is_terminating: false,
            graph,
            options,
        };
        let mut stages: Vec<StageId> = scheduler
            .graph
            .stages()
            .filter(|stage| stage.is_initialized())
            .map(|stage| stage.id())
            .collect();
        stages.sort_unstable_by_key(|stage| scheduler.graph.stages[stage.index()].regions.start);
        stages.into_iter().for_each(|stage| scheduler.track(stage));
        Ok(scheduler)
    }

    /// The graph, with the live state of its subtasks, partitions and regions.
    pub fn graph(&self) -> &ExecutionGraph {
        &self.graph
    }

    /// Consumes the scheduler and returns its graph in the current state.
    pub fn into_graph(self) -> ExecutionGraph {
        self.graph
    }

    /// The job's status.
    pub fn status(&self) -> JobStatus {
        self.status
    }

    /// Why the scheduler itself failed the job, if it did: a decision made a region too large.
    pub fn error(&self) -> Option<&NotEnoughSlots> {
        self.error.as_ref()
    }

    /// How many slots the deployed regions hold.
    pub fn used_slots(&self) -> u32 {
        self.used_slots
    }

    /// The next thing to do. After `None` there is nothing more until the next event.
    ///
    /// Decisions are made and regions are deployed here, not when an event comes in. So an executor
    /// can report a batch of events first, or fail the job in answer to one.
    #[inline]
    pub fn next_command(&mut self) -> Option<Command> {
        loop {
            if let Some(command) = self.commands.pop_front() {
                return Some(command);
            }
            if self.status == JobStatus::Running {
                if self.decider.is_some() && self.grow() {
                    continue;
                }
                if let Some(command) = self.deploy_next() {
                    return Some(command);
                }
            }
            if !self.terminate() {
                return None;
            }
        }
    }

    /// Starts tracking a stage's regions. Call it in the order in which stages were initialized.
    pub(super) fn track(&mut self, stage: StageId) {
        let structure = self.graph.structure.clone();
        let members = &structure.stages[stage.index()].members;
        self.queue.grow_to(self.graph.regions().len());
        members
            .iter()
            .for_each(|member| self.track_outputs(member.vertex));
        members
            .iter()
            .for_each(|member| self.track_inputs(member.vertex));
        self.active.extend(
            self.graph
                .stage(stage)
                .regions()
                .map(|region| region.subtask_count()),
        );
        for index in self.graph.stages[stage.index()].regions.clone() {
            self.queue
                .offer(RegionId(index), &mut self.graph.region_states);
        }
    }

    /// Finishes the live subtasks at `positions`. Rare steps are out of line, so that this is small
    /// enough to inline.
    #[inline(always)]
    pub(super) fn finish(&mut self, run: SubtaskRun, positions: Range<usize>) {
        let stores_output = self.graph.vertices[run.vertex.index()].stores_output;
        fill(
            &mut self.graph.states[positions.clone()],
            ExecutionState::Finished,
        );
        if stores_output {
            self.publish_outputs(run);
        }
        for position in positions {
            let region = self.graph.region_of[position];
            if self.end_subtask(region) {
                self.finish_region(region);
            }
        }
    }

    #[inline(never)]
    fn publish_outputs(&mut self, run: SubtaskRun) {
        self.change_outputs(run, Change::Written);
        if let Some(decider) = &mut self.decider {
            decider.finished(&self.graph, run);
        }
    }

    #[inline(never)]
    fn finish_region(&mut self, region: RegionId) {
        self.graph.region_states[region.index()] = RegionState::Finished;
        self.finished_regions += 1;
        self.read_inputs(region);
    }

    /// Counts an ended subtask. If it was the region's last, frees the slots and returns `true`.
    #[inline]
    pub(super) fn end_subtask(&mut self, region: RegionId) -> bool {
        self.active[region.index()] -= 1;
        let was_last = self.active[region.index()] == 0;
        if was_last {
            self.used_slots -= self.graph.slots[region.index()];
        }
        was_last
    }

    #[inline]
    fn deploy_next(&mut self) -> Option<Command> {
        let (graph, used) = (&mut self.graph, self.used_slots);
        let region =
            self.queue
                .pop_if(&graph.region_states, |region| match self.options.slots {
                    SlotLimit::Unlimited => true,
                    SlotLimit::Strict(limit) | SlotLimit::Soft(limit) => {
                        used == 0 || used + graph.slots[region.index()] <= limit
                    }
                })?;
        self.used_slots += graph.slots[region.index()];
        graph.region_states[region.index()] = RegionState::Running;
        Some(Command::Deploy {
            region,
            attempt: graph.attempt(region),
        })
    }

    /// Advances towards a terminal status. Returns whether it may have queued commands.
    fn terminate(&mut self) -> bool {
        let all_finished = self.finished_regions == self.active.len() && self.graph.is_complete();
        let final_status = match self.status {
            JobStatus::Running if all_finished => JobStatus::Finished,
            JobStatus::Failing if self.used_slots == 0 => JobStatus::Failed,
            JobStatus::Cancelling if self.used_slots == 0 => JobStatus::Cancelled,
            _ => return false,
        };
        if std::mem::replace(&mut self.is_terminating, true) {
            self.status = final_status;
            return false;
        }
        self.release_remaining();
        if final_status == JobStatus::Finished {
            self.commands.extend(
                self.graph
                    .job
                    .topological_order()
                    .map(|vertex| Command::Finalize(vertex.id())),
            );
        }
        true
    }
}

/// The graph as it was before any run.
pub(super) fn afresh(graph: ExecutionGraph) -> ExecutionGraph {
    match graph.is_scheduled {
        true => ExecutionGraph::new(graph.job, graph.structure),
        false => graph,
    }
}
