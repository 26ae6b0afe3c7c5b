use jobgraph::prelude::*;

fn main() {
    let job = job_graph! {
        vertex pairs = from_iter([(1_u32, 2_u32)]);
        vertex sums = pairs.map(|pair| pair).reduce(|a, b| a + b).collect();
        pairs -[hash]-> sums;
    };
    job.run().unwrap();
}
