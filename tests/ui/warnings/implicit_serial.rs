#![deny(warnings)]

fn main() {
    let _ = jobgraph::job_graph! {
        vertex A [parallelism = 8];
        vertex B;
        A -> B;
    };
}
