fn main() {
    let _ = jobgraph::job_graph! {
        vertex Source;
        vertex Map;
        vertex Sink;
        Source -> Mpa;
        Mpa -> Sink;
    };
}
