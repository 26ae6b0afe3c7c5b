use std::time::Duration;

use jobgraph::prelude::*;

fn main() {
    let job = job_graph! {
        vertex views = from_iter([('a', 1_000_u64)]).event_time(|view| view.1, Duration::ZERO);
        vertex counts = views.window(EventTime, tumbling(Duration::from_secs(1))).count().collect();
        views -> counts;
    };
    job.run().unwrap();
}
