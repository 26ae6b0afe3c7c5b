use jobgraph::prelude::*;

fn main() {
    let job = job_graph! {
        vertex a = from_iter([(1, 'a')]);
        vertex b = from_iter([(1, 'b')]);
        vertex c = a.join(b).collect();
        a -[hash]-> c;
    };
    job.run().unwrap();
}
