fn main() {
    let _ = jobgraph::job_graph! {
        vertex A [parallelism = 8, max_parallelism = 4];
    };
}
