fn vertices() -> Result<usize, Box<dyn std::error::Error>> {
    let width = 4;
    let graph = jobgraph::job_graph! {
        vertex A [parallelism = { width }];
        A -> B;
    };
    let plan = graph.expand()?;
    Ok(plan.regions().len() + graph.vertices().map(|vertex| vertex.name().len()).sum::<usize>())
}

fn main() {
    println!("{:?}", vertices());
}
