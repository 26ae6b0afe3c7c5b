fn main() {
    let _ = jobgraph::job_graph! {
        vertex A [parallelism = 4];
        vertex B [parallelism = 2];
        A -[forward]-> B;
    };
}
