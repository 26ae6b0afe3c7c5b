use jobgraph::prelude::*;

fn main() {
    let job = job_graph! {
        vertex a = from_iter([(1, 'a')]);
        vertex b = from_iter([(1, 'b')]);
        vertex c = both.collect();
        a, b -[as both]-> c;
    };
    job.run().unwrap();
}
