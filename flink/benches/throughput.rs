//! How fast records cross one edge through the bridge, beside the same job on threads.
//!
//! `flink/test-on-cluster --bench` runs it on a cluster of its own. `FLINK_ADDRESS` names another.

use std::time::Duration;

use jobgraph::flink::{Flink, is_subtask};
use jobgraph::prelude::*;
use jobgraph::report::Report;

const RECORD_BYTES: usize = 1000;
const RECORDS: usize = 2_000_000;
/// The first also warms up the JVMs.
const ROUNDS: usize = 3;

/// With two slot groups, a cluster that spreads its load sends the records over the network.
fn transfer() -> Job<'static, ()> {
    let job = job_graph! {
        vertex source = generate(|_, _| std::iter::repeat_n("x".repeat(RECORD_BYTES), RECORDS));
        vertex sink [slot_group = other] = source.for_each(drop);
        source -> sink;
    };
    job.map(drop)
}

/// By the time that the sink's chain ran, which leaves out the upload and the start of its process.
fn megabytes_per_second(report: &Report) -> f64 {
    let sink = report.vertex("sink").expect("the job has one").counters();
    assert_eq!(sink.records_in, RECORDS as u64);
    let time: Duration = sink.busy + sink.idle;
    (RECORDS * RECORD_BYTES) as f64 / 1e6 / time.as_secs_f64()
}

fn main() -> Result<(), jobgraph::Error> {
    let address = std::env::var("FLINK_ADDRESS").unwrap_or_default();
    if address.is_empty() && !is_subtask() {
        eprintln!("This benchmark needs a cluster: run `flink/test-on-cluster --bench`.");
        return Ok(());
    }
    for round in 1..=ROUNDS {
        let ((), on_flink) = transfer().on(Flink::at(&address)).run_with_report()?;
        if is_subtask() {
            continue;
        }
        let ((), on_threads) = transfer().run_with_report()?;
        let [flink, threads] = [&on_flink, &on_threads].map(megabytes_per_second);
        println!(
            "round {round}: {flink:.0} MB/s on Flink (whole job {:.1?}), {threads:.0} MB/s on threads, ratio {:.2}",
            on_flink.elapsed(),
            flink / threads
        );
    }
    Ok(())
}
