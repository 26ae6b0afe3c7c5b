use jobgraph::prelude::*;

struct Order(u32);

fn main() {
    let job = job_graph! {
        vertex orders = from_iter(0..10).map(|id| (id, Order(id)));
        vertex latest = orders.reduce(|_, order| order).collect();
        orders -[hash]-> latest;
    };
    job.run().unwrap();
}
