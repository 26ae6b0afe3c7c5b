//! Notices subtasks that hold a slot while they sleep in user code, as in a call to a service.

use std::time::Duration;

/// A shorter attempt says little, and others lose little by waiting for it.
const MIN_BUSY: Duration = Duration::from_millis(200);

/// Whether this thread has slept for most of the time in which its operators were `busy`.
pub(super) fn has_mostly_slept(busy: Duration) -> bool {
    busy >= MIN_BUSY && time_awake().is_some_and(|awake| awake < busy / 10)
}

/// On a core or waiting for one. Only Linux has this file.
fn time_awake() -> Option<Duration> {
    let figures = std::fs::read_to_string("/proc/thread-self/schedstat").ok()?;
    let nanos = figures.split_whitespace().take(2).map(str::parse::<u64>);
    let nanos = nanos.sum::<Result<u64, _>>().ok()?;
    (nanos > 0).then(|| Duration::from_nanos(nanos))
}
