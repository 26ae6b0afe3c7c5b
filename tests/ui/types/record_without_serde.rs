use jobgraph::prelude::*;

struct Order(u32);

fn main() {
    let job = job_graph! {
        vertex orders = from_iter(0..10).map(Order);
        vertex all = orders.map(|order| order.0).collect();
        orders -> all;
    };
    job.run().unwrap();
}
