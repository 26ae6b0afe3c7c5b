fn main() {
    let _ = jobgraph::job_graph! {
        vertex A;
        B [parallelism = 2];
        A -> B;
    };
}
