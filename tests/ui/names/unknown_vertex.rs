fn main() {
    let _ = jobgraph::job_graph! {
        vertex Source;
        vertex Sink;
        Source -> Filter -> Sink;
    };
}
