//! A job that fails, or is cancelled, says why and leaves nothing behind.

use std::time::Duration;

use jobgraph::checkpoint::CheckpointError;
use jobgraph::flink::is_subtask;
use jobgraph::prelude::*;
use jobgraph::scheduler::JobStatus;
use jobgraph::{Cause, Error};

use crate::support::*;

fn failure<O>(job: Job<'_, O>) -> Error {
    let error = job.on(flink()).run().err().expect("a failure");
    if !is_subtask() {
        wait_until(|| subtask_processes() == 0);
    }
    error
}

fn assert_says(error: &Error, words: &str) {
    assert!(error.to_string().contains(words), "{error}");
}

fn restarts(count: u32) -> RunOptions {
    RunOptions::new().restart(RestartPolicy::fixed_delay(count, Duration::from_millis(10)))
}

fn checked(check: fn(usize) -> Result<usize, String>) -> Job<'static, ()> {
    let job = job_graph! {
        vertex numbers [parallelism = 2] = generate(|index, _| index * 1000..(index + 1) * 1000).try_map(check);
        vertex sink [parallelism = 2] = numbers.for_each(drop);
        numbers -[rebalance]-> sink;
    };
    job.map(drop)
}

#[test]
fn an_error_and_a_panic_are_the_same_root_cause_as_locally() {
    let refuses = || {
        checked(|n| {
            if n == 1500 {
                Err(format!("«{n}» is bad\n\tat that"))
            } else {
                Ok(n)
            }
        })
    };
    let panics = || checked(|n| if n == 7 { panic!("no {n}") } else { Ok(n) });
    let backoff = RestartPolicy::exponential(1, Duration::ZERO, Duration::from_secs(1));
    let panics = || panics().options(RunOptions::new().restart(backoff));
    let (error, panic) = (failure(refuses().options(restarts(1))), failure(panics()));
    assert_eq!(
        error.to_string(),
        refuses()
            .options(restarts(1))
            .run()
            .unwrap_err()
            .to_string()
    );
    assert_says(&error, "`numbers[1]` failed on attempt 1");
    assert_eq!(panic.to_string(), panics().run().unwrap_err().to_string());
    assert!(matches!(panic.cause(), Some(Cause::Panic(message)) if message == "no 7"));
}

#[test]
fn the_report_has_each_failure_and_what_it_restarted() {
    let job = checked(|n| if n == 7 { panic!("no {n}") } else { Ok(n) }).options(restarts(1));
    let handle = job.handle();
    failure(job);
    let report = handle.report().unwrap();
    let [recovered, fatal] = report.failures() else {
        panic!("{report}")
    };
    assert_eq!(recovered.attempt.unwrap().subtask.index, 0);
    assert_eq!(recovered.cause, "panicked: no 7");
    assert!(recovered.location.as_ref().unwrap().contains(file!()));
    assert_eq!(recovered.restarted.subtask_count(), 4);
    assert_eq!((fatal.attempt.unwrap().attempt, fatal.is_fatal), (1, true));
    assert_eq!(report.vertex("sink").unwrap().attempts().len(), 4);
}

#[test]
fn a_process_that_dies_is_quoted() {
    let error = failure(checked(|_| {
        eprintln!("out of luck");
        std::process::exit(7)
    }));
    assert_says(&error, "the program exited with 7 while it ran `numbers[");
    assert_says(&error, "out of luck");
}

#[test]
fn limits_fail_the_job_without_a_retry() {
    let endless = job_graph! { vertex all = from_iter(0_u64..).collect(); };
    let collected = failure(endless.options(restarts(3)));
    assert_says(
        &collected,
        "attempt 0: on a cluster, `collect` returns at most 8388608 bytes",
    );
}

#[test]
fn cancelling_stops_the_flink_job_and_even_a_stuck_subtask() {
    let job = job_graph! {
        vertex numbers [parallelism = 2] = generate(|_, _| 0_u64..).unbounded();
        vertex stuck [parallelism = 1] = numbers.for_each(|_| {
            signal("stuck");
            std::thread::sleep(Duration::MAX);
        });
        numbers -[rebalance]-> stuck;
    };
    let handle = job.handle();
    let canceller = meanwhile(move || {
        let sent = || Some(handle.report()?.vertex("numbers")?.counters().records_out);
        wait_until(|| is_signalled("stuck") && sent() > Some(0));
        let seen = (
            handle.status(),
            subtask_processes(),
            handle.savepoint("savepoint", Duration::MAX),
        );
        handle.cancel();
        seen
    });
    assert!(matches!(failure(job), Error::Cancelled));
    assert_eq!(rest(&last_job())["state"], "CANCELED");
    let (status, processes, savepoint) = canceller.unwrap().join().unwrap();
    assert_eq!(status, Some(JobStatus::Running));
    assert!(processes >= 3);
    assert!(matches!(
        savepoint,
        Err(CheckpointError::Unsupported { .. })
    ));
}
