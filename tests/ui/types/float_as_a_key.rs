use jobgraph::prelude::*;

fn main() {
    let job = job_graph! {
        vertex numbers = from_iter(0..10_u32);
        vertex counts = numbers.count().collect();
        numbers -[hash(|number| f64::from(*number))]-> counts;
    };
    job.run().unwrap();
}
