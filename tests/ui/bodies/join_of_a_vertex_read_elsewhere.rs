use jobgraph::prelude::*;

fn main() {
    let job = job_graph! {
        vertex a = from_iter([(1, 'a')]);
        vertex b = from_iter([(1, 'b')]);
        vertex c = a.join(b).collect();
        vertex d = b.collect();
        a -[hash]-> c;
        b -> d;
    };
    job.run().unwrap();
}
