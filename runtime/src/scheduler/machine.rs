//! The life of a job that does not fail: queue, deploy, finish, release.

use super::decider::Decider;
use super::partitions::{PartitionTracker, span};
use super::{
    Command, JobStatus, NotEnoughSlots, Release, ReleaseStrategy, SchedulerOptions, SlotLimit,
};
use crate::plan::{
    ExecutionGraph, ExecutionState, PartitionState, RegionId, RegionState, RestartSearch, StageId,
    SubtaskRun,
};
use std::collections::VecDeque;

/// Schedules one run of a job. See the [module](super) for how to drive it.
#[derive(Clone, Debug)]
pub struct Scheduler {
    pub(super) graph: ExecutionGraph,
    pub(super) options: SchedulerOptions,
    pub(super) status: JobStatus,
    pub(super) error: Option<NotEnoughSlots>,
    pub(super) commands: VecDeque<Command>,
    /// The regions that wait for slots, and some that have stopped doing so.
    queue: VecDeque<RegionId>,
    /// By region: its deployed subtasks that have not ended.
    pub(super) active: Vec<u32>,
    used_slots: u32,
    pub(super) finished_regions: usize,
    /// Whether the last commands of the job are queued.
    wound_up: bool,
    pub(super) partitions: PartitionTracker,
    /// Only a dynamic graph has one.
    pub(super) decider: Option<Decider>,
    pub(super) search: RestartSearch,
}

impl Scheduler {
    /// Starts a run. A graph that comes from an earlier run starts afresh, undecided again.
    ///
    /// # Errors
    /// If the slot limit is strict, and some region needs more whatever is decided.
    pub fn new(
        mut graph: ExecutionGraph,
        options: SchedulerOptions,
    ) -> Result<Self, NotEnoughSlots> {
        if graph.is_scheduled {
            graph = ExecutionGraph::new(graph.job, graph.structure);
        }
        graph.is_scheduled = true;
        if let SlotLimit::Strict(slots) = options.slots {
            let neediest = graph
                .stages()
                .max_by_key(|stage| (stage.min_slots_bound(), std::cmp::Reverse(stage.id())));
            neediest.map_or(Ok(()), |stage| NotEnoughSlots::check(stage, Some(slots)))?;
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
            partitions: PartitionTracker::new(&mut graph),
            decider: job.is_dynamic().then(|| Decider::new(&job)),
            active: vec![0; graph.slots.len()],
            queue: VecDeque::new(),
            search: RestartSearch::default(),
            status: JobStatus::Running,
            error: None,
            used_slots: 0,
            finished_regions: 0,
            wound_up: false,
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

    /// Gives up the graph, as it stands.
    pub fn into_graph(self) -> ExecutionGraph {
        self.graph
    }

    /// Where the job stands.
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
            if !self.wind_up() {
                return None;
            }
        }
    }

    /// Takes on the regions of a newly initialized stage.
    pub(super) fn track(&mut self, stage: StageId) {
        let structure = self.graph.structure.clone();
        let members = &structure.stages[stage.index()].members;
        members
            .iter()
            .for_each(|member| PartitionTracker::add_outputs(&mut self.graph, member.vertex));
        members
            .iter()
            .for_each(|member| self.partitions.add_inputs(&self.graph, member.vertex));
        self.active.resize(self.graph.regions().len(), 0);
        self.graph.stages[stage.index()]
            .regions
            .clone()
            .for_each(|index| self.reconsider(RegionId(index)));
    }

    /// Moves a region into or out of the queue, as its input allows.
    #[inline]
    pub(super) fn reconsider(&mut self, region: RegionId) {
        match (
            self.graph.region_states[region.index()],
            self.partitions.is_ready(region),
        ) {
            (RegionState::WaitingForInput, true) => {
                self.set_states(
                    region,
                    RegionState::WaitingForSlots,
                    ExecutionState::Scheduled,
                );
                self.queue.push_back(region);
            }
            (RegionState::WaitingForSlots, false) => {
                self.set_states(
                    region,
                    RegionState::WaitingForInput,
                    ExecutionState::Created,
                );
            }
            _ => {}
        }
    }

