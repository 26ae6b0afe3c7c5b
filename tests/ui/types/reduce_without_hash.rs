use jobgraph::prelude::*;

fn main() {
    let job = job_graph! {
        vertex pairs = from_iter([(1_u32, 2_u32)]);
        vertex sums = pairs.reduce(|a, b| a + b).map(|(_, sum)| sum).collect();
        pairs -[all_to_all]-> sums;
    };
    job.run().unwrap();
}
