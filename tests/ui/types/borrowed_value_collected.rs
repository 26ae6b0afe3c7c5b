use jobgraph::prelude::*;

fn main() {
    let job = job_graph! {
        vertex names = from_iter(vec![(1, "one")]).collect();
    };
    job.run().unwrap();
}
