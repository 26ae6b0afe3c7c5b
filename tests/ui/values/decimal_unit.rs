fn main() {
    let _ = jobgraph::job_graph! {
        job etl [bytes_per_task = 16 MB];
        vertex A;
    };
}
