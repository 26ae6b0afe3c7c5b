fn main() {
    let graph = jobgraph::include_job_graph!("missing.jg");
    println!("{}", graph.vertices().len());
}
