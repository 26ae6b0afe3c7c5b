//! The `jobgraph` command, run as a process.

mod check;
mod failover;
mod flink_plans;
mod inspect;
mod manual;
#[cfg(target_os = "linux")]
mod memory;
mod oracle;
mod plan;
mod process;
mod simulate;
mod support;
