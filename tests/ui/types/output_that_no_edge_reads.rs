use jobgraph::prelude::*;

fn main() {
    let job = job_graph! {
        vertex numbers = from_iter(0..10_u32);
        vertex doubled = numbers.map(|number| number * 2);
        numbers -> doubled;
    };
    job.run().unwrap();
}
