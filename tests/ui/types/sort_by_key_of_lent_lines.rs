use jobgraph::prelude::*;

fn main() {
    let job = job_graph! {
        vertex lines = read_lines("input.txt").sort_by_key(|line| line.len());
        vertex all = lines.map(|line| line.len()).collect();
        lines -> all;
    };
    job.run().unwrap();
}
