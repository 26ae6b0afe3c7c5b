//! Jobs that the machine cannot run.

use jobgraph::prelude::*;
use jobgraph::stream::{Emitter, Operator};
use jobgraph::{BoxError, Cause, Error};

use crate::support::{tiny, watched};

fn refusal<O>(job: Job<'_, O>) -> String {
    match job.run() {
        Err(error @ (Error::Refused(_) | Error::InvalidGraph(_))) => error.to_string(),
        other => panic!("expected a refusal, got {:?}", other.err()),
    }
}

/// One region of `2 * parallelism` subtasks, which must never start.
fn wide(parallelism: i64) -> Job<'static, ()> {
    let job = job_graph! {
        job wide [parallelism = { parallelism }];
        vertex a = generate(|_, _| -> [u8; 0] { unreachable!() });
        vertex b = a.for_each(drop);
        a -[rebalance]-> b;
    };
    job.map(drop)
}

#[test]
fn too_few_slots_are_refused() {
    let message = refusal(wide(4).options(RunOptions::new().slots(3)));
    assert!(
        message.contains("needs 4 slots, but the limit is 3"),
        "{message}"
    );
}

#[test]
fn too_many_threads_are_refused() {
    let message = refusal(wide(100_000));
    assert!(
        message.contains("runs 200000 subtasks at once"),
        "{message}"
    );
}

#[test]
fn a_run_time_parallelism_is_checked() {
    assert!(refusal(wide(0)).contains("parallelism"));
    assert!(refusal(wide(-1)).contains("parallelism"));
}

#[test]
fn a_decision_stays_within_the_slots() {
    watched(|| {
        let job = job_graph! {
            job fitted [bytes_per_task = 1];
            vertex a = from_iter(0..1000);
            vertex b [parallelism = auto] = a;
            vertex c [parallelism = 1] = b.collect();
            a -[rebalance, blocking]-> b -[rebalance]-> c;
        };
        let (outputs, report) = job
            .options(RunOptions::new().slots(3))
            .run_with_report()
            .unwrap();
        assert_eq!(
            (outputs.c.len(), report.vertex("b").unwrap().parallelism()),
            (1000, Some(3))
        );
    });
}

#[test]
fn a_disk_that_takes_nothing_fails_the_job_with_its_folder() {
    watched(|| {
        let missing = tempfile::tempdir().unwrap().path().join("gone");
        let job = job_graph! { vertex all = from_iter(0..100_000).sort().for_each(drop); };
        let error = job
            .options(tiny().spill_folder(&missing))
            .run()
            .unwrap_err();
        assert!(
            matches!(error.cause(), Some(Cause::Spill { folder, .. }) if *folder == missing),
            "{error}"
        );
    });
}

#[test]
fn an_operator_that_waits_for_the_end_needs_one() {
    struct Last;

    impl Operator<u64> for Last {
        type Out = u64;
        type State = ();

        const WAITS_FOR_END: bool = true;

        fn process(
            &mut self,
            (): &mut (),
            _: u64,
            _: &mut Emitter<'_, u64>,
        ) -> Result<(), BoxError> {
            unreachable!()
        }
    }

    let job =
        job_graph! { vertex last = generate(|_, _| 0..).unbounded().apply(|_| Last).collect(); };
    assert!(refusal(job).contains("Last` waits for the end of a stream that has none"));
}
