//! The graph model, planner and scheduler of jobgraph.
//!
//! This crate knows nothing of text, threads, I/O or clocks. Ids are `u32`s into flat arrays, no
//! step visits pairs of subtasks, and no walk recurses.

pub mod graph;
pub mod plan;
pub mod scheduler;
#[doc(hidden)]
pub mod wording;

mod algorithms;
mod check;
