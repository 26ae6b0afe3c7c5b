//! The head of a chain that reads a cache.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::part::{Part, StoredBlock};
use super::{Cache, Layout, Readers};
use crate::base::{
    Block, Discarding, Emit, Flush, Held, Progress, Stop, Subtask, Watermark, hashes_of,
    opaque_debug,
};
use crate::state::{Snapshot, StateKind, StoredSection};
use crate::stream::sink::Commit;
use crate::stream::source::SplitEnumerator;
use crate::stream::{Chain, Description, OpenChain, SourceDescription, Stream, Timeless};
use crate::task::{Deferral, Polled, SplitHint, Task};

/// The records of a cache; see [`Stream::cache`].
///
/// Keyed records are spread as a `hash` edge spreads them, so that they can be joined with what one
/// brings. Others go to the subtask that had them or, at another parallelism, in even shares. Those of one
/// writing subtask keep their order. A streaming job reads them all before its first checkpoint.
pub fn read_cache<T, D>(cache: &Cache<T, D>) -> Stream<CacheReading<T>, D> {
    let Cache { parts, layout, .. } = cache.clone();
    let splits = Splits(parts.len());
    Stream::new(CacheReading {
        parts,
        layout,
        splits,
    })
}

/// A chain that is just a cache.
pub struct CacheReading<T> {
    parts: Arc<[Part]>,
    layout: Layout<T>,
    splits: Splits,
}

opaque_debug!(CacheReading<T>);

impl<T> CacheReading<T> {
    /// The blocks that hold a subtask's records, each with whether it also holds those of others.
    fn blocks_of(&self, subtask: &Subtask) -> Vec<(&StoredBlock, bool)> {
        let (parts, own) = (&self.parts, own_hashes(subtask));
        let all = parts.iter().flat_map(|part| blocks(part, false));
        match self.layout.readers {
            Readers::All => all.collect(),
            Readers::AnyOne if parts.len() == subtask.parallelism => {
                blocks(&parts[subtask.index], false).collect()
            }
            Readers::AnyOne => {
                let count = all.clone().count();
                let start = |index: usize| (count * index).div_ceil(subtask.parallelism);
                let share = all.take(start(subtask.index + 1));
                share.skip(start(subtask.index)).collect()
            }
            Readers::ByKey(_) => {
                let with_own_keys = parts.iter().flat_map(|part| {
                    let (least, greatest) = (part.hashes.start(), part.hashes.end());
                    let overlaps = least <= own.end() && own.start() <= greatest;
                    let has_others = least < own.start() || own.end() < greatest;
                    blocks(part, has_others).filter(move |_| overlaps)
                });
                with_own_keys.collect()
            }
        }
    }
}

fn blocks(part: &Part, has_others: bool) -> impl Iterator<Item = (&StoredBlock, bool)> + Clone {
    part.blocks.iter().map(move |block| (block, has_others))
}

fn own_hashes(subtask: &Subtask) -> RangeInclusive<u64> {
    hashes_of(subtask.index, subtask.parallelism)
}

impl<T> Chain for CacheReading<T> {
    type Item = T;

    fn open<'t>(&'t self, task: &'t Task) -> Result<impl OpenChain<Item = T> + 't, Stop> {
        task.take_source();
        // No checkpoint is taken before the cache has been read. So none needs a position, which would
        // mean nothing in the cache that a later process makes.
        let blocks = match task.take_section() {
            Some(_) => Vec::new(),
            None => self.blocks_of(&task.subtask),
        };
        Ok(OpenCacheReading {
            task,
            layout: &self.layout,
            blocks: blocks.into_iter(),
            records: Held::default(),
        })
    }

    fn describe<'c>(&'c self, description: &mut Description<'c>) {
        let is_spread = !matches!(self.layout.readers, Readers::All);
        let decides = is_spread && !std::mem::replace(&mut description.reads_spread_cache, true);
        description.sources.push(SourceDescription {
            enumerator: if decides { &self.splits } else { &Splits(0) },
            pins_splits: true,
            discovers_splits: false,
            has_watermarks: false,
            section: None,
        });
        description.sections.push(|| StateKind::of::<()>("cache"));
        description.timeless = Some(Timeless::After("a cache"));
        description.reads_keyed_cache |= matches!(self.layout.readers, Readers::ByKey(_));
        if self.parts.iter().any(Part::is_local) {
            description.local_input = Some("the cache of a local job");
        }
    }
}

/// So many splits that name nothing. They give an `auto` vertex the parallelism of its first cache.
struct Splits(usize);

impl SplitEnumerator for Splits {
    fn splits(&self, _: &SplitHint) -> Result<Vec<Block>, Stop> {
        (0..self.0).map(|_| Block::of([()])).collect()
    }

    fn identity(&self) -> Option<String> {
        None
    }

    fn commit(&self, _: &[&StoredSection], _: &Commit) -> Result<(), Stop> {
        Ok(())
    }
}

struct OpenCacheReading<'t, T> {
    task: &'t Task,
    layout: &'t Layout<T>,
    blocks: std::vec::IntoIter<(&'t StoredBlock, bool)>,
    records: Held<Vec<T>>,
}

impl<T> OpenChain for OpenCacheReading<'_, T> {
    type Item = T;

    fn poll(&mut self, out: &mut impl Emit<T>) -> Result<Polled, Stop> {
        let Some((block, has_others)) = self.blocks.next() else {
            return Ok(Progress::Done.into());
        };
        let layout = self.layout;
        (layout.codec.decode)(&*block.read()?, &mut self.records, &mut Vec::new())?;
        if has_others && let Readers::ByKey(hash_of) = layout.readers {
            let own = own_hashes(&self.task.subtask);
            self.records.retain(|record| own.contains(&hash_of(record)));
        }
        for record in Discarding(self.records.drain(..)) {
            self.task.env.cancellation.check()?;
            out(record)?;
        }
        Ok(Polled {
            progress: Progress::More,
            deferral: Deferral::Deferring,
        })
    }

    fn flush(&mut self, _: Flush, _: &mut impl Emit<T>) -> Result<Watermark, Stop> {
        Ok(match self.blocks.len() {
            0 => Watermark::FINISHED,
            _ => Watermark::START,
        })
    }

    fn snapshot(&mut self, snapshot: &mut Snapshot) -> Result<(), Stop> {
        snapshot.add_section::<()>([])
    }
}
