//! A job leaves the program's logging as it was. This has a process of its own, since that is global.

use jobgraph::prelude::*;

#[test]
fn a_job_without_a_subscriber_keeps_the_fallback_to_log() {
    job_graph! { vertex all = from_iter([1]).collect(); }
        .run()
        .unwrap();
    // With its `log` feature, `tracing` passes events to `log` only while this is false.
    assert!(!tracing::dispatcher::has_been_set());
}
