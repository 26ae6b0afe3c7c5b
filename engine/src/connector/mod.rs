//! The built-in sources and sinks. They use only the public API, as `tests/connectors.rs` proves by
//! compiling them outside this crate. The `source` and `sink` modules export them.

pub(crate) mod channel;
pub(crate) mod files;
pub(crate) mod iterator;
pub(crate) mod stdout;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Ignores poisoning, since a panic in a subtask is an ordinary failure.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
