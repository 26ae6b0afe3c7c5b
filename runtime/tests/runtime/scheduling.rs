//! The scheduler, one event at a time.

use crate::support::*;
use jobgraph_runtime::plan::*;
use jobgraph_runtime::scheduler::*;

struct Job(Scheduler);

impl Job {
    fn new(plan: ExecutionGraph, options: SchedulerOptions) -> Self {
        Self(Scheduler::new(plan, options).unwrap())
    }

    /// A ╌╌▶ B, pointwise.
    fn pairs(options: SchedulerOptions) -> Self {
        Self::new(
            plan([fixed("A", 2), fixed("B", 2)], &["A B blocking"]),
            options,
        )
    }

    fn view(&self, name: &str, index: u32) -> ExecutionVertex<'_> {
        self.0
            .graph()
            .subtask(subtask(self.0.graph(), name, index))
            .unwrap()
    }

    fn current(&self, name: &str, index: u32) -> ExecutionAttemptId {
        self.view(name, index).current_execution().id()
    }

    fn finish(&mut self, name: &str, index: u32) -> Vec<String> {
        assert_eq!(
            self.0.finished(self.current(name, index)),
            Ok(Outcome::Accepted)
        );
        self.commands()
    }

    fn fail(&mut self, name: &str, index: u32) -> String {
        let restart = self.0.failed(self.current(name, index)).unwrap().unwrap();
        self.0
            .graph()
            .subtasks_of(restart.regions())
            .display(self.0.graph().job_graph())
            .to_string()
    }

    /// The pending commands, without the hooks.
    fn commands(&mut self) -> Vec<String> {
        let commands: Vec<Command> = std::iter::from_fn(|| self.0.next_command()).collect();
        let graph = self.0.graph();
        let describe = |command| match command {
            Command::Deploy { region, attempt } => {
                Some(format!("deploy {} #{attempt}", graph.region(region)))
            }
            Command::Discard { region, attempt } => {
                Some(format!("discard {} #{attempt}", graph.region(region)))
            }
            Command::Cancel(execution) => {
                Some(format!("cancel {}", graph.subtask(execution.subtask)?))
            }
            Command::Release(release) => Some(format!("release {:?}", release.partitions())),
            Command::Grew(stage) => Some(format!(
                "grew by {} regions",
                graph.stage(stage).regions().len()
            )),
            _ => None,
        };
        commands.into_iter().filter_map(describe).collect()
    }
}

#[test]
fn output_that_is_lost_before_its_reader_starts_is_made_again() {
    let mut job = Job::pairs(SchedulerOptions::default());
    job.commands();
    assert_eq!(job.finish("A", 1), ["deploy B[1] #0"]);
    let writer = job.current("A", 0);
    job.0.finished(writer).unwrap();
    assert!(job.0.partition_lost(writer, edge(0)).unwrap().is_some());

    assert_eq!(job.commands(), ["discard A[0] #0", "deploy A[0] #1"]);
    assert_eq!(
        job.view("B", 0).region().state(),
        RegionState::WaitingForInput
    );
    assert_eq!(job.finish("B", 1), ["release 1..2"]);
    assert_eq!(job.finish("A", 0), ["deploy B[0] #0"]);
    assert_eq!(job.finish("B", 0), ["release 0..1"]);
    assert_eq!(job.0.status(), JobStatus::Finished);
}

#[test]
fn a_restarted_region_waits_for_all_its_old_attempts() {
    let mut job = Job::new(
        plan([fixed("A", 1), fixed("B", 2)], &["A B"]),
        SchedulerOptions::default(),
    );
    job.commands();
    assert_eq!(job.fail("A", 0), "A[0], B[0..2]");
    assert_eq!(job.commands(), ["cancel B[0]", "cancel B[1]"]);
    assert_eq!(job.0.finished(job.current("B", 0)), Ok(Outcome::Stale));
    assert!(job.commands().is_empty());

    job.0.cancelled(job.current("B", 1)).unwrap();
    assert_eq!(
        job.commands(),
        ["discard A[0], B[0..2] #0", "deploy A[0], B[0..2] #1"]
    );
    let ending = |name| {
        job.view(name, 0)
            .prior_executions()
            .map(Execution::state)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        [ending("A"), ending("B")],
        [[ExecutionState::Failed], [ExecutionState::Cancelled]]
    );
}

#[test]
fn a_restart_reruns_the_producers_of_released_input_only() {
    for (release, expected) in [
        (ReleaseStrategy::ByRegion, "A[0], B[0], C[0]"),
        (ReleaseStrategy::AtEnd, "B[0], C[0]"),
    ] {
        let plan = plan(
            [fixed("A", 1), fixed("B", 1), fixed("C", 1)],
            &["A B blocking", "B C blocking"],
        );
        let mut job = Job::new(plan, SchedulerOptions::default().release(release));
        job.commands();
        job.finish("A", 0);
        job.finish("B", 0);
        let restart = job
            .0
            .partition_lost(job.current("B", 0), edge(1))
            .unwrap()
            .unwrap();
        let graph = job.0.graph();
        assert_eq!(
            graph
                .subtasks_of(restart.regions())
                .display(graph.job_graph())
                .to_string(),
            expected
        );
        assert_eq!(job.0.failed(job.current("C", 0)), Ok(None));
    }
}

#[test]
fn a_full_restart_spares_only_what_never_started() {
    let mut job = Job::pairs(SchedulerOptions::default().failover(FailoverStrategy::Full));
    job.commands();
    job.finish("A", 0);
    assert_eq!(job.fail("B", 0), "A[0..2], B[0]");
}

