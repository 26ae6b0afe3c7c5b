//! Ties the files of a cache on a cluster to the value that `run` returns.

use std::sync::Arc;

use tempfile::TempDir;

use super::Part;
use crate::base::Stop;
use crate::exchange::Batch;

/// Makes `folder` last as long as the part that a subtask has sent.
pub(crate) fn remove_with(folder: &Arc<TempDir>, sent: Batch) -> Result<Batch, Stop> {
    let mut parts = sent.into_records::<Part>()?;
    for part in &mut parts {
        part._folder = Some(folder.clone());
    }
    Ok(Batch::of(parts))
}
