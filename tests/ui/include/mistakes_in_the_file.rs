fn main() {
    let graph = jobgraph::include_job_graph!("mistakes_in_the_file.jg");
    println!("{}", graph.vertices().len());
}
