use jobgraph::prelude::*;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let offset = 1;
    let job = job_graph! {
        vertex numbers = from_iter(0..10).map(|number| number + offset);
        vertex sums = numbers.reduce(|a, b| a + b).map(|(_, sum)| sum.pow(2)).collect();
        nubmers -[hash(|number| number % 2)]-> sums;
    };
    for sum in job.run()?.sums {
        println!("{}", sum.count_ones());
    }
    Ok(())
}
