use jobgraph::prelude::*;

fn main() {
    let mut total = 0;
    let job = job_graph! {
        vertex numbers = from_iter(0..10_u32);
        vertex all = numbers.for_each(|number| total += number);
        numbers -> all;
    };
    job.run().unwrap();
}
