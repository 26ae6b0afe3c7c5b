//! The caches of a process share one part of the budget, so this test has a process to itself.

use jobgraph::Cache;
use jobgraph::prelude::*;

/// About 600 KB, and how much of it went to disk.
fn cache() -> (Cache<u64>, u64) {
    let job = job_graph! { vertex kept = from_iter(0..200_000_u64).cache(); };
    let options = RunOptions::new().memory(4 << 20);
    let (outputs, report) = job.options(options).run_with_report().unwrap();
    let spilled = report.vertex("kept").unwrap().counters().bytes_spilled;
    (outputs.kept, spilled)
}

#[test]
fn earlier_caches_count_against_the_budget_until_they_are_dropped() {
    let (first, spilled) = cache();
    assert_eq!(spilled, 0);
    assert!(cache().1 > 0);
    drop(first);
    assert_eq!(cache().1, 0);
}
