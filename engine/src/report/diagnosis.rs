//! The answer to "why is my job stuck?".

use std::fmt::{self, Display, Formatter};
use std::time::Duration;

use jobgraph_runtime::graph::JobEdgeId;
use jobgraph_runtime::plan::{
    ExecutionGraph, ExecutionState, ExecutionVertex, ExecutionVertexId, RegionId, RegionState,
    SchedulingRegion, SubtaskSet,
};

use super::{Attempt, Report, VertexReport};
use crate::base::Wait;

/// How many regions are spelled out in text.
const MAX_REGIONS: usize = 32;

/// What each region and subtask of a job waits for; see [`JobHandle::diagnose`](crate::JobHandle::diagnose).
///
/// It displays as text:
///
/// ```text
/// bottleneck: `store`, whose subtask 0 is in user code 100% of the time
/// region 0 is running
///   events[0]: waits for room in its output `events -> store`
///   store[0]: is in user code
/// ```
#[derive(Clone, Debug)]
pub struct Diagnosis {
    report: Report,
    /// By vertex and subtask.
    subtasks: Vec<Vec<SubtaskDiagnosis>>,
}

/// What one subtask spent most of the sampled time on.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SubtaskDiagnosis {
    /// The subtask.
    pub id: ExecutionVertexId,
    /// Its region, whose state is in the [`plan`](Diagnosis::plan).
    pub region: RegionId,
    /// What it does.
    pub activity: Activity,
    /// The share of the time that it spent in user code, from 0 to 1.
    pub busy: f64,
}

/// What a subtask does, or waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Activity {
    /// Its region waits for a blocking input to be finished.
    AwaitingBlockingInput,
    /// Its region waits for slots.
    AwaitingSlots,
    /// It runs, and waits for this.
    Waiting(Wait),
    /// It is in its operators, sources or sink.
    UserCode,
    /// It has ended, in this state.
    Ended(ExecutionState),
}

impl Diagnosis {
    pub(crate) fn between(before: &Report, report: Report) -> Self {
        let subtasks = report.plan.vertices().map(|vertex| {
            let sample = |subtask| diagnose(subtask, before, &report);
            vertex.subtasks().map(sample).collect()
        });
        Diagnosis {
            subtasks: subtasks.collect(),
            report,
        }
    }

    /// The plan, with the state of each region.
    pub fn plan(&self) -> &ExecutionGraph {
        &self.report.plan
    }

    /// The job's figures at the end of the sampled time, with each vertex's
    /// [`watermark`](VertexReport::watermark).
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// Every subtask, vertex by vertex. An `auto` vertex has none until it is decided.
    pub fn subtasks(&self) -> impl Iterator<Item = &SubtaskDiagnosis> {
        self.subtasks.iter().flatten()
    }

    /// The name of the vertex that holds the job up: the one with the busiest subtask, if that is in
    /// user code most of the time. With `None`, the job is waiting, as a rule for its sources.
    pub fn bottleneck(&self) -> Option<&str> {
        self.busiest()
            .map(|subtask| self.plan().vertex(subtask.id.vertex).name())
    }

    /// Of equals, the one furthest downstream, since the others would soon wait for it.
    fn busiest(&self) -> Option<&SubtaskDiagnosis> {
        let vertices = self.plan().job_graph().topological_order();
        vertices
            .flat_map(|vertex| &self.subtasks[vertex.id().index()])
            .filter(|subtask| subtask.activity == Activity::UserCode)
            .max_by(|a, b| a.busy.total_cmp(&b.busy))
    }

    fn write_region(&self, region: SchedulingRegion<'_>, out: &mut Formatter<'_>) -> fmt::Result {
        let graph = self.plan().job_graph();
        let state = match region.state() {
            RegionState::WaitingForInput => "waits for a blocking input",
            RegionState::WaitingForSlots => "waits for slots",
            RegionState::Running => "is running",
            RegionState::Restarting => "is restarting",
            _ => "has ended",
        };
        write!(out, "\nregion {} {state}", region.id().index())?;
        for run in region.runs() {
            let indices = run.indices().start as usize..run.indices().end as usize;
            let subtasks = &self.subtasks[run.vertex().index()][indices];
            for alike in subtasks.chunk_by(|a, b| a.activity == b.activity) {
                let names: SubtaskSet = alike.iter().map(|subtask| subtask.id).collect();
                write!(
                    out,
                    "\n  {}: {}",
                    names.display(graph),
                    self.describe(&alike[0])
                )?;
            }
        }
        Ok(())
    }

