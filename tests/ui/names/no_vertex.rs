fn main() {
    let _ = jobgraph::job_graph! {
        job empty;
    };
}
