fn main() {
    let _ = jobgraph::job_graph! {
        vertex A [paralelism = 4];
    };
}
