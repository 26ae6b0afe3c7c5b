use jobgraph::prelude::*;

struct Order(u32);

fn main() {
    let job = job_graph! {
        vertex orders = from_iter(0..10).map(Order);
        vertex passed = orders.filter(|order| order.0 > 1);
        vertex all = passed.collect();
        orders -> passed -> all;
    };
    job.run().unwrap();
}
