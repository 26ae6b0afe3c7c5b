//! Failures, restarts and cancellation.

use std::sync::Mutex;
use std::sync::mpsc::channel;
use std::time::Duration;

use jobgraph::prelude::*;
use jobgraph::report::Report;
use jobgraph::scheduler::{FailoverStrategy, JobStatus};
use jobgraph::sink::{Commit, Sink, SinkWriter};
use jobgraph::{BoxError, Cause, Error, Subtask};

use crate::support::{Flaky, panic_quietly, retrying, sorted, watched};

fn attempts(report: &Report, vertex: &str) -> Vec<u32> {
    report
        .vertex(vertex)
        .unwrap()
        .current_attempts()
        .map(|attempt| attempt.number + 1)
        .collect()
}

/// Two regions of `read` and `check`, then two of `keep`. `check[1]` fails as often as `flaky` says.
fn two_stages(flaky: &Flaky) -> Job<'_, Vec<usize>> {
    let job = job_graph! {
        job stages [parallelism = 2];
        vertex read = generate(|index, _| [index; 3]);
        vertex check = read.try_inspect(|&index| if index == 1 { flaky.call() } else { Ok(()) });
        vertex keep = check.collect();
        read -[forward]-> check -[rebalance, blocking]-> keep;
    };
    job.map(|outputs| sorted(outputs.keep))
}

#[test]
fn only_the_failed_region_restarts() {
    watched(|| {
        let (records, report) = two_stages(&Flaky::times(2))
            .options(retrying(2))
            .run_with_report()
            .unwrap();
        assert_eq!(records, [0, 0, 0, 1, 1, 1]);
        assert_eq!(
            ["read", "check", "keep"].map(|name| attempts(&report, name)),
            [[1, 3], [1, 3], [1, 1]]
        );
        assert_eq!(report.restarts(), 2);
        assert_eq!(report.vertex("check").unwrap().counters().records_out, 6);
    });
}

#[test]
fn everything_restarts_on_request() {
    watched(|| {
        let options = retrying(1).failover(FailoverStrategy::Full).slots(2);
        let (_, report) = two_stages(&Flaky::times(1))
            .options(options)
            .run_with_report()
            .unwrap();
        assert_eq!(attempts(&report, "read"), [2, 2]);
    });
}

#[test]
fn the_last_failure_is_the_root_cause() {
    watched(|| {
        let flaky = Flaky::times(9);
        let job = two_stages(&flaky).options(retrying(2));
        let handle = job.handle();
        let error = job.run().unwrap_err();
        assert_eq!(
            error.to_string(),
            "`check[1]` failed on attempt 2: injected failure"
        );
        assert_eq!(handle.status(), Some(JobStatus::Failed));
        assert_eq!(attempts(&handle.report().unwrap(), "check")[1], 3);
    });
}

#[test]
fn a_panic_stops_producers_that_would_never_end() {
    watched(|| {
        let job = job_graph! {
            job endless [parallelism = 3];
            vertex numbers = generate(|index, _| std::iter::repeat(index));
            vertex picky = numbers.for_each(|index| if index == 1 { panic_quietly("no ones") });
            numbers -[custom(|index, _| *index)]-> picky;
        };
        let Err(Error::Subtask(failure)) = job.run() else {
            panic!("expected a subtask's failure")
        };
        assert_eq!(
            (failure.vertex(), failure.subtask(), failure.attempt()),
            ("picky", 1, 0)
        );
        assert!(matches!(failure.cause(), Cause::Panic(message) if message == "no ones"));
    });
}

#[test]
fn a_users_error_keeps_its_type() {
    let job = job_graph! { vertex parse = from_iter(["x"]).try_map(str::parse::<u8>).collect(); };
    let error = job.run().unwrap_err();
    assert!(
        error
            .cause()
            .unwrap()
            .downcast_ref::<std::num::ParseIntError>()
            .is_some()
    );
}

#[test]
fn a_record_that_cannot_be_encoded_is_not_retried() {
    #[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
    struct Misshapen {
        #[serde(flatten)]
        count: u64,
    }
    let job = job_graph! {
        vertex values = from_iter([Misshapen { count: 1 }]);
        vertex keep = values.collect();
        values -[blocking]-> keep;
    };
    let message = job.options(retrying(5)).run().unwrap_err().to_string();
    assert!(
        message.contains("attempt 0") && message.contains("Misshapen"),
        "{message}"
    );
}

