fn main() {
    let _ = jobgraph::job_graph! {
        vertex A [colocate = pair, slot_group = light];
        vertex B [colocate = pair, slot_group = heavy];
        A -> B;
    };
}
