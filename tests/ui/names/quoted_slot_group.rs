fn main() {
    let _ = jobgraph::job_graph! {
        vertex A [slot_group = "heavy"];
    };
}
