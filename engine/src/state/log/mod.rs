//! Keyed entries on disk, for jobs that take snapshots. Nothing here knows the entries' types.
//!
//! A log is a list of segments. Each is a file that never changes, with its entries sorted by the
//! routing hash of their keys. So a snapshot just names the segments, a subtask's keys are one range
//! of each, and a lookup reads one small block. Other threads merge segments, to keep them few.

mod entry;
mod merge;
mod segment;

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;
use std::thread::JoinHandle;

pub(super) use entry::{decode_item, encode_entry, split_entry};
pub(super) use merge::Merge;
use segment::Segment;

use super::StoredSegment;
use crate::base::{Cancellation, Cause, Key, Stop, catch_panic, panics, routing_hash};
use crate::memory::Environment;
pub(super) use segment::SegmentWriter;

/// Two, so that small segments do not pile up while the largest are merged.
const MAX_MERGES: usize = 2;
/// With more segments than this, the subtask waits for a merge.
const MAX_SEGMENTS: usize = 48;

/// What the entries of one key mean together.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Retention {
    /// The newest replaces the others. One without a value says that the key was removed.
    Newest,
    /// All count, oldest first.
    All,
}

pub(super) struct Log {
    env: Environment,
    retention: Retention,
    /// Oldest first.
    segments: Vec<Arc<Segment>>,
    /// In the order of their inputs.
    merges: Vec<RunningMerge>,
}

struct RunningMerge {
    inputs: Range<usize>,
    cancellation: Arc<Cancellation>,
    thread: JoinHandle<Result<Option<Segment>, Stop>>,
}

impl Log {
    pub(super) fn new(env: &Environment, retention: Retention) -> Self {
        Log {
            env: env.clone(),
            retention,
            segments: Vec::new(),
            merges: Vec::new(),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.segments.is_empty()
    }

    /// The memory of the indexes. A merge builds another beside those of its inputs.
    pub(super) fn index_bytes(&self) -> usize {
        2 * self
            .segments
            .iter()
            .map(|segment| segment.index_bytes())
            .sum::<usize>()
    }

    /// Adds the part of a stored segment that has `hashes`.
    pub(super) fn add_stored(
        &mut self,
        stored: &StoredSegment,
        hashes: &RangeInclusive<u64>,
    ) -> Result<(), Stop> {
        self.segments
            .extend(Segment::open(stored, hashes)?.map(Arc::new));
        Ok(())
    }

    /// Adds the newest segment, unless it is empty, and sees to the merges. Returns its size.
    pub(super) fn push(&mut self, writer: SegmentWriter) -> Result<u64, Stop> {
        let segment = writer.finish()?;
        let bytes = segment.as_ref().map_or(0, Segment::bytes);
        self.segments.extend(segment.map(Arc::new));
        while let Some(index) = self
            .merges
            .iter()
            .rposition(|merge| merge.thread.is_finished() || self.segments.len() > MAX_SEGMENTS)
        {
            self.finish_merge(index)?;
        }
        if self.merges.len() < MAX_MERGES
            && let Some(inputs) = self.next_merge()
        {
            self.start_merge(inputs)?;
        }
        Ok(bytes)
    }

    /// Passes `each` the entries with this hash, in the order of the retention, until it returns true.
    pub(super) fn find(
        &self,
        hash: u64,
        buffer: &mut Vec<u8>,
        mut each: impl FnMut(&[u8]) -> Result<bool, Stop>,
    ) -> Result<(), Stop> {
        for index in 0..self.segments.len() {
            let index = match self.retention {
                Retention::Newest => self.segments.len() - 1 - index,
                Retention::All => index,
            };
            if self.segments[index].find(hash, buffer, &mut each)? {
                break;
            }
        }
        Ok(())
    }

    /// All entries that count, by hash.
    pub(super) fn scan(&self) -> Result<Merge, Stop> {
        Merge::new(self.segments.clone(), self.retention)
    }

    pub(super) fn stored(&self, deferred: Option<&String>) -> impl Iterator<Item = StoredSegment> {
        self.segments
            .iter()
            .map(move |segment| segment.stored(deferred.cloned()))
    }

    /// Whether a checkpoint can refer to every segment where it is.
    pub(super) fn is_in_checkpoint_folder(&self) -> bool {
        self.stored(None)
            .all(|stored| stored.data.owned_file().is_some())
    }

    pub(super) fn clear(&mut self) {
        for merge in self.merges.drain(..) {
            merge.cancellation.cancel();
            _ = merge.thread.join();
        }
        self.segments.clear();
    }

    /// A segment is merged with all newer ones once they are three times its size. So each entry is
    /// rewritten only a few times. For the oldest, equal size is enough, which bounds what is stale.
    fn next_merge(&self) -> Option<Range<usize>> {
        let first = self.merges.last().map_or(0, |merge| merge.inputs.end);
        let (mut newer, mut start) = (0, None);
        for (index, segment) in self.segments.iter().enumerate().skip(first).rev() {
            let ratio = if index == 0 && self.retention == Retention::Newest {
                1
            } else {
                3
            };
            if newer >= ratio * segment.bytes() {
                start = Some(index);
            }
            newer += segment.bytes();
        }
        Some(start?..self.segments.len())
    }

    fn start_merge(&mut self, inputs: Range<usize>) -> Result<(), Stop> {
        let (segments, retention) = (self.segments[inputs.clone()].to_vec(), self.retention);
        let (file, has_oldest) = (self.env.memory.state_file(), inputs.start == 0);
        let cancellation = Arc::<Cancellation>::default();
        let flags = [cancellation.clone(), self.env.cancellation.clone()];
        let may_restart = panics::may_restart();
        let merge = move || {
            panics::set_may_restart(may_restart);
            catch_panic(|| Merge::new(segments, retention)?.write(file, has_oldest, flags))
        };
        let thread = std::thread::Builder::new().name("state merge".to_owned());
        let thread = thread.spawn(merge).map_err(Cause::Thread)?;
        self.merges.push(RunningMerge {
            inputs,
            cancellation,
            thread,
        });
        Ok(())
    }

    fn finish_merge(&mut self, index: usize) -> Result<(), Stop> {
        let RunningMerge { inputs, thread, .. } = self.merges.remove(index);
        let merged = thread.join().expect("the merge catches its panics")?;
        let removed = inputs.len() - usize::from(merged.is_some());
        self.segments.splice(inputs, merged.map(Arc::new));
        for later in &mut self.merges[index..] {
            later.inputs = later.inputs.start - removed..later.inputs.end - removed;
        }
        Ok(())
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        self.clear();
    }
}

/// Whether this build gives the first keys of a segment the hashes that they were stored with.
pub(super) fn has_same_hashes<K: Key>(stored: &StoredSegment) -> Result<bool, Stop> {
    let (block, mut offset) = (Segment::first_entries(stored)?, 0);
    while let Some((hash, entry)) = segment::next_entry(&block, offset) {
        offset = entry.end;
        if routing_hash(&decode_item::<K>(split_entry(&block[entry]).0)?) != hash {
            return Ok(false);
        }
    }
    Ok(true)
}
