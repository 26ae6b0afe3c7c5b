fn main() {
    let _ = jobgraph::job_graph! {
        vertex A [colocate = pair];
        vertex B [colocate = pair];
        A -[blocking]-> B;
    };
}
