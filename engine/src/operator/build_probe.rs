//! The chain under joins and lookups: it reads a build side to its end, and then streams a probe side.

use std::time::{Duration, Instant};

use crate::base::{Emit, Flush, Progress, Stop, Watermark};
use crate::state::{Snapshot, StateKind};
use crate::stream::{Chain, Description, OpenChain, OpenStep};
use crate::task::{Deferral, Polled, Task};

/// How long the build side may be idle before the chain counts as stalled. Most waits are shorter, and
/// back pressure costs less than setting inputs aside.
const STALL_TIME: Duration = Duration::from_millis(20);

/// The description of a step for records `T` that first takes in all rows `R` of a build side.
pub(super) trait ProbeStep<T, R>: Send + Sync {
    type Out;

    fn open<'t>(
        &'t self,
        task: &'t Task,
    ) -> Result<impl OpenProbeStep<T, R, Out = Self::Out> + 't, Stop>;

    fn state_kind() -> StateKind;
}

pub(super) trait OpenProbeStep<T, R>: OpenStep<T> {
    fn load(&mut self, row: R) -> Result<(), Stop>;

    fn finish_loading(&mut self) -> Result<(), Stop>;
}

pub(super) struct BuildProbe<P, B, S> {
    pub(super) probe: P,
    pub(super) build: B,
    pub(super) step: S,
}

impl<P: Chain, B: Chain, S: ProbeStep<P::Item, B::Item>> Chain for BuildProbe<P, B, S> {
    type Item = S::Out;

    fn open<'t>(&'t self, task: &'t Task) -> Result<impl OpenChain<Item = S::Out> + 't, Stop> {
        Ok(OpenBuildProbe {
            probe: self.probe.open(task)?,
            build: self.build.open(task)?,
            step: self.step.open(task)?,
            deferral: Deferral::Deferring,
            idle_since: None,
        })
    }

    fn describe<'c>(&'c self, description: &mut Description<'c>) {
        self.probe.describe(description);
        let timeless = description.timeless;
        self.build.describe(description);
        description.timeless = timeless;
        description.sections.push(S::state_kind);
    }
}

struct OpenBuildProbe<P, B, S> {
    probe: P,
    build: B,
    step: S,
    /// `Deferral::None` once the build side has ended.
    deferral: Deferral,
    idle_since: Option<Instant>,
}

impl<P: OpenChain, B: OpenChain, S: OpenProbeStep<P::Item, B::Item>> OpenChain
    for OpenBuildProbe<P, B, S>
{
    type Item = S::Out;

    fn poll(&mut self, out: &mut impl Emit<S::Out>) -> Result<Polled, Stop> {
        if self.deferral != Deferral::None {
            let build = self.build.poll(&mut |row| self.step.load(row))?;
            if build.is_done() {
                self.step.finish_loading()?;
            }
            return Ok(self.after_build_poll(build));
        }
        let polled = self
            .probe
            .poll(&mut |record| self.step.process(record, out))?;
        if polled.is_done() {
            self.step.finish(out)?;
        }
        Ok(polled)
    }

    fn flush(&mut self, flush: Flush, out: &mut impl Emit<S::Out>) -> Result<Watermark, Stop> {
        if self.deferral != Deferral::None {
            return Ok(Watermark::START);
        }
        let mut process = |record| self.step.process(record, out);
        let watermark = self.probe.flush(flush, &mut process)?;
        self.step.flush(flush, out)?;
        Ok(watermark)
    }

    fn snapshot(&mut self, snapshot: &mut Snapshot) -> Result<(), Stop> {
        self.probe.snapshot(snapshot)?;
        self.build.snapshot(snapshot)?;
        self.step.snapshot(snapshot)
    }
}

impl<P, B, S> OpenBuildProbe<P, B, S> {
    /// The last poll of the build side still defers: a join on the probe side has not been polled yet.
    fn after_build_poll(&mut self, build: Polled) -> Polled {
        let mut progress = Progress::More;
        if let Progress::Idle(limit) = build.progress {
            let idle = self.idle_since.get_or_insert_with(Instant::now).elapsed();
            let left = STALL_TIME.checked_sub(idle);
            progress = Progress::Idle(left.map_or(limit, |left| left.min(limit)));
            if left.is_none() {
                self.deferral = Deferral::Stalled;
            }
        } else {
            self.idle_since = None;
        }
        let deferral = self.deferral.max(build.deferral);
        if build.is_done() {
            self.deferral = Deferral::None;
        }
        Polled { progress, deferral }
    }
}
