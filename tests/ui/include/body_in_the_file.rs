fn main() {
    let graph = jobgraph::include_job_graph!("body_in_the_file.jg");
    println!("{}", graph.vertices().len());
}
