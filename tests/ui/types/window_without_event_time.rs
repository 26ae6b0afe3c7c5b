use std::time::Duration;

use jobgraph::prelude::*;

fn main() {
    let job = job_graph! {
        vertex views = from_iter([('a', 1_000_u64)]);
        vertex counts = views
            .window(EventTime, tumbling(Duration::from_secs(1)))
            .count()
            .map(|(page, (window, count))| (page, window.start, count))
            .collect();
        views -[hash]-> counts;
    };
    job.run().unwrap();
}
