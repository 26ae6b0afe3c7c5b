fn main() {
    let _ = jobgraph::job_graph! {
        vertex A [parallelism = { 1 + 1 }];
        vertex B;
        A -> B -> A;
    };
}
