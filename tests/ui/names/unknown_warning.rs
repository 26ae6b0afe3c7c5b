fn main() {
    let _ = jobgraph::job_graph! {
        vertex A [allow(isolated_vertx)];
    };
}
