fn main() {
    let _ = jobgraph::job_graph! {
        vertex A;
        vertex B;
        vertex C;
        A -> B, B -> C;
    };
}