    pub(super) fn reconsider_changed(&mut self) {
        let mut changed = std::mem::take(self.partitions.changed());
        changed.drain(..).for_each(|region| self.reconsider(region));
        *self.partitions.changed() = changed;
    }

    /// Finishes deployed subtasks of regions that are running.
    pub(super) fn finish(&mut self, run: SubtaskRun) {
        let positions = self.graph.positions(run);
        set_all(
            &mut self.graph.states[positions.clone()],
            ExecutionState::Finished,
        );
        self.partitions.written(&mut self.graph, run);
        self.reconsider_changed();
        if let Some(decider) = &mut self.decider {
            decider.finished(&self.graph, run);
        }
        for position in positions {
            let region = self.graph.region_of[position];
            self.active[region.index()] -= 1;
            if self.active[region.index()] == 0 {
                self.finish_region(region);
            }
        }
    }

    pub(super) fn free_slots(&mut self, region: RegionId) {
        self.used_slots -= self.graph.slots[region.index()];
    }

    /// Moves a region and all its subtasks on. Returns how many those are.
    #[inline]
    pub(super) fn set_states(
        &mut self,
        region: RegionId,
        state: RegionState,
        subtasks: ExecutionState,
    ) -> u32 {
        self.graph.region_states[region.index()] = state;
        let mut count = 0;
        for &run in &self.graph.runs[region.index()] {
            let positions = self.graph.positions(run);
            set_all(&mut self.graph.states[positions], subtasks);
            count += run.subtask_count();
        }
        count
    }

    #[inline]
    fn deploy_next(&mut self) -> Option<Command> {
        while let Some(&region) = self.queue.front() {
            if self.graph.region_states[region.index()] != RegionState::WaitingForSlots {
                self.queue.pop_front();
                continue;
            }
            let in_use = self.used_slots + self.graph.slots[region.index()];
            if let SlotLimit::Strict(limit) | SlotLimit::Soft(limit) = self.options.slots
                && in_use > limit
                && self.used_slots > 0
            {
                return None;
            }
            self.queue.pop_front();
            self.used_slots = in_use;
            self.active[region.index()] =
                self.set_states(region, RegionState::Running, ExecutionState::Deploying);
            return Some(Command::Deploy {
                region,
                attempt: self.graph.attempts[region.index()],
            });
        }
        None
    }

    #[inline]
    fn finish_region(&mut self, region: RegionId) {
        self.graph.region_states[region.index()] = RegionState::Finished;
        self.finished_regions += 1;
        self.free_slots(region);
        let queued = self.commands.len();
        self.partitions.read(&self.graph, region, |release| {
            if self.options.release == ReleaseStrategy::ByRegion {
                self.commands.push_back(Command::Release(release));
            }
        });
        for index in queued..self.commands.len() {
            if let Command::Release(release) = self.commands[index] {
                self.mark_released(release);
            }
        }
    }

    fn mark_released(&mut self, release: Release) {
        self.graph.partitions[release.edge.index()][span(release.partitions(), 0)]
            .fill(PartitionState::Released);
    }

    /// Takes the next step towards a terminal status, and says whether there was one to take.
    fn wind_up(&mut self) -> bool {
        let all_finished = self.finished_regions == self.active.len() && self.graph.is_complete();
        let ending = match self.status {
            JobStatus::Running if all_finished => JobStatus::Finished,
            JobStatus::Failing if self.used_slots == 0 => JobStatus::Failed,
            JobStatus::Cancelling if self.used_slots == 0 => JobStatus::Cancelled,
            _ => return false,
        };
        if std::mem::replace(&mut self.wound_up, true) {
            self.status = ending;
            return false;
        }
        for release in self.partitions.unreleased(&self.graph) {
            self.mark_released(release);
            self.commands.push_back(Command::Release(release));
        }
        if ending == JobStatus::Finished {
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

#[inline]
fn set_all(states: &mut [ExecutionState], next: ExecutionState) {
    debug_assert!(states.iter().all(|state| state.can_become(next)));
    match states {
        // Most runs are one subtask, for which a call to `memset` would be the main cost.
        [only] => *only = next,
        _ => states.fill(next),
    }
}
