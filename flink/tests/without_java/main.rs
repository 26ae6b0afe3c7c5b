//! What can be shown of running on Flink with no Java and no cluster.
#![cfg(unix)]

mod refusals;
mod worker;
