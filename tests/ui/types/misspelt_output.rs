use jobgraph::prelude::*;

fn main() {
    let job = job_graph! {
        vertex numbers = from_iter(0..10_u32).collect();
    };
    println!("{:?}", job.run().unwrap().number);
}
