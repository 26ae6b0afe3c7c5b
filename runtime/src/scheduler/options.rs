/// How a [`Scheduler`](super::Scheduler) uses slots, releases results and recovers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct SchedulerOptions {
    pub(super) slots: SlotLimit,
    pub(super) fit_decisions: bool,
    pub(super) release: ReleaseStrategy,
    pub(super) failover: FailoverStrategy,
}

impl SchedulerOptions {
    /// Limits the slots in use at once. The default is no limit.
    pub fn slots(mut self, slots: SlotLimit) -> Self {
        self.slots = slots;
        self
    }

    /// Adjusts each `auto` decision, within its bounds, so that its regions fit the slot limit and
    /// the job's own `slots`. By default, a decision that exceeds a strict limit or the job's
    /// `slots` fails the job.
    pub fn fit_decisions(mut self, fit: bool) -> Self {
        self.fit_decisions = fit;
        self
    }

    /// Says when blocking results are released.
    pub fn release(mut self, release: ReleaseStrategy) -> Self {
        self.release = release;
        self
    }

    /// Says what a failure restarts.
    pub fn failover(mut self, failover: FailoverStrategy) -> Self {
        self.failover = failover;
        self
    }
}

/// How many slots the running regions may hold. Ready regions queue, and get theirs all at once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SlotLimit {
    /// Any number.
    #[default]
    Unlimited,
    /// At most this many. A region that needs more is an error.
    Strict(u32),
    /// At most this many, except that a region that needs more runs alone.
    Soft(u32),
}

/// When a blocking result is released.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReleaseStrategy {
    /// Group by group, once every region that reads the group has finished.
    #[default]
    ByRegion,
    /// When the job ends. That takes more space, but a restart reruns less.
    AtEnd,
}

/// What a failure restarts. Regions that have not started always stay as they are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum FailoverStrategy {
    /// The failed region, its readers, and the producers of whatever those read that is gone.
    #[default]
    Region,
    /// Every region.
    Full,
}
