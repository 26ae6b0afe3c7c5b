//! Batch jobs on local threads.

mod builder;
mod cache;
mod concurrent;
mod deadlock;
mod differential;
mod failover;
mod hangs;
mod keys;
mod lookups;
mod operators;
mod panics;
mod records;
mod report;
mod resources;
mod routing;
#[cfg(target_os = "linux")]
mod spill_files;
mod support;
mod take;
