use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use jobgraph::prelude::*;

/// Small enough that everything spills, and that buffers fill after a few hundred records.
pub const TINY_BUDGET: usize = 1;

pub fn tiny() -> RunOptions {
    RunOptions::new().memory(TINY_BUDGET)
}

pub fn retrying(restarts: u32) -> RunOptions {
    RunOptions::new().restart(RestartPolicy::fixed_delay(restarts, Duration::ZERO))
}

/// Runs a test, and fails it if it hangs.
pub fn watched(test: impl FnOnce() + Send + 'static) {
    let (alive, ended) = channel::<()>();
    let thread = std::thread::spawn(move || {
        let _alive = alive;
        test();
    });
    let waited = ended.recv_timeout(Duration::from_secs(300));
    assert_eq!(waited, Err(RecvTimeoutError::Disconnected), "the job hangs");
    thread
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
}

pub fn sorted<T: Ord>(mut records: Vec<T>) -> Vec<T> {
    records.sort();
    records
}

/// Fails a given number of times, and then works.
pub struct Flaky(AtomicU32);

impl Flaky {
    pub fn times(failures: u32) -> Self {
        Flaky(AtomicU32::new(failures))
    }

    pub fn call(&self) -> Result<(), &'static str> {
        let left = self
            .0
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| {
                left.checked_sub(1)
            });
        left.map_or(Ok(()), |_| Err("injected failure"))
    }
}

/// Panics without the panic hook's output.
pub fn panic_quietly(message: &'static str) {
    std::panic::resume_unwind(Box::new(message));
}
