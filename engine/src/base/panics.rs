//! What is printed for a panic, and where it happened.
//!
//! Only a panic hook learns the place, and only Rust's default hook words a panic as if it were fatal.
//! So ours stands before the program's, and passes on all but what that default would misreport.

use std::any::Any;
use std::backtrace::{Backtrace, BacktraceStatus};
use std::cell::Cell;
use std::panic::{self, PanicHookInfo};
use std::sync::Once;
use std::thread;

use super::print_line;

thread_local! {
    /// The last one that the hook has seen on this thread.
    static LAST_PANIC: Cell<Option<Panic>> = const { Cell::new(None) };
    static MAY_RESTART: Cell<bool> = const { Cell::new(false) };
}

#[derive(Debug)]
pub(crate) struct Panic {
    pub(crate) message: String,
    /// `file:line:column`, unless the panic went past our hook.
    pub(crate) location: Option<String>,
}

impl Panic {
    /// The panic that has just unwound this thread with `payload`.
    pub(super) fn caught(payload: &(dyn Any + Send)) -> Self {
        let message = message_of(payload).to_owned();
        // `resume_unwind` calls no hook, so the last panic may be another, which user code has caught.
        let seen = LAST_PANIC.try_with(Cell::take).ok().flatten();
        let location = seen
            .filter(|seen| seen.message == message)
            .and_then(|seen| seen.location);
        Panic { message, location }
    }
}

/// Puts our hook before the program's, once.
pub(crate) fn install_hook() {
    static INSTALLED: Once = Once::new();
    // No hook can be set while unwinding, and with `abort` no panic is survived.
    if thread::panicking() || cfg!(not(panic = "unwind")) {
        return;
    }
    INSTALLED.call_once(|| {
        // Taking a hook leaves the default. If this comparison errs, a panic only gets both messages.
        let (earlier, default) = (panic::take_hook(), panic::take_hook());
        let is_default = std::ptr::eq(&raw const *earlier, &raw const *default);
        panic::set_hook(Box::new(move |info| {
            let seen = Panic {
                message: message_of(info.payload()).to_owned(),
                location: info.location().map(ToString::to_string),
            };
            _ = LAST_PANIC.try_with(|last| last.set(Some(seen)));
            match is_default && may_restart() {
                true => warn(info),
                false => earlier(info),
            }
        }));
    });
}

/// Says whether this thread works for a job with a restart policy.
pub(crate) fn set_may_restart(may_restart: bool) {
    MAY_RESTART.set(may_restart);
}

pub(crate) fn may_restart() -> bool {
    MAY_RESTART.get()
}

/// Prints at once, since user code may catch the panic, or abort before the job hears of it.
fn warn(info: &PanicHookInfo<'_>) {
    let thread = thread::current();
    let place = info.location().map(|place| format!(" at {place}"));
    let mut text = format!(
        "`{}` panicked{}: {}",
        thread.name().unwrap_or_default(),
        place.unwrap_or_default(),
        message_of(info.payload())
    );
    let backtrace = Backtrace::capture();
    if backtrace.status() == BacktraceStatus::Captured {
        text += &format!("\nstack backtrace:\n{backtrace}");
    }
    print_line(text.trim_end());
}

fn message_of(payload: &(dyn Any + Send)) -> &str {
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    let message = formatted.or(payload.downcast_ref::<&str>().copied());
    message.unwrap_or("a value that is not text")
}
