fn main() {
    let _ = jobgraph::job_graph! {
        vertex A;
        vertx B;
        A -> B;
    };
}
