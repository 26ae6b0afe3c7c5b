use jobgraph::prelude::*;

fn main() {
    let (width, groups) = (2_u32, 3_u32);
    let _ = job_graph! {
        vertex numbers [parallelism = { width }] = from_iter(0..width * groups);
        vertex sums = numbers.reduce(|a, b| a + b + groups).collect();
        numbers -[hash(|number| number % groups), blockng]-> sums;
    };
}
