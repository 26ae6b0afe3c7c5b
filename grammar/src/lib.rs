//! The language of jobgraph: its grammar, syntax tree and diagnostics.
