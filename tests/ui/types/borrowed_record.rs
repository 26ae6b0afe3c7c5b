use jobgraph::prelude::*;

fn main() {
    let job = job_graph! {
        vertex words = from_iter(["to", "be"]);
        vertex all = words.map(str::len).collect();
        words -> all;
    };
    job.run().unwrap();
}
