//! Refuses a job that this machine cannot run, before anything starts.

use jobgraph_runtime::graph::JobGraph;
use jobgraph_runtime::plan::{ExecutionGraph, Stage};
use jobgraph_runtime::scheduler::{FailoverStrategy, Scheduler, SchedulerOptions, SlotLimit};
use jobgraph_runtime::wording;

use crate::checkpoint::Checkpoints;
use crate::error::Error;
use crate::job::{RunOptions, cores};
use crate::task::Mode;

pub(super) fn admit(
    plan: ExecutionGraph,
    options: &RunOptions,
    mode: Mode,
) -> Result<Scheduler, Error> {
    plan.stages()
        .try_for_each(|stage| check_threads(stage, options))?;
    let slots = match options.slots {
        Some(slots) => SlotLimit::Strict(slots),
        None if mode.is_streaming => SlotLimit::Unlimited,
        None => SlotLimit::Soft(cores().try_into().unwrap_or(u32::MAX)),
    };
    if mode.is_streaming {
        check_all_at_once(&plan, options)?;
    }
    check_checkpoints(plan.job_graph(), options)?;
    // A region would read its blocking inputs again, on top of a checkpoint that includes them.
    let has_blocking_edge = plan.job_graph().edges().any(|edge| edge.is_blocking());
    let failover = match obstacle_to_savepoints(plan.job_graph(), mode) {
        None if has_blocking_edge => FailoverStrategy::Full,
        _ => options.failover,
    };
    let scheduling = SchedulerOptions::default()
        .slots(slots)
        .fit_decisions(options.slots.is_some() || plan.job_graph().slots().is_some())
        .release(options.release)
        .failover(failover);
    Scheduler::new(plan, scheduling).map_err(too_few_slots)
}

fn check_checkpoints(graph: &JobGraph, options: &RunOptions) -> Result<(), Error> {
    let settings = options.checkpoints.as_ref();
    if let Some(setting) = settings.and_then(Checkpoints::invalid_setting) {
        return Err(Error::Refused(format!(
            "the `{setting}` of checkpoints must be more than zero"
        )));
    }
    match dynamic_obstacle(graph).filter(|_| options.uses_checkpoints()) {
        Some(obstacle) => Err(Error::Refused(format!(
            "cannot take or restore checkpoints: {obstacle}"
        ))),
        None => Ok(()),
    }
}

pub(super) fn obstacle_to_savepoints(graph: &JobGraph, mode: Mode) -> Option<String> {
    let batch = "this is a batch job; give it `checkpoints` in its options";
    dynamic_obstacle(graph).or((!mode.is_streaming).then(|| batch.to_owned()))
}

fn dynamic_obstacle(graph: &JobGraph) -> Option<String> {
    let vertex = graph.vertices().find(|vertex| vertex.is_auto())?;
    Some(format!(
        "the graph is dynamic, since `{vertex}` has `parallelism = auto`; give it a number"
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
    let (threads, limit) = (
        largest.unwrap_or(stage.min_slots_bound()),
        options.max_threads,
    );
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
pub(super) fn check_all_at_once(plan: &ExecutionGraph, options: &RunOptions) -> Result<(), Error> {
    let slots: u32 = plan.regions().map(|region| region.slots()).sum();
    let needs = [
        ("slots", slots, options.slots),
        (
            "max_threads",
            plan.subtask_count(),
            Some(options.max_threads),
        ),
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
