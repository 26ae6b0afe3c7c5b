//! The procedural macros of jobgraph.
