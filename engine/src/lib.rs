//! The typed streams, operators and local executor of jobgraph.