    fn describe(&self, subtask: &SubtaskDiagnosis) -> String {
        let graph = self.plan().job_graph();
        let inputs = |only_blocking: bool| {
            let edges = graph.vertex(subtask.id.vertex).inputs();
            let names = edges
                .filter(|edge| edge.is_blocking() || !only_blocking)
                .map(|edge| format!("`{}`", edge.source()));
            names.reduce(|names, name| format!("{names}, {name}"))
        };
        match subtask.activity {
            Activity::AwaitingBlockingInput => match inputs(true) {
                Some(producers) => format!("waits for the end of {producers}"),
                None => "waits for its region".to_owned(),
            },
            Activity::AwaitingSlots => "waits for a slot".to_owned(),
            Activity::Waiting(Wait::Input) => {
                let producers = inputs(false).unwrap_or_else(|| "its source".to_owned());
                format!("waits for input from {producers}")
            }
            Activity::Waiting(Wait::Output(edge)) => {
                format!("waits for room in its output `{}`", graph.edge(edge))
            }
            Activity::Waiting(Wait::RestartDelay) => "waits for the restart delay".to_owned(),
            Activity::Waiting(Wait::Savepoint) => "waits for the job to stop".to_owned(),
            Activity::UserCode => "is in user code".to_owned(),
            Activity::Ended(state) => state.to_string(),
        }
    }
}

impl Display for Diagnosis {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self.busiest().zip(self.bottleneck()) {
            Some((SubtaskDiagnosis { id, busy, .. }, vertex)) => write!(
                out,
                "bottleneck: `{vertex}`, whose subtask {} is in user code {:.0}% of the time",
                id.index,
                busy * 100.0
            )?,
            None => write!(out, "no bottleneck: no subtask is busy")?,
        }
        if let Some(obstacle) = &self.report.checkpoints.obstacle {
            write!(out, "\ncheckpoints wait: {obstacle}")?;
        }
        for line in self
            .report
            .vertices()
            .filter_map(VertexReport::describe_time)
        {
            write!(out, "\n{line}")?;
        }
        let mut regions: Vec<_> = self.plan().regions().collect();
        regions.retain(|region| region.state() != RegionState::Finished);
        regions.sort_by_key(|region| region.state() != RegionState::Running);
        let mut regions = regions.into_iter();
        regions
            .by_ref()
            .take(MAX_REGIONS)
            .try_for_each(|region| self.write_region(region, out))?;
        if regions.len() > 0 {
            write!(out, "\nand {} more regions", regions.len())?;
        }
        let mut undecided = self
            .plan()
            .vertices()
            .filter(|vertex| !vertex.is_initialized());
        undecided.try_for_each(|vertex| write!(out, "\n`{vertex}` waits for an `auto` decision"))
    }
}

fn diagnose(subtask: ExecutionVertex<'_>, before: &Report, after: &Report) -> SubtaskDiagnosis {
    let (activity, busy) = match (subtask.state(), attempt_in(after, subtask)) {
        (ExecutionState::Created, _) => (Activity::AwaitingBlockingInput, 0.0),
        (state, _) if state.is_terminal() => (Activity::Ended(state), 0.0),
        (_, None) => (Activity::AwaitingSlots, 0.0),
        (_, Some(attempt)) => measure(attempt_in(before, subtask), attempt),
    };
    SubtaskDiagnosis {
        id: subtask.id(),
        region: subtask.region().id(),
        activity,
        busy,
    }
}

fn attempt_in<'r>(report: &'r Report, subtask: ExecutionVertex<'_>) -> Option<&'r Attempt> {
    let attempts = &report.attempts[subtask.vertex().id().index()];
    let wanted = (subtask.index(), subtask.current_execution().attempt());
    let found = attempts.binary_search_by_key(&wanted, |attempt| (attempt.subtask, attempt.number));
    found.ok().map(|index| &attempts[index])
}

/// One look would catch a subtask that is mostly waiting in a moment of work, so this goes by time.
fn measure(before: Option<&Attempt>, after: &Attempt) -> (Activity, f64) {
    let (old, new) = (
        before.map(|attempt| attempt.counters).unwrap_or_default(),
        after.counters,
    );
    let busy = new.busy.saturating_sub(old.busy);
    let idle = new.idle.saturating_sub(old.idle);
    let back_pressured = new.back_pressured.saturating_sub(old.back_pressured);
    let total = (busy + idle + back_pressured).max(Duration::from_nanos(1));
    let full_output: Option<JobEdgeId> = after.last_full_output.filter(|_| back_pressured > idle);
    let activity = match (full_output, after.wait) {
        _ if busy > total / 2 => Activity::UserCode,
        (Some(edge), _) => Activity::Waiting(Wait::Output(edge)),
        (None, None | Some(Wait::Output(_))) => Activity::Waiting(Wait::Input),
        (None, Some(wait)) => Activity::Waiting(wait),
    };
    (activity, busy.div_duration_f64(total))
}
