//! The jobgraph command: check, plan and simulate job graphs.

fn main() {}
