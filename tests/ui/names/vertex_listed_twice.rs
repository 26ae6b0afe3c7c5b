fn main() {
    let _ = jobgraph::job_graph! {
        vertex A;
        vertex B;
        A -> B, B;
    };
}
