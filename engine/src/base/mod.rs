//! The vocabulary of all other layers: errors, records, and what describes a running attempt.

mod checkpoint_error;
mod clock;
mod counters;
mod error;
mod meter;
mod mode;
pub(crate) mod panics;
mod progress;
mod record;
mod run;
mod stderr;
mod stop;
mod subtask;
mod watermark;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use checkpoint_error::CheckpointError;
pub use clock::ManualClock;
pub(crate) use clock::{Clock, millis, millis_since_epoch};
pub use counters::Counters;
pub use error::{BoxError, Cause, Error, SubtaskFailure};
pub use meter::Wait;
pub(crate) use meter::{Meter, WaitGuard};
pub(crate) use mode::Mode;
pub use progress::Progress;
pub(crate) use progress::{Barrier, Emit, Flush};
pub(crate) use record::{
    BUNDLE_RECORDS, Block, BlockWriter, Check, Codec, Cursor, Format, KeysToo, Values, decode,
    encode_checked, encode_key, footprint, hashes_of, heap_bytes, is_small, routing_hash,
    subpartition_of,
};
pub use record::{Key, Record};
pub use run::Run;
pub(crate) use stderr::print_line;
pub(crate) use stop::{Cancellation, Discarding, EmitOutcome, Held, Stop, catch_panic};
pub use subtask::Subtask;
pub(crate) use watermark::InputStatus;
pub use watermark::{Holder, Watermark};

/// Ignores poisoning: a panic in a subtask is an ordinary failure, and no user code runs while the
/// engine's shared state is half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Implements `Debug` for a type that holds closures, and so can show only its name.
macro_rules! opaque_debug {
    ($name:ident<$($lifetime:lifetime $(,)?)? $($parameter:ident),*>) => {
        impl<$($parameter),*> std::fmt::Debug for $name<$($lifetime,)? $($parameter),*> {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    };
}
pub(crate) use opaque_debug;
