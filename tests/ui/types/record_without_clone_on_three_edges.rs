use jobgraph::prelude::*;

#[derive(serde::Serialize, serde::Deserialize)]
struct Order(u32);

fn main() {
    let job = job_graph! {
        vertex orders = from_iter(0..10).map(Order);
        vertex a = orders.collect();
        vertex b = orders.collect();
        vertex c = orders.collect();
        orders -> a;
        orders -> b;
        orders -> c;
    };
    job.run().unwrap();
}
