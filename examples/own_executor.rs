//! Drives the scheduler with an executor of its own: a thread for each subtask, on two slots.
//!
//! The subtasks only pretend to work. The first attempt of `count[1]` fails, and only its region
//! runs again.

use jobgraph::BoxError;
use jobgraph::plan::{ExecutionAttemptId, ExecutionVertex};
use jobgraph::prelude::*;
use jobgraph::scheduler::{Command, JobStatus, Scheduler, SchedulerOptions, SlotLimit};
use std::sync::mpsc::{Sender, channel};

/// How an attempt ended: with the bytes of each subpartition of each output, or with an error.
type TaskResult = Result<Vec<(jobgraph::JobEdgeId, Vec<u64>)>, &'static str>;

fn main() -> Result<(), BoxError> {
    let graph = job_graph! {
        vertex read  [parallelism = 2];
        vertex count [parallelism = auto, max_parallelism = 8];
        vertex write;

        read -[hash, blocking]-> count -[forward]-> write;
    };
    let options = SchedulerOptions::default().slots(SlotLimit::Strict(2));
    let mut scheduler = Scheduler::new(graph.expand()?, options)?;
    let (report, endings) = channel();

    loop {
        while let Some(command) = scheduler.next_command() {
            carry_out(command, &scheduler, &report);
        }
        if scheduler.status().is_terminal() {
            break;
        }
        match endings.recv()? {
            (execution, Ok(bytes)) => {
                scheduler.finished_with(execution, &bytes)?;
            }
            (execution, Err(error)) => {
                if let Some(restart) = scheduler.failed(execution)? {
                    let subtasks = scheduler.graph().subtasks_of(restart.regions());
                    println!("{error}: restart {}", subtasks.display(&graph));
                }
            }
        }
    }
    assert_eq!(scheduler.status(), JobStatus::Finished);
    Ok(())
}

fn carry_out(
    command: Command,
    scheduler: &Scheduler,
    report: &Sender<(ExecutionAttemptId, TaskResult)>,
) {
    let plan = scheduler.graph();
    match command {
        Command::Deploy { region, attempt } => {
            println!("deploy {}, attempt {attempt}", plan.region(region));
            plan.region(region)
                .subtasks()
                .for_each(|subtask| start(subtask, report.clone()));
        }
        Command::Grew(stage) => {
            for vertex in plan.stage(stage).vertices() {
                println!("{vertex} gets {} subtasks", vertex.subtasks().len());
            }
        }
        Command::Release(release) => {
            let producer = plan.result(release.edge()).producer();
            println!(
                "release the output of {producer}[{:?}]",
                release.partitions()
            );
        }
        // These subtasks end by themselves, store nothing and have no hooks.
        _ => {}
    }
}

fn start(subtask: ExecutionVertex, report: Sender<(ExecutionAttemptId, TaskResult)>) {
    let execution = subtask.current_execution().id();
    let should_fail = subtask.to_string() == "count[1]" && execution.attempt == 0;
    let outputs: Vec<_> = subtask.output_gates().collect();
    std::thread::spawn(move || {
        let bytes = outputs
            .iter()
            .map(|gate| (gate.edge, vec![2 << 20; gate.subpartitions as usize]));
        let result = if should_fail {
            Err("count[1] lost its disk")
        } else {
            Ok(bytes.collect())
        };
        report.send((execution, result))
    });
}
