fn main() {
    let _ = jobgraph::job_graph! {
        vertex A [slots = 4];
    };
}
