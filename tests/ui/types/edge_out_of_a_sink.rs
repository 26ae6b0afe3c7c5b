use jobgraph::prelude::*;

fn main() {
    let job = job_graph! {
        vertex numbers = from_iter(0..10_u32).collect();
        vertex all = numbers.map(|number| number + 1).collect();
        numbers -> all;
    };
    job.run().unwrap();
}
