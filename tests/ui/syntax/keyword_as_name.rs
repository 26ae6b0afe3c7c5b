fn main() {
    let _ = jobgraph::job_graph! {
        vertex A;
        vertex match;
        A -> match;
    };
}
