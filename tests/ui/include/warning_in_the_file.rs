#![deny(warnings)]

fn main() {
    let graph = jobgraph::include_job_graph!("warning_in_the_file.jg");
    println!("{}", graph.vertices().len());
}
