use jobgraph::prelude::*;

fn main() {
    let job = job_graph! {
        vertex numbers = from_iter(0..10_u32);
        vertex odd = numbers.filter(|number| number % 2 == 1);
        vertex all = odd.collect();
        numbers -> odd;
        numbers -> all;
    };
    job.run().unwrap();
}
