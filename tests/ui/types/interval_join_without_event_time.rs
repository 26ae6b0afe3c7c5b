use std::time::Duration;

use jobgraph::prelude::*;

fn main() {
    let job = job_graph! {
        vertex orders = from_iter([('a', 1_000_u64)]).event_time(|order| order.1, Duration::ZERO);
        vertex payments = from_iter([('a', 2_000_u64)]);
        vertex paid = orders.interval_join(payments, ..later(Duration::ZERO)).map(|(_, pair)| pair).collect();
        orders -[hash]-> paid;
        payments -[hash]-> paid;
    };
    job.run().unwrap();
}
