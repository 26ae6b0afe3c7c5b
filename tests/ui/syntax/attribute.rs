fn main() {
    let _ = jobgraph::job_graph! {
        #[cfg(test)]
        vertex A;
    };
}
