fn main() {
    let _ = jobgraph::job_graph! {
        vertex A [parallelism = 4];
        vertex B [parallelism = auto];
        A -[hash]-> B;
    };
}
