use jobgraph::prelude::*;

fn main() {
    let job = job_graph! {
        vertex lines = read_lines("input.txt").sort().collect();
    };
    job.run().unwrap();
}
