//! The graph model, planner and scheduler of jobgraph.
