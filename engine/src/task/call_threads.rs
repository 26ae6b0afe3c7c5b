//! Threads on which an attempt makes blocking calls.
//!
//! They are scoped to the attempt, so the functions may borrow as any closure of a body does. An open
//! step cannot name that scope, so it refers to its function by number.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::{self, Scope};

use super::stack_bytes;
use crate::base::{Cause, Held, Stop, catch_panic, lock, panics};

/// A function of a body that runs beside the subtask's thread. It replies through its argument.
pub trait BlockingFunction: Sync {
    fn call(&self, argument: Box<dyn Any + Send>);
}

/// The calls that no thread has taken yet.
#[derive(Default)]
pub(super) struct CallQueue {
    state: Mutex<State>,
    has_changed: Condvar,
}

#[derive(Default)]
struct State {
    calls: Held<VecDeque<(usize, Box<dyn Any + Send>)>>,
    spare_threads: usize,
    is_closed: bool,
}

/// One step's way to its function.
pub(crate) struct Caller {
    pub(super) queue: Option<Arc<CallQueue>>,
    pub(super) number: usize,
}

impl Caller {
    /// Without threads, as in the test harness, it calls `function` at once.
    pub(crate) fn call(&self, function: &dyn BlockingFunction, argument: Box<dyn Any + Send>) {
        let Some(queue) = &self.queue else {
            return function.call(argument);
        };
        lock(&queue.state).calls.push_back((self.number, argument));
        queue.has_changed.notify_one();
    }
}

/// Serves calls of `functions` while `work` runs, and then waits for those that have begun.
pub(super) fn with_call_threads(
    functions: &[&dyn BlockingFunction],
    work: impl FnOnce(Option<Arc<CallQueue>>) -> Result<(), Stop>,
) -> Result<(), Stop> {
    if functions.is_empty() {
        return work(None);
    }
    let queue = Arc::<CallQueue>::default();
    thread::scope(|scope| {
        queue.add_thread(scope, functions).map_err(Cause::Thread)?;
        let outcome = catch_panic(|| work(Some(queue.clone())));
        lock(&queue.state).is_closed = true;
        queue.has_changed.notify_all();
        outcome
    })
}

impl CallQueue {
    fn add_thread<'s>(
        &'s self,
        scope: &'s Scope<'s, '_>,
        functions: &'s [&dyn BlockingFunction],
    ) -> std::io::Result<()> {
        lock(&self.state).spare_threads += 1;
        let name = thread::current().name().unwrap_or("call").to_owned();
        let may_restart = panics::may_restart();
        let serve = move || {
            panics::set_may_restart(may_restart);
            self.serve(scope, functions);
        };
        let thread = thread::Builder::new().name(name).stack_size(stack_bytes());
        let spawned = thread.spawn_scoped(scope, serve);
        spawned
            .map(drop)
            .inspect_err(|_| lock(&self.state).spare_threads -= 1)
    }

    /// The last spare thread starts another before it makes a call, so there are only as many as needed.
    fn serve<'s>(&'s self, scope: &'s Scope<'s, '_>, functions: &'s [&dyn BlockingFunction]) {
        while let Some((number, argument, was_last_spare)) = self.take_call() {
            if was_last_spare && let Err(error) = self.add_thread(scope, functions) {
                tracing::warn!(%error, "fewer blocking calls are in flight than the limit allows");
            }
            // The function catches its own panics, but not that of dropping a result which nobody awaits.
            _ = catch_panic(|| {
                functions[number].call(argument);
                Ok(())
            });
            lock(&self.state).spare_threads += 1;
        }
    }

    fn take_call(&self) -> Option<(usize, Box<dyn Any + Send>, bool)> {
        let has_nothing = |state: &mut State| state.calls.is_empty() && !state.is_closed;
        let waited = self.has_changed.wait_while(lock(&self.state), has_nothing);
        let mut state = waited.unwrap_or_else(PoisonError::into_inner);
        if state.is_closed {
            return None;
        }
        let (number, argument) = state.calls.pop_front()?;
        state.spare_threads -= 1;
        Some((number, argument, state.spare_threads == 0))
    }
}
