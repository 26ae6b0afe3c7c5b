fn main() {
    let graph = jobgraph::include_job_graph!("latin_1.jg");
    println!("{}", graph.vertices().len());
}
