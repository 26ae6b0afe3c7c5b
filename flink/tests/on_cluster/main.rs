//! Jobs on a real cluster. `test-on-cluster` runs each test in a process and a folder of its own.
//!
//! A subtask goes through its test as far as `run`, so the checks and the local runs come after that.

mod adaptive;
mod defaults;
mod failures;
mod programs;
mod recovery;
mod results;
mod savepoints;
mod support;
