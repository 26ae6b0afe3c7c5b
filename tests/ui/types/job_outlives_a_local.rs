use jobgraph::prelude::*;

fn shifted(offset: u32) -> jobgraph::Job<'static, Vec<u32>> {
    let job = job_graph! {
        vertex numbers = from_iter(0..10).map(|number| number + offset);
        vertex all = numbers.collect();
        numbers -> all;
    };
    job.map(|outputs| outputs.all)
}

fn main() {
    shifted(1).run().unwrap();
}
