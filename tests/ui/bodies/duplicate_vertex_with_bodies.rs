use jobgraph::prelude::*;

fn main() {
    let job = job_graph! {
        vertex numbers = from_iter(0..10_u32);
        vertex all = numbers.collect();
        vertex all = numbers.collect();
        numbers -> all;
    };
    job.run().unwrap();
}
