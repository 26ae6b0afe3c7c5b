macro_rules! graph {
    () => {
        jobgraph::include_job_graph!("path_in_a_macro.jg")
    };
}

fn main() {
    let _ = graph!();
}
