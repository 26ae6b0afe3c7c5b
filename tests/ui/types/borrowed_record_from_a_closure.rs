use jobgraph::prelude::*;

fn main() {
    let job = job_graph! {
        vertex sizes = from_iter(0..10).map(|n| if n < 5 { "small" } else { "large" });
        vertex all = sizes.map(str::len).collect();
        sizes -> all;
    };
    job.run().unwrap();
}
