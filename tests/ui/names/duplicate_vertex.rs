fn main() {
    let _ = jobgraph::job_graph! {
        vertex A;
        vertex B;
        vertex A;
        A -> B;
    };
}
