use jobgraph::prelude::*;

fn main() {
    let job = job_graph! {
        vertex pairs = from_iter([(1_u32, 2_u32)]);
        vertex all = pairs.map(|pair| pair.2).collect();
        pairs -> all;
    };
    job.run().unwrap();
}
