fn main() {
    let _ = jobgraph::job_graph! {
        vertex word-count;
    };
}
