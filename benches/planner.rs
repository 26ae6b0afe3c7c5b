//! Times the planner on one graph, and prints the medians as a line of JSON.
//!
//! `cargo bench --bench planner -- FILE.jg`. `planner_vs_flink.py` puts the figures beside Flink's.

use jobgraph::plan::{ExecutionGraph, RegionId};
use jobgraph::scheduler::{Command, Scheduler, SchedulerOptions, Sizes, simulate};
use jobgraph::{BoxError, JobGraph};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};
use std::alloc::System;
use std::hint::black_box;
use std::process::ExitCode;
use std::time::Instant;

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

// The same as for Flink.
const WARM_UP: usize = 4;
const RUNS: usize = 5;

const FIGURES: [&str; 5] = [
    "expand_ms",
    "schedule_ms",
    "simulate_ms",
    "failover_ms",
    "bytes_per_subtask",
];
const DEFAULT_GRAPH: &str =
    "job all_to_all [parallelism = 10_000]; vertex A; vertex B; A -[all_to_all, blocking]-> B;";

fn main() -> ExitCode {
    // Cargo passes `--bench`.
    let path = std::env::args()
        .skip(1)
        .find(|argument| !argument.starts_with("--"));
    match report(path.as_deref()) {
        Ok(line) => println!("{line}"),
        Err(error) => {
            eprintln!("{}: {error}", path.unwrap_or_default());
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}

fn report(path: Option<&str>) -> Result<serde_json::Value, BoxError> {
    let graph =
        jobgraph::parse(&path.map_or(Ok(DEFAULT_GRAPH.to_owned()), std::fs::read_to_string)?)?;
    let mut samples = (0..WARM_UP + RUNS)
        .map(|_| measure(&graph))
        .collect::<Result<Vec<_>, _>>()?
        .split_off(WARM_UP);
    let mut line = serde_json::json!({ "name": path.or(graph.name()) });
    for (column, figure) in FIGURES.into_iter().enumerate() {
        samples.sort_by(|a, b| a[column].total_cmp(&b[column]));
        line[figure] = ((samples[RUNS / 2][column] * 1e4).round() / 1e4).into();
    }
    Ok(line)
}

fn measure(graph: &JobGraph) -> Result<[f64; 5], BoxError> {
    // Flink sorts the vertices as it expands, so `build` is timed too.
    let builder = graph.to_builder();
    let heap = Region::new(ALLOCATOR);
    let (plan, expand_ms) = timed(|| builder.build().expand());
    let (plan, change) = (plan?, heap.change());
    let bytes = change.bytes_allocated as f64 - change.bytes_deallocated as f64;
    let bytes_per_subtask = bytes / f64::from(plan.subtask_count().max(1));

    let copy = plan.clone();
    let (simulation, simulate_ms) =
        timed(|| simulate(copy, SchedulerOptions::default(), &Sizes::default()));
    drop(simulation?);
    let (finished, schedule_ms) = timed(|| schedule(plan));
    let finished = finished?;

    let first = finished
        .vertices()
        .flat_map(|vertex| vertex.subtasks())
        .next()
        .ok_or("no subtask")?;
    let (restart, failover_ms) = timed(|| finished.restart_set(first.id(), &[]));
    restart?;
    Ok([
        expand_ms,
        schedule_ms,
        simulate_ms,
        failover_ms,
        bytes_per_subtask,
    ])
}

/// Runs the job in waves with an event for every subtask, as Flink's benchmark does. `simulate`
/// takes a shortcut, and finishes whole runs of subtasks at once.
fn schedule(plan: ExecutionGraph) -> Result<ExecutionGraph, BoxError> {
    let mut scheduler = Scheduler::new(plan, SchedulerOptions::default())?;
    let mut wave: Vec<(RegionId, u32)> = Vec::new();
    while !scheduler.status().is_terminal() {
        for (region, attempt) in wave.drain(..) {
            for index in 0..scheduler.graph().region(region).runs().len() {
                for subtask in scheduler.graph().region(region).runs()[index].subtasks() {
                    scheduler.finished(subtask.attempt(attempt))?;
                }
            }
        }
        while let Some(command) = scheduler.next_command() {
            match command {
                Command::Deploy { region, attempt } => wave.push((region, attempt)),
                Command::CountSplits(source) => scheduler.splits_counted(source, 1)?,
                other => drop(black_box(other)),
            }
        }
    }
    match scheduler.error() {
        Some(error) => Err(error.clone().into()),
        None => Ok(scheduler.into_graph()),
    }
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let start = Instant::now();
    let result = black_box(work());
    (result, start.elapsed().as_secs_f64() * 1e3)
}
