fn main() {
    let graph = jobgraph::include_job_graph!("unclosed_bracket.jg");
    println!("{}", graph.vertices().len());
}
