use std::time::Duration;

use jobgraph::prelude::*;

fn main() {
    let job = job_graph! {
        vertex views = from_iter([('a', "2026-01-31".to_owned())]).event_time(|view| view.1.clone(), Duration::ZERO);
        vertex counts = views.window(EventTime, tumbling(Duration::from_secs(1))).count().collect();
        views -[hash]-> counts;
    };
    job.run().unwrap();
}
