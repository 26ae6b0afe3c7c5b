//! The cluster's `jobmanager.scheduler` decides which graphs it can run.

use jobgraph::flink::Flink;
use jobgraph::prelude::*;

use crate::refusals::{check, pipeline, serve};

/// A job that it accepts gets as far as the missing copy of Flink.
fn cluster(scheduler: &'static str) -> Flink {
    let address = serve(
        move |request| match request.contains("/jobmanager/config") {
            true => format!(r#"[{{"key": "jobmanager.scheduler", "value": "{scheduler}"}}]"#),
            false => r#"{"flink-version": "2.2.0", "slots-total": 8}"#.to_owned(),
        },
    );
    Flink::at(address).home("no/flink/here")
}

#[test]
fn the_adaptive_ones_make_a_batch_job_blocking_so_that_it_needs_fewer_slots() {
    for scheduler in ["adaptive", "Adaptive", "AdaptiveBatch"] {
        check(pipeline(9), cluster(scheduler), &["no/flink/here"]);
    }
    check(pipeline(9), cluster("Default"), &["needs 9 slots"]);
}

#[test]
fn colocation_cannot_be_made_blocking() {
    let job = job_graph! {
        vertex a [colocate = pair] = from_iter(1..=3);
        vertex b [colocate = pair] = a.collect();
        a -[forward]-> b;
    };
    let parts = ["`jobmanager.scheduler`", "`a -> b`", "pair"];
    check(job, cluster("adaptive"), &parts);
}

#[test]
fn the_default_one_does_not_decide_auto() {
    let job = job_graph! {
        vertex a = from_iter(1..=3);
        vertex b [parallelism = auto] = a.collect();
        a -[rebalance, blocking]-> b;
    };
    let parts = ["is `Default`", "give `b` a number"];
    check(job, cluster("default"), &parts);
}

#[test]
fn the_batch_one_runs_no_streaming_job() {
    let job = job_graph! { vertex endless = generate(|_, _| 0..).unbounded().for_each(drop); };
    let parts = ["is `AdaptiveBatch`", "remove that setting"];
    check(job, cluster("AdaptiveBatch"), &parts);
}
