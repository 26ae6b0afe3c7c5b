fn main() {
    let _ = jobgraph::job_graph! {
        job first;
        job second;
        vertex A;
    };
}
