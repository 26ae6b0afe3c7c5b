use jobgraph::prelude::*;

fn main() {
    let job = job_graph! {
        vertex a = from_iter([(1, 'a')]);
        vertex b = from_iter([(1, 'b')]);
        vertex c = a.join(b).collect();
        a, b -[hash(|pair| pair.2)]-> c;
    };
    job.run().unwrap();
}
