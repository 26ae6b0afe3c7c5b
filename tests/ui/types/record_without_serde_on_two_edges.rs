use jobgraph::prelude::*;

#[derive(Clone)]
struct Order(u32);

fn main() {
    let job = job_graph! {
        vertex orders = from_iter(0..10).map(Order);
        vertex left = orders.collect();
        vertex right = orders.collect();
        orders -> left;
        orders -> right;
    };
    job.run().unwrap();
}
