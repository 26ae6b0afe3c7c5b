fn main() {
    let _ = jobgraph::job_graph! {
        vertex A [parallelism = 4, min_parallelism = 2];
    };
}
