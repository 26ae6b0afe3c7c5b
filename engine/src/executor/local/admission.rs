//! Refuses a job that this machine cannot run, before anything starts.

use jobgraph_runtime::graph::JobGraph;
use jobgraph_runtime::plan::{ExecutionGraph, Stage};
use jobgraph_runtime::scheduler::{FailoverStrategy, Scheduler, SchedulerOptions, SlotLimit};
use jobgraph_runtime::wording;

use super::cores;
use crate::base::Error;
use crate::checkpoint::CheckpointStore;
use crate::job::{CheckedJob, RunOptions};

pub(super) fn admit(job: &CheckedJob<'_>) -> Result<Scheduler, Error> {
    let (plan, options, mode) = (job.plan.clone(), job.options, job.mode);
    plan.stages()
        .try_for_each(|stage| check_threads(stage, options))?;
    let slots = match options.slots {
        Some(slots) => SlotLimit::Strict(slots),
        None if mode.runs_all_regions_at_once => SlotLimit::Unlimited,
        None => SlotLimit::Soft(cores().try_into().unwrap_or(u32::MAX)),
    };
    check_all_at_once(&plan, job)?;

    // A region would read its blocking inputs again, on top of a checkpoint that includes them.
    let has_blocking_edge = job.graph.edges().any(|edge| edge.is_blocking());
    let failover = match obstacle_to_savepoints(job) {
        None if has_blocking_edge => FailoverStrategy::Full,
        _ => options.failover,
    };
    let scheduling = SchedulerOptions::default()
        .slots(slots)
        .fit_decisions(options.slots.is_some() || job.graph.slots().is_some())
        .release(options.release)
        .failover(failover);
    Scheduler::new(plan, scheduling).map_err(too_few_slots)
}

/// A checkpoint needs every subtask from the start, so no `auto` vertex can wait for its input. Each
/// keeps its stored parallelism, or else gets a subtask for each slot.
pub(super) fn decide_parallelism(
    job: &mut CheckedJob<'_>,
    store: &CheckpointStore,
    notes: &mut Vec<String>,
) -> Result<(), Error> {
    let written = job.graph.clone();
    if !written.is_dynamic() {
        return Ok(());
    }
    let slots = job
        .options
        .slots
        .or(written.slots())
        .unwrap_or(cores() as u32);
    for (most, keeps_stored) in [(slots, true)]
        .into_iter()
        .chain((1..=slots.min(4096)).rev().map(|most| (most, false)))
    {
        job.graph = written.clone();
        for vertex in written.vertices() {
            if job.graph.vertex(vertex.id()).is_auto() {
                let stored = store.state_of(vertex.id()).filter(|_| keeps_stored);
                let wanted = stored.map_or(most, |stored| stored.snapshots.len() as u32);
                let bounds = vertex.parallelism_range();
                for &member in vertex.forward_group() {
                    job.graph = job
                        .graph
                        .with_parallelism(member, wanted.clamp(*bounds.start(), *bounds.end()));
                }
            }
        }
        job.plan = job.graph.expand()?;
        if admit(job).is_ok() {
            break;
        }
    }
    for vertex in written.vertices().filter(|vertex| vertex.is_auto()) {
        let parallelism = job.graph.vertex(vertex.id()).parallelism().unwrap_or(1);
        notes.push(format!("`{vertex}` runs at parallelism {parallelism}, decided at the start for the sake of checkpoints"));
    }
    Ok(())
}

pub(super) fn obstacle_to_savepoints(job: &CheckedJob<'_>) -> Option<String> {
    let batch = "this is a batch job; give it `checkpoints` in its options";
    dynamic_obstacle(&job.graph).or((!job.mode.takes_snapshots).then(|| batch.to_owned()))
}

fn dynamic_obstacle(graph: &JobGraph) -> Option<String> {
    let vertex = graph.vertices().find(|vertex| vertex.is_auto())?;
    Some(format!(
        "the graph is dynamic, since `{vertex}` has `parallelism = auto`; give it a number, or the job `checkpoints`"
    ))
}

pub(super) fn too_few_slots(error: impl std::fmt::Display) -> Error {
    Error::Refused(format!(
        "{error}; allow more slots, lower the parallelism, or make an edge `blocking`"
    ))
}

/// Before a stage is initialized, its slots are a lower bound of its threads.
pub(super) fn check_threads(stage: Stage<'_>, options: &RunOptions) -> Result<(), Error> {
    let largest = stage.regions().map(|region| region.subtask_count()).max();
    let threads = largest.unwrap_or(stage.min_slots_bound());
    let limit = options.max_threads;
    if threads <= limit {
        return Ok(());
    }
    Err(Error::Refused(format!(
        "a region of {} runs {threads} subtasks at once, but `max_threads` is {limit}; \
         lower the parallelism, or make an edge `blocking`",
        wording::list(stage.vertices())
    )))
}

/// A region that never ends never frees its slots, so one that queued would wait forever.
pub(super) fn check_all_at_once(plan: &ExecutionGraph, job: &CheckedJob<'_>) -> Result<(), Error> {
    if !job.mode.runs_all_regions_at_once {
        return Ok(());
    }
    let slots: u32 = plan.regions().map(|region| region.slots()).sum();
    let (threads, max_threads) = (plan.subtask_count(), job.options.max_threads);
    let needs = [
        ("slots", slots, job.options.slots),
        ("max_threads", threads, Some(max_threads)),
    ];
    for (option, needed, limit) in needs {
        if let Some(limit) = limit.filter(|&limit| limit < needed) {
            return Err(Error::Refused(format!(
                "a streaming job runs all its regions at once, so `{option}` must be {needed} or more, not {limit}"
            )));
        }
    }
    Ok(())
}