#[test]
fn cancelling_ends_busy_blocked_and_delayed_subtasks() {
    watched(|| {
        let (started, has_started) = channel();
        let job = job_graph! {
            vertex endless = from_iter([0]).flat_map(|n| n..u64::MAX);
            vertex busy = endless.for_each(|n| if n == 100_000 { started.send(()).unwrap() });
            vertex broken = from_iter([0]).try_for_each(|_| Err("down"));
            endless -> busy;
        };
        let job = job.options(
            RunOptions::new()
                .slots(2)
                .restart(RestartPolicy::fixed_delay(1, Duration::MAX)),
        );
        let handle = job.handle();
        std::thread::spawn(move || has_started.recv().map(|()| handle.cancel()));
        assert!(matches!(job.run(), Err(Error::Cancelled)));
    });
}

#[test]
fn a_job_cancelled_before_it_runs_starts_nothing() {
    let job = job_graph! { vertex never = from_iter([1]).for_each(|_| unreachable!()); };
    let handle = job.handle();
    handle.cancel();
    assert!(matches!(job.run(), Err(Error::Cancelled)));
    assert!(
        handle
            .report()
            .unwrap()
            .vertex("never")
            .unwrap()
            .attempts()
            .is_empty()
    );
}

#[test]
fn hooks_run_once_around_the_job() {
    watched(|| {
        let (log, flaky) = (Mutex::new(Vec::new()), Flaky::times(1));
        let note = |event| {
            log.lock().unwrap().push(event);
            Ok(())
        };
        let job = job_graph! { vertex work = from_iter([1]).try_for_each(|_| note("work").and(flaky.call().map_err(BoxError::from))); };
        job.before("work", || note("before"))
            .after("work", || note("after"))
            .options(retrying(1))
            .run()
            .unwrap();
        assert_eq!(
            log.into_inner().unwrap(),
            ["before", "work", "work", "after"]
        );
    });
}

#[test]
fn a_failed_hook_starts_nothing() {
    let job = job_graph! { vertex work = from_iter([1]).for_each(|_| unreachable!()); };
    let job = job
        .before("work", || Err("no table".into()))
        .after("work", || unreachable!());
    assert_eq!(
        job.run().unwrap_err().to_string(),
        "vertex `work` failed: no table"
    );
}

/// Its pending values are attempt numbers.
struct Ledger<'a>(&'a Mutex<Vec<String>>);
struct Entry(u32);

impl Sink<u8> for Ledger<'_> {
    type Pending = u32;

    fn open(&self, subtask: &Subtask) -> Result<impl SinkWriter<u8, Pending = u32>, BoxError> {
        Ok(Entry(subtask.attempt()))
    }

    fn commit(&self, pending: Vec<u32>, _: &Commit) -> Result<(), BoxError> {
        self.0.lock().unwrap().push(format!("commit {pending:?}"));
        Ok(())
    }

    fn discard(&self, pending: Vec<u32>) {
        self.0.lock().unwrap().push(format!("discard {pending:?}"));
    }
}

impl SinkWriter<u8> for Entry {
    type Pending = u32;

    fn write(&mut self, _: u8) -> Result<(), BoxError> {
        Ok(())
    }

    fn prepare(&mut self) -> Result<Option<u32>, BoxError> {
        Ok(Some(self.0))
    }
}

#[test]
fn a_sink_commits_only_attempts_that_count() {
    watched(|| {
        for (restarts, expected) in [
            (1, &["discard [0]", "commit [1]"][..]),
            (0, &["discard [0]"]),
        ] {
            let (log, flaky) = (Mutex::new(Vec::new()), Flaky::times(1));
            // On one slot, `first` has finished by the time that `second` fails.
            let job = job_graph! {
                vertex first = from_iter([1]).write(Ledger(&log));
                vertex second = from_iter([1]).try_for_each(|_| flaky.call());
            };
            let outcome = job
                .options(retrying(restarts).slots(1).failover(FailoverStrategy::Full))
                .run();
            assert_eq!(outcome.is_ok(), restarts > 0);
            assert_eq!(log.into_inner().unwrap(), expected);
        }
    });
}
