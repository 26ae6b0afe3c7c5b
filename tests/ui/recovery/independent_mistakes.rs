fn main() {
    let _ = jobgraph::job_graph! {
        vertex Source [parallelism = 0];
        vertex Map [paralelism = 2];
        vertex Reduce
        vertex Sink;
        Source => Map -> Reduce -> Map;
        Reduce -> Snik;
    };
}
