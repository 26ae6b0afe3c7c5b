fn main() {
    let _ = jobgraph::job_graph! {
        vertex X [parallelism = 2];
        vertex A [parallelism = auto];
        vertex B [parallelism = auto];
        X -> B;
        X -[blocking]-> A -[forward, blocking]-> B;
    };
}
