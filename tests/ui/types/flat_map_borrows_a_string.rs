use jobgraph::prelude::*;

fn main() {
    let job = job_graph! {
        vertex lines = read_lines("input.txt");
        vertex words = lines.flat_map(|line| line.split(' ').map(str::to_owned)).collect();
        lines -> words;
    };
    job.run().unwrap();
}