#[test]
fn history_keeps_the_last_sixteen_attempts() {
    let mut job = Job::new(plan([fixed("A", 1)], &[]), SchedulerOptions::default());
    for _ in 0..20 {
        job.commands();
        job.fail("A", 0);
    }
    let history: Vec<_> = job
        .view("A", 0)
        .prior_executions()
        .map(|old| (old.attempt(), old.state()))
        .collect();
    assert_eq!(
        history,
        (4..20)
            .map(|attempt| (attempt, ExecutionState::Failed))
            .collect::<Vec<_>>()
    );
}

#[test]
fn a_decision_survives_failover() {
    let mut job = Job::new(
        plan(
            [fixed("A", 1), auto("B").max_parallelism(2)],
            &["A B hash blocking"],
        ),
        SchedulerOptions::default(),
    );
    job.commands();
    job.0
        .finished_with(job.current("A", 0), &[(edge(0), [16 << 20; 2])])
        .unwrap();
    assert_eq!(
        job.commands(),
        ["grew by 2 regions", "deploy B[0] #0", "deploy B[1] #0"]
    );

    job.0.partition_lost(job.current("A", 0), edge(0)).unwrap();
    job.0.cancelled(job.current("B", 0)).unwrap();
    job.0.cancelled(job.current("B", 1)).unwrap();
    job.commands();
    assert_eq!(job.finish("A", 0), ["deploy B[0] #1", "deploy B[1] #1"]);
}

#[test]
fn regions_queue_for_slots() {
    let mut job = Job::pairs(SchedulerOptions::default().slots(SlotLimit::Strict(1)));
    assert_eq!(job.commands(), ["deploy A[0] #0"]);
    assert_eq!(job.view("A", 1).state(), ExecutionState::Scheduled);
    assert_eq!(job.finish("A", 0), ["deploy A[1] #0"]);
    assert_eq!(job.finish("A", 1), ["deploy B[0] #0"]);
}

#[test]
fn an_oversized_region_is_refused_by_a_strict_limit_and_runs_alone_under_a_soft_one() {
    let plan = plan([fixed("A", 3), fixed("B", 1), fixed("C", 1)], &["A B hash"]);
    let error = Scheduler::new(
        plan.clone(),
        SchedulerOptions::default().slots(SlotLimit::Strict(2)),
    )
    .unwrap_err();
    assert_eq!(
        error.to_string(),
        "a region of `A` and `B` needs 3 slots, but the limit is 2"
    );
    assert_eq!(
        Job::new(plan, SchedulerOptions::default().slots(SlotLimit::Soft(2))).commands(),
        ["deploy A[0..3], B[0] #0"]
    );
}

#[test]
fn impossible_events_are_errors_that_change_nothing() {
    let mut job = Job::pairs(SchedulerOptions::default());
    job.commands();
    let (deployed, waiting) = (job.current("A", 0), job.current("B", 0));
    let absent = subtask(job.0.graph(), "A", 2).attempt(0);
    let errors = [
        job.0.finished(waiting).unwrap_err(),
        job.0.cancelled(deployed).unwrap_err(),
        job.0.failed(deployed.subtask.attempt(1)).unwrap_err(),
        job.0.running(absent).unwrap_err(),
        job.0
            .finished_with(deployed, &[(edge(7), [0])])
            .unwrap_err(),
        job.0
            .splits_counted(deployed.subtask.vertex, 1)
            .unwrap_err(),
    ];
    let expected = [
        "an attempt that is created cannot become finished",
        "an attempt that is deploying cannot become cancelled",
        "attempt 1 of this subtask was never deployed",
        "there is no subtask `A[2]`",
        "edge number 7 is not such an output of this subtask",
        "vertex number 0 does not wait for a count of splits",
    ];
    assert_eq!(errors.map(|error| error.to_string()), expected);
    assert_eq!(job.0.running(deployed), Ok(Outcome::Accepted));
    assert_eq!(job.finish("A", 0), ["deploy B[0] #0"]);
}

#[test]
fn a_failing_hook_fails_the_job_and_skips_the_others() {
    let mut job = Job::new(
        plan([fixed("A", 1), fixed("B", 1)], &["A B"]),
        SchedulerOptions::default(),
    );
    job.commands();
    job.0.finished(job.current("A", 0)).unwrap();
    job.0.finished(job.current("B", 0)).unwrap();
    assert!(matches!(job.0.next_command(), Some(Command::Finalize(_))));
    job.0.fail_job();
    assert_eq!(
        (job.0.next_command(), job.0.status()),
        (None, JobStatus::Failed)
    );
}

#[test]
fn a_graph_from_an_earlier_run_starts_afresh() {
    let plan = plan([fixed("A", 1), auto("B")], &["A B hash blocking"]);
    let first = run(plan, &Sizes::default().total(edge(0), 64 << 20)).into_graph();
    assert_eq!(first.subtask_count(), 5);
    assert_eq!(run(first, &Sizes::default()).graph().subtask_count(), 2);
}

#[test]
fn splits_come_back_when_their_reader_restarts() {
    let plan = plan([fixed("A", 2)], &[]);
    let [first, second] = [0, 1].map(|index| subtask(&plan, "A", index));
    let mut splits = SplitAssigner::new(0..3);
    assert_eq!(splits.next(first.attempt(0)), Some(&0));
    assert_eq!(splits.next(second.attempt(0)), Some(&1));

    splits.hand_back(first.attempt(0));
    assert_eq!(splits.next(first.attempt(0)), None);
    assert_eq!(splits.next(second.attempt(0)), Some(&0));
    assert_eq!(splits.next(first.attempt(1)), Some(&2));
    assert_eq!(splits.next(first.attempt(1)), None);
}
