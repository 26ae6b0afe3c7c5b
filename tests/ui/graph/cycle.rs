fn main() {
    let _ = jobgraph::job_graph! {
        vertex Source;
        vertex Map;
        vertex Reduce;
        vertex Sink;
        Source -> Map -> Reduce -> Sink;
        Reduce -> Map;
    };
}
