//! What can be shown of running on Flink with no Java and no cluster.
#![cfg(unix)]

mod old_replies;
mod refusals;
mod schedulers;
mod worker;
