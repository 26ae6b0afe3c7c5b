//! One subtask's search for the splits that appear while the job runs.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::{Source, SplitHint};
use crate::base::{Stop, lock};
use crate::state::{ListSnapshots, Section, Snapshot};
use crate::task::{Claimed, Claims, Task};

pub(super) struct Discovery<'t> {
    hint: SplitHint,
    claims: Arc<Mutex<Claims>>,
    snapshots: ListSnapshots<'t>,
    interval: Duration,
    last_listing: Option<Instant>,
}

impl<'t> Discovery<'t> {
    /// `listed` is what the first listing has claimed, and `stored` what earlier attempts have.
    pub(super) fn new(
        task: &'t Task,
        interval: Duration,
        hint: SplitHint,
        listed: &[Claimed],
        stored: Option<Section<'_>>,
    ) -> Result<Self, Stop> {
        let mut claims = Claims::of_subtask(task.subtask.index, task.subtask.parallelism);
        for section in stored.iter().flat_map(Section::with_own_keys) {
            section.for_each_entry(|(id, version): Claimed| {
                claims.add(&id, version);
                Ok(())
            })?;
        }
        for (id, version) in listed.iter().filter(|_| stored.is_none()) {
            claims.add(id, *version);
        }
        let claims = Arc::new(Mutex::new(claims));
        Ok(Discovery {
            hint: SplitHint {
                // What a subtask finds, it reads itself.
                parallelism: 1,
                claims: Some(claims.clone()),
                ..hint
            },
            claims,
            snapshots: ListSnapshots::new(&task.env),
            interval,
            last_listing: stored.is_none().then(Instant::now),
        })
    }

    /// The new splits, if it is time to look.
    pub(super) fn poll<S: Source>(&mut self, source: &S) -> Result<Vec<S::Split>, Stop> {
        if !self.until_due().is_zero() {
            return Ok(Vec::new());
        }
        let splits = source.splits(&self.hint).map_err(Stop::user);
        self.last_listing = Some(Instant::now());
        splits
    }

    pub(super) fn until_due(&self) -> Duration {
        let left = |last: Instant| self.interval.saturating_sub(last.elapsed());
        self.last_listing.map_or(Duration::ZERO, left)
    }

    pub(super) fn snapshot(&mut self, snapshot: &mut Snapshot) -> Result<(), Stop> {
        let section = self.snapshots.take(&lock(&self.claims).in_order)?;
        snapshot.sections.push(section);
        Ok(())
    }
}
