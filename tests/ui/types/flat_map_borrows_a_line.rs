use jobgraph::prelude::*;

fn main() {
    let job = job_graph! {
        vertex words = read_lines("input.txt").flat_map(|line| line.split_whitespace());
        vertex all = words.collect();
        words -> all;
    };
    job.run().unwrap();
}
