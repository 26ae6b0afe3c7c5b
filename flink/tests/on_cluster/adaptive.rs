//! A cluster with `jobmanager.scheduler: adaptive`.

use jobgraph::prelude::*;

use crate::support::*;

#[test]
fn a_batch_job_runs_with_blocking_edges() {
    let job = || {
        let job = job_graph! {
            vertex numbers [parallelism = 2] = generate(|index, count| (index..5000).step_by(count));
            vertex pairs [parallelism = 3] = numbers.map(|n| (n % 100, n));
            vertex sums [parallelism = 2] = pairs.reduce(|a, b| a + b);
            vertex all [parallelism = 2] = sums.collect();
            numbers -[rescale]-> pairs -[hash]-> sums -[forward]-> all;
        };
        job.map(|outputs| sorted(outputs.all))
    };
    let (sums, report) = job().on(flink()).run_with_report().unwrap();
    assert_eq!(sums, job().run().unwrap());
    let note = &report.notes()[0];
    assert!(note.contains("`sums -> all` ran as blocking"), "{note}");
}

#[test]
fn a_streaming_job_runs_with_pipelined_edges_and_may_not_be_narrowed() {
    let job = job_graph! {
        vertex names [parallelism = 1] = from_iter([(0_usize, 10), (1, 20)]);
        vertex numbers [parallelism = 2] = generate(|index, _| [index]).unbounded().lookup(names, |n| *n).for_each(|(n, name)| {
            signal(&format!("{n}-{}", name.unwrap()));
            signal("started");
            wait_until(|| is_signalled("seen"));
        });
        names -[broadcast, blocking]-> numbers;
    };
    let bounds = meanwhile(|| {
        wait_until(|| is_signalled("started"));
        let bounds = rest(&format!("{}/resource-requirements", last_job()));
        signal("seen");
        bounds
    });
    job.on(flink()).run().unwrap();
    assert!(is_signalled("0-10") && is_signalled("1-20"));
    let bounds = bounds.unwrap().join().unwrap();
    let numbers = &bounds[format!("{:032x}", 2)]["parallelism"];
    assert_eq!(numbers["lowerBound"], 2, "{bounds}");
}
