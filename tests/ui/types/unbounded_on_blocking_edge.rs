use jobgraph::prelude::*;

fn main() {
    let job = job_graph! {
        vertex numbers = generate(|_, _| 0_u64..).unbounded();
        vertex all = numbers.for_each(drop);
        numbers -[blocking]-> all;
    };
    job.run().unwrap();
}
