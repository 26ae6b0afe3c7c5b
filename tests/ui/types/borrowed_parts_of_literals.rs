use jobgraph::prelude::*;

fn main() {
    let job = job_graph! {
        vertex words = from_iter(["to be"]).flat_map(|line| line.split(' ')).map(|word| (word, 1));
        vertex counts = words.reduce(|a, b| a + b).collect();
        words -[hash]-> counts;
    };
    job.run().unwrap();
}
