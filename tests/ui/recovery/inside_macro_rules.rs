macro_rules! pair {
    ($first:ident, $second:ident) => {
        jobgraph::job_graph! { vertex $first; vertex Sink; $first -> $second; }
    };
}

fn main() {
    let _ = pair!(Source, Snik);
}
