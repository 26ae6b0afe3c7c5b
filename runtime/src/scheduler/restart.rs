//! Stops regions, to run them again or to end the job.

use super::groups::{Change, span};
use super::{Command, FailoverStrategy, JobStatus, Scheduler};
use crate::plan::{
    ExecutionState, ExecutionVertexId, PartitionState, RegionId, RegionState, SubtaskRun,
};

/// The regions that one failure restarts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Restart {
    regions: Vec<RegionId>,
    is_full: bool,
}

impl Restart {
    /// The regions, in order. [`subtasks_of`](crate::plan::ExecutionGraph::subtasks_of) lists what
    /// is in them.
    pub fn regions(&self) -> &[RegionId] {
        &self.regions
    }

    /// Whether the job starts over: the strategy is to restart all, or these are all its regions.
    pub fn is_full(&self) -> bool {
        self.is_full
    }
}

impl Scheduler {
    pub(super) fn restart_from(&mut self, failed: RegionId) -> Restart {
        let graph = &self.graph;
        // A restarting region counts as not started, since its next attempt has not started.
        let started = |region: RegionId| {
            matches!(
                graph.region_states[region.index()],
                RegionState::Running | RegionState::Finished
            )
        };
        let mut regions: Vec<RegionId> = match self.options.failover {
            FailoverStrategy::Full => graph
                .regions()
                .map(|region| region.id())
                .filter(|&id| started(id))
                .collect(),
            FailoverStrategy::Region => {
                let inputs = &graph.structure.blocking_inputs;
                self.search
                    .run(graph, failed, started, inputs, |edge, producers, gone| {
                        let states = producers
                            .clone()
                            .zip(&graph.partitions[edge.index()][span(&producers, 0)]);
                        let is_gone = |state| {
                            matches!(state, PartitionState::Lost | PartitionState::Released)
                        };
                        gone.extend(
                            states
                                .filter(|&(_, &state)| is_gone(state))
                                .map(|(index, _)| index),
                        );
                    });
                self.search.regions().to_vec()
            }
        };
        regions.sort_unstable();

        regions.iter().for_each(|&region| self.invalidate(region));

        regions
            .iter()
            .for_each(|&region| self.restart_if_ended(region));
        let is_full = self.options.failover == FailoverStrategy::Full
            || regions.len() == self.graph.regions().len();
        Restart { regions, is_full }
    }

    /// Stops everything. `status` is `Failing` or `Cancelling`.
    pub(super) fn stop(&mut self, status: JobStatus) {
        if self.status != JobStatus::Running {
            return;
        }
        self.status = status;
        self.commands.retain(|command| {
            !matches!(
                command,
                Command::Initialize(_) | Command::CountSplits(_) | Command::Finalize(_)
            )
        });
        for region in (0..self.active.len()).map(RegionId::from_index) {
            match self.graph.region_states[region.index()] {
                RegionState::Finished => continue,
                RegionState::Running => self.cancel_subtasks(region),
                _ => {}
            }
            self.graph.region_states[region.index()] = RegionState::Abandoned;
        }
    }

    /// Gives a restarting region its next attempt, if the old one has ended.
    pub(super) fn restart_if_ended(&mut self, region: RegionId) {
        let graph = &mut self.graph;
        if graph.region_states[region.index()] != RegionState::Restarting
            || self.active[region.index()] > 0
        {
            return;
        }
        graph.attempts.resize(graph.slots.len(), 0);
        graph
            .histories
            .resize(graph.states.len(), Default::default());
        for &run in &graph.runs[region.index()] {
            for position in graph.positions(run) {
                let end_state =
                    std::mem::replace(&mut graph.states[position], ExecutionState::Created);
                graph.histories[position].push(end_state);
            }
        }
        self.commands.push_back(Command::Discard {
            region,
            attempt: graph.attempts[region.index()],
        });
        graph.attempts[region.index()] += 1;
        graph.region_states[region.index()] = RegionState::WaitingForInput;
        self.active[region.index()] = graph.region(region).subtask_count();
        self.queue.offer(region, &mut graph.region_states);
    }

    /// Marks a started region as restarting, invalidates its output and cancels its live subtasks.
    fn invalidate(&mut self, region: RegionId) {
        let state = std::mem::replace(
            &mut self.graph.region_states[region.index()],
            RegionState::Restarting,
        );
        if state == RegionState::Finished {
            self.finished_regions -= 1;
            self.unread_inputs(region);
        }
        for run in self.finished_runs(region) {
            self.change_outputs(run, Change::Invalidated);
        }
        self.cancel_subtasks(region);
    }

    fn finished_runs(&self, region: RegionId) -> Vec<SubtaskRun> {
        let mut finished = Vec::new();
        for &run in &self.graph.runs[region.index()] {
            let mut start = run.start;
            for alike in self.graph.states[self.graph.positions(run)].chunk_by(ExecutionState::eq) {
                let end = start + alike.len() as u32;
                if alike[0] == ExecutionState::Finished {
                    finished.push(SubtaskRun { start, end, ..run });
                }
                start = end;
            }
        }
        finished
    }

    fn cancel_subtasks(&mut self, region: RegionId) {
        let graph = &mut self.graph;
        let attempt = graph.attempt(region);
        for &run in &graph.runs[region.index()] {
            for (index, position) in run.indices().zip(graph.positions(run)) {
                let state = &mut graph.states[position];
                if !state.is_terminal() {
                    *state = ExecutionState::Cancelling;
                    self.commands.push_back(Command::Cancel(
                        ExecutionVertexId::new(run.vertex, index).attempt(attempt),
                    ));
                }
            }
        }
    }
}
