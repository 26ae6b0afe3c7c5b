//! What a source is told when it lists its splits.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use crate::base::lock;

/// What a [`Source`](crate::source::Source) may want to know when it cuts its input.
///
/// ```
/// use std::path::PathBuf;
///
/// use jobgraph::source::SplitHint;
///
/// fn without_own_output(mut files: Vec<PathBuf>, hint: &SplitHint) -> Vec<PathBuf> {
///     for own in files.extract_if(.., |file| hint.output_paths().contains(file)) {
///         hint.note(format!("passed over `{}`", own.display()));
///     }
///     files
/// }
/// ```
#[derive(Clone, Debug)]
pub struct SplitHint {
    pub(crate) parallelism: usize,
    pub(crate) bytes_per_task: u64,
    pub(crate) has_checkpoints: bool,
    pub(crate) has_watermarks: bool,
    pub(crate) output_paths: Arc<[PathBuf]>,
    pub(crate) notes: Arc<Mutex<Vec<String>>>,
    /// Only a source with a discovery interval has them.
    pub(crate) claims: Option<Arc<Mutex<Claims>>>,
}

/// The answer of [`SplitHint::claim`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Claim {
    /// The part is this call's to list.
    New,
    /// It has been listed, or another subtask lists it.
    Taken,
    /// It has been listed with another version.
    Changed,
}

impl SplitHint {
    /// How many subtasks will read. For an `auto` vertex, the number of cores within its bounds.
    pub fn parallelism(&self) -> usize {
        self.parallelism
    }

    /// The job's `bytes_per_task`: a good size for a split.
    pub fn bytes_per_task(&self) -> u64 {
        self.bytes_per_task
    }

    /// Whether checkpoints or savepoints may store the splits, for a later run on any machine.
    pub fn has_checkpoints(&self) -> bool {
        self.has_checkpoints
    }

    /// Whether each split gets a watermark. Parts of the input whose times may overlap, such as two
    /// files, must then be different splits.
    pub fn has_watermarks(&self) -> bool {
        self.has_watermarks
    }

    /// The files and folders that the job writes: its checkpoint folder, and each sink's
    /// [`output_path`](crate::stream::sink::Sink::output_path).
    pub fn output_paths(&self) -> &[PathBuf] {
        &self.output_paths
    }

    /// Whether the source will be asked again, since it has a
    /// [`discovery_interval`](crate::source::Source::discovery_interval).
    pub fn discovers_splits(&self) -> bool {
        self.claims.is_some()
    }

    /// Whether the job is running already, so that this call looks for new splits.
    pub fn is_job_running(&self) -> bool {
        let claims = self.claims.as_ref();
        claims.is_some_and(|claims| lock(claims).owner.is_some())
    }

    /// Asks whether to list the part of the input that is called `id`, such as a path. The answer is
    /// [`Claim::New`] once in a job's life, across subtasks, restores and changes of parallelism. It
    /// always is if the listing does not repeat. Checkpoints keep every `id`, so it must hold no secret.
    pub fn claim(&self, id: impl AsRef<[u8]>, version: u64) -> Claim {
        let claims = self.claims.as_ref();
        claims.map_or(Claim::New, |claims| lock(claims).add(id.as_ref(), version))
    }

    /// Tells the user something, such as what was passed over, in the log and the report's notes.
    /// In a repeated listing, it goes only to the log, at the level `debug`.
    pub fn note(&self, note: impl Into<String>) {
        let note = note.into();
        if self.is_job_running() {
            return tracing::debug!("{note}");
        }
        tracing::warn!("{note}");
        lock(&self.notes).push(note);
    }
}

/// An id and its version, as checkpoints store them.
pub(crate) type Claimed = (Vec<u8>, u64);

/// What has been listed. Each id has one subtask as its owner, whichever subtask reads it.
#[derive(Debug, Default)]
pub(crate) struct Claims {
    /// A subtask's index and parallelism. The first listing owns everything.
    owner: Option<(usize, usize)>,
    versions: HashMap<Vec<u8>, u64>,
    pub(crate) in_order: Vec<Claimed>,
}

impl Claims {
    pub(crate) fn of_subtask(index: usize, parallelism: usize) -> Self {
        Claims {
            owner: Some((index, parallelism)),
            ..Claims::default()
        }
    }

    pub(crate) fn add(&mut self, id: &[u8], version: u64) -> Claim {
        let owns = |(index, parallelism)| crc32fast::hash(id) as usize % parallelism == index;
        match self.versions.get(id) {
            Some(&known) if known != version => Claim::Changed,
            None if self.owner.is_none_or(owns) => {
                self.versions.insert(id.to_owned(), version);
                self.in_order.push((id.to_owned(), version));
                Claim::New
            }
            _ => Claim::Taken,
        }
    }
}
