fn main() {
    let _ = jobgraph::job_graph! {
        job etl [parallelism = 4, slots = 4];
        vertex A;
        vertex B [slot_group = heavy];
        A -[hash]-> B;
    };
}
