//! What all operators with timers have in common: a state for each key, which asks to be woken.

use std::cell::Cell;

use super::domain::TimeDomain;
use crate::base::{Cancellation, Emit, Record, Stop};
use crate::memory::Environment;
use crate::state::OutputOrder;
use crate::task::TaskTime;

/// An operator that keeps its timers in the state of their key, so that they spill, checkpoint and
/// rescale with it. The engine remembers only the earliest time at which each key wants to wake.
pub(super) trait TimerFunction<K, V>: Send + Sync {
    type State: Record + Default;
    type Out;

    /// For the [`StateKind`](crate::state::StateKind). Checkpoints store it, so it must not change.
    const ROLE: &str;
    const ORDER: OutputOrder = OutputOrder::ByArrival;
    /// Whether keys are woken when the input ends. If not, their states stay.
    const WAKES_AT_END: bool = true;

    fn domain(&self) -> TimeDomain;

    /// What follows the role, if a restore must refuse other settings. It must not change either.
    fn settings(&self) -> String {
        String::new()
    }

    /// Why the job cannot run with the operator's settings.
    fn refusal(&self) -> Option<String> {
        None
    }

    fn on_record(
        &self,
        key: &K,
        state: &mut Self::State,
        value: V,
        context: &mut Context<'_>,
        out: &mut impl Emit<Self::Out>,
    ) -> Result<(), Stop>;

    /// Handles what is due at `time`, if anything still is, and asks for the next wake in `domain`.
    /// Later times wait for their own call, since other keys may be due before them.
    fn on_wake(
        &self,
        key: &K,
        state: &mut Self::State,
        due: (TimeDomain, i64),
        context: &mut Context<'_>,
        out: &mut impl Emit<Self::Out>,
    ) -> Result<(), Stop>;

    fn is_empty(state: &Self::State) -> bool;
}

/// For each domain, when a key is to be woken.
pub(super) type Wakes = [Option<i64>; 2];

/// Where time stands for one operator.
pub(super) struct Times<'t> {
    pub(super) task: &'t TaskTime,
    pub(super) env: &'t Environment,
    /// For each domain, the last millisecond that is over.
    pub(super) watermarks: [i64; 2],
    /// The greatest event time of a record.
    pub(super) latest: Cell<i64>,
    pub(super) late_records: Cell<i64>,
}

/// What one call of a [`TimerFunction`] can know and ask for.
pub(super) struct Context<'c> {
    pub(super) times: &'c Times<'c>,
    pub(super) wakes: Wakes,
    /// The input has ended, so every time is over.
    pub(super) is_end: bool,
}

impl<'c> Context<'c> {
    pub(super) fn cancellation(&self) -> &'c Cancellation {
        &self.times.env.cancellation
    }

    #[inline]
    pub(super) fn watermark(&self, domain: TimeDomain) -> i64 {
        match self.is_end {
            true => i64::MAX,
            false => self.times.watermarks[domain as usize],
        }
    }

    /// The time of the current record.
    #[inline]
    pub(super) fn time(&self, domain: TimeDomain) -> i64 {
        match domain {
            TimeDomain::Event => self.times.task.record.get(),
            // The clock may have been set back.
            TimeDomain::Processing => self.times.task.clock.now().max(self.first_open(domain)),
        }
    }

    /// An event time that is not late, for output that has none of its own.
    pub(super) fn present_event_time(&self) -> i64 {
        self.times
            .latest
            .get()
            .max(self.first_open(TimeDomain::Event))
    }

    fn first_open(&self, domain: TimeDomain) -> i64 {
        self.times.watermarks[domain as usize].saturating_add(1)
    }

    /// Sets the time of what is emitted from here on, if it is an event time.
    #[inline]
    pub(super) fn set_output_time(&self, domain: TimeDomain, time: i64) {
        self.times.task.record.set(match domain {
            TimeDomain::Event => time,
            TimeDomain::Processing => self.present_event_time(),
        });
    }

    /// Asks to be woken once the watermark has reached `time`, unless an earlier wake is to come.
    #[inline]
    pub(super) fn wake_at(&mut self, domain: TimeDomain, time: i64) {
        let wake = &mut self.wakes[domain as usize];
        *wake = Some(wake.map_or(time, |wake| wake.min(time)));
    }

    pub(super) fn count_late(&self) {
        self.times.late_records.update(|late| late + 1);
        self.times.env.meter.count_late(1);
    }
}
