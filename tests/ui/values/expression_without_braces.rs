fn main() {
    let _ = jobgraph::job_graph! {
        vertex A [parallelism = cores * 2];
    };
}
