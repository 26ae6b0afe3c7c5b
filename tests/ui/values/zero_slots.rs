fn main() {
    let _ = jobgraph::job_graph! {
        job etl [slots = 0];
        vertex A;
    };
}
