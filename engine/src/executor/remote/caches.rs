//! Where the caches of a job go when its subtasks are other processes.

use std::path::{self, Path};
use std::sync::Arc;

use tempfile::TempDir;

use super::client::create_shared;
use super::requests::unwritable;
use super::{JobSplits, refusal};
use crate::base::Error;
use crate::cache::remove_with;
use crate::job::{Outcome, Submission, vertex_error};

/// A folder for one job. It is removed with the job's last cache, or else when it is dropped.
pub struct CacheFolder(Option<Arc<TempDir>>);

impl CacheFolder {
    /// Makes one inside `shared`, if the job caches. `option` is how the user names that folder.
    pub fn new(job: &Submission<'_>, shared: Option<&Path>, option: &str) -> Result<Self, Error> {
        let mut vertices = job.graph().vertices();
        let writer = vertices.find(|vertex| job.job.vertex(vertex.id()).description.writes_cache);
        let Some(writer) = writer else {
            return Ok(CacheFolder(None));
        };
        let Some(shared) = shared else {
            return Err(refusal(format!(
                "the cache of `{writer}` needs a folder that all machines share; name one with `{option}`"
            )));
        };
        let create = || {
            if !shared.exists() {
                create_shared(shared)?;
            }
            let folder = TempDir::with_prefix_in("cache-", path::absolute(shared)?)?;
            create_shared(folder.path()).map(|()| Arc::new(folder))
        };
        Ok(CacheFolder(Some(create().map_err(unwritable(shared))?)))
    }

    /// Tells the workers of it.
    pub fn share(&self, splits: &mut JobSplits) {
        splits.cache_folder = self.0.as_ref().map(|folder| folder.path().to_owned());
    }

    /// Leaves it to the caches in `outcome`.
    pub fn hand_over(self, job: &Submission<'_>, mut outcome: Outcome) -> Result<Outcome, Error> {
        for (subtask, mut batch) in std::mem::take(&mut outcome.collected) {
            let writes_cache = job.job.vertex(subtask.vertex).description.writes_cache;
            if let Some(folder) = self.0.as_ref().filter(|_| writes_cache) {
                let failure = |stop| vertex_error(job.graph(), subtask.vertex, stop);
                batch = remove_with(folder, batch).map_err(failure)?;
            }
            outcome.collected.insert(subtask, batch);
        }
        Ok(outcome)
    }
}
