use jobgraph::prelude::*;

fn main() {
    let job = job_graph! {
        vertex numbers = from_iter(0..10_u32);
        vertex pairs = from_iter([(1_u32, 2_u32)]);
        vertex found = numbers.lookup(pairs, |number| *number).collect();
        numbers -> found;
        pairs -> found;
    };
    job.run().unwrap();
}
