//! What a report says of failures, and of the time around them.

use std::time::Duration;

use jobgraph::plan::ExecutionState;
use jobgraph::prelude::*;
use jobgraph::report::{Report, Wait};
use jobgraph::scheduler::JobStatus;

use crate::support::{Flaky, retrying, watched};

/// `check[1]` fails as often as `flaky` says, before `keep` has started.
fn two_stages(flaky: &Flaky) -> Job<'_, ()> {
    let job = job_graph! {
        job stages [parallelism = 2];
        vertex read = generate(|index, _| [index; 3]);
        vertex check = read.try_inspect(|&index| if index == 1 { flaky.call() } else { Ok(()) });
        vertex keep = check.collect();
        read -[forward]-> check -[rebalance, blocking]-> keep;
    };
    job.map(drop)
}

fn restarted(report: &Report) -> Vec<Option<String>> {
    let graph = report.plan().job_graph();
    let sets = report
        .failures()
        .iter()
        .map(|each| (!each.is_fatal).then_some(&each.restarted));
    sets.map(|set| Some(set?.display(graph).to_string()))
        .collect()
}

fn after_a_failure(job: Job<'_, ()>) -> Report {
    let handle = job.handle();
    job.run().unwrap_err();
    handle.report().unwrap()
}

#[test]
fn a_failure_names_only_what_had_started() {
    let flaky = Flaky::times(1);
    let ((), report) = two_stages(&flaky)
        .options(retrying(1))
        .run_with_report()
        .unwrap();
    assert_eq!(restarted(&report), [Some("read[1], check[1]".to_owned())]);
    assert_eq!(report.status(), JobStatus::Finished);
    let text = report.to_string();
    assert!(
        text.contains("`check[1]` failed on attempt 0 after "),
        "{text}"
    );
    assert!(text.contains(" and restarted `read[1]` and `check[1]`: injected failure\n"));
}

#[test]
fn the_failure_that_ends_the_job_restarts_nothing() {
    let report = after_a_failure(two_stages(&Flaky::times(2)).options(retrying(1)));
    assert_eq!(
        restarted(&report),
        [Some("read[1], check[1]".to_owned()), None]
    );
    assert_eq!(report.failures()[1].attempt.unwrap().attempt, 1);
    assert_eq!(report.status(), JobStatus::Failed);
}

#[test]
fn a_failure_outside_the_subtasks_is_there_too() {
    let flaky = Flaky::times(0);
    let report = after_a_failure(two_stages(&flaky).after("keep", || Err("no table".into())));
    let [failure] = report.failures() else {
        panic!("{report}")
    };
    assert_eq!(failure.attempt, None);
    assert_eq!(failure.cause, "vertex `keep` failed: no table");
}

#[test]
fn only_the_last_failures_are_kept() {
    let report = after_a_failure(two_stages(&Flaky::times(200)).options(retrying(120)));
    assert_eq!((report.restarts(), report.failures().len()), (120, 100));
    assert_eq!(report.failures()[99].attempt.unwrap().attempt, 120);
}

#[test]
fn a_panic_has_its_place() {
    let job = job_graph! { vertex picky = from_iter([1]).for_each(|_| panic!("no ones")); };
    let (line, report) = (line!() - 1, after_a_failure(job.map(drop)));
    let location = report.failures()[0].location.as_ref().unwrap();
    assert!(
        location.starts_with(&format!("{}:{line}:", file!())),
        "{location}"
    );
}

#[test]
fn an_attempt_starts_after_its_delay() {
    let (flaky, delay) = (Flaky::times(1), Duration::from_millis(30));
    let options = RunOptions::new().restart(RestartPolicy::fixed_delay(1, delay));
    let job = job_graph! { vertex work = from_iter([1]).try_for_each(|_| flaky.call()); };
    let (_, report) = job.options(options).run_with_report().unwrap();
    let work = report.vertex("work").unwrap();
    let [first, second] = work.attempts() else {
        panic!("{report}")
    };
    assert!(second.started >= first.ended.unwrap() + delay);
    let ran = [first, second].map(|attempt| attempt.ended.unwrap() - attempt.started);
    assert_eq!(work.elapsed(), ran[0] + ran[1]);
    assert!(second.counters.busy + second.counters.idle <= ran[1]);
}

#[test]
fn an_attempt_in_its_delay_has_used_no_time() {
    watched(|| {
        let options = RunOptions::new().restart(RestartPolicy::fixed_delay(1, Duration::MAX));
        let job = job_graph! { vertex work = from_iter([1]).try_for_each(|_| Err("down")); };
        let handle = job.handle();
        let running = std::thread::spawn(|| job.options(options).run().is_ok());
        let latest = || handle.report()?.vertex("work")?.attempts().get(1).cloned();
        while latest().is_none_or(|attempt| attempt.wait != Some(Wait::RestartDelay)) {
            std::thread::yield_now();
        }
        let diagnosis = handle.diagnose().unwrap().to_string();
        assert!(diagnosis.contains("work[0]: waits for the restart delay"));
        handle.cancel();
        assert!(!running.join().unwrap());
        let attempt = latest().unwrap();
        assert_eq!(attempt.state, ExecutionState::Cancelled);
        assert_eq!(attempt.ended, Some(attempt.started));
        assert_eq!(attempt.counters, Default::default());
    });
}
