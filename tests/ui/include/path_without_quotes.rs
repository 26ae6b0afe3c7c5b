fn main() {
    let graph = jobgraph::include_job_graph!(etl.jg);
    println!("{}", graph.vertices().len());
}
