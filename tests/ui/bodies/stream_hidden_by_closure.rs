use jobgraph::prelude::*;

fn main() {
    let job = job_graph! {
        vertex numbers = from_iter(0..10_u32);
        vertex all = from_iter(0..5).map(|numbers| numbers + 1).collect();
        numbers -> all;
    };
    job.run().unwrap();
}
