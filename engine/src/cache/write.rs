//! The sink that fills a cache.

use std::marker::PhantomData;

use super::part::{Part, StoredBlock};
use super::{Cache, Cacheable, Layout, Readers};
use crate::base::{Held, Record, Stop, footprint};
use crate::exchange::Batch;
use crate::memory::{Blob, Environment, SpillFile};
use crate::stream::sink::Ending;
use crate::stream::{
    Chain, Description, Destination, Ends, Fused, Lend, Lent, OpenDestination, Stream, Unkeyed,
};
use crate::task::Task;

/// The memory of the records in one block. A reader decodes that much at once, within the processor's cache.
const BLOCK_BYTES: usize = 256 << 10;

impl<C: Chain, D, E> Stream<C, D, E> {
    /// Keeps the records for later jobs, and returns them from `run` as a [`Cache`].
    ///
    /// All caches of a process together keep up to a quarter of the memory budget, and the rest goes to
    /// disk. A keyed or broadcast stream stays so, and event time is dropped. Only a batch job can cache.
    ///
    /// ```
    /// use jobgraph::prelude::*;
    ///
    /// let job = job_graph! {
    ///     vertex sales = from_iter([('a', 5), ('b', 1), ('a', 2)]);
    ///     vertex by_shop = sales.cache();
    ///     sales -[hash]-> by_shop;
    /// };
    /// let sales = job.run()?.by_shop;
    ///
    /// let job = job_graph! {
    ///     vertex totals = read_cache(&sales).reduce(|a, b| a + b).sort().collect();
    ///     vertex largest = read_cache(&sales).reduce(i32::max).sort().collect();
    /// };
    /// let outputs = job.run()?;
    /// assert_eq!((outputs.totals[0], outputs.largest[0]), (('a', 7), ('a', 5)));
    /// # Ok::<(), jobgraph::Error>(())
    /// ```
    pub fn cache<'a>(self) -> Ending<'a, Cache<C::Item, D>>
    where
        C: Chain<Item: Record> + 'a,
        D: Cacheable<C::Item>,
        E: Ends,
    {
        Ending {
            body: Box::new(Fused(self.chain, WriteCache(D::LAYOUT))),
            output: |batches| {
                let mut parts = Vec::new();
                for batch in batches {
                    parts.append(&mut batch.into_records()?);
                }
                Ok(Cache {
                    parts: parts.into(),
                    layout: D::LAYOUT,
                    distribution: PhantomData,
                })
            },
        }
    }
}

impl<L: Lend, E> Lent<L, E> {
    /// Keeps owned copies of the records for later jobs; see [`Stream::cache`].
    pub fn cache<'a>(self) -> Ending<'a, Cache<<L::Item as ToOwned>::Owned, Unkeyed>>
    where
        L: Lend<Item: ToOwned<Owned: Record>> + 'a,
        E: Ends + 'a,
    {
        self.owned().cache()
    }
}

struct WriteCache<T>(Layout<T>);

impl<T: Record> Destination<T> for WriteCache<T> {
    fn open<'t>(&'t self, task: &'t Task) -> Result<impl OpenDestination<T> + 't, Stop> {
        let shared_folder = task.start.borrow().cache_folder.clone();
        Ok(OpenWriteCache {
            env: &task.env,
            layout: &self.0,
            is_redundant: matches!(self.0.readers, Readers::All) && task.subtask.index > 0,
            is_shared: shared_folder.is_some(),
            file: shared_folder.map_or_else(|| task.env.memory.spill_file(), SpillFile::named),
            records: Held::default(),
            bytes: 0,
            part: Part::empty(),
        })
    }

    fn describe(&self, description: &mut Description<'_>) {
        description.writes_cache = true;
    }
}

struct OpenWriteCache<'t, T> {
    env: &'t Environment,
    layout: &'t Layout<T>,
    /// The first subtask has the same records.
    is_redundant: bool,
    /// Other processes will read the file.
    is_shared: bool,
    file: SpillFile,
    /// Those that are in no block yet, and their size.
    records: Held<Vec<T>>,
    bytes: usize,
    part: Part,
}

impl<T> OpenWriteCache<'_, T> {
    #[inline(never)]
    fn store_block(&mut self) -> Result<(), Stop> {
        if let Readers::ByKey(hash_of) = self.layout.readers {
            let widen = |(least, greatest): (u64, u64), hash| (least.min(hash), greatest.max(hash));
            let before = self.part.hashes.clone().into_inner();
            let (least, greatest) = self.records.iter().map(hash_of).fold(before, widen);
            self.part.hashes = least..=greatest;
        }
        let block = (self.layout.codec.encode)(&self.records, &[])?;
        let bytes = block.as_bytes().len();
        self.env.meter.count_out(block.len(), bytes);
        self.part.records += block.len() as u64;
        self.records.clear();
        self.bytes = 0;
        let stored = if self.is_shared {
            StoredBlock::OnDisk(self.file.append(block.as_bytes())?)
        } else if let Some(_room) = self.env.memory.reserve_for_cache(bytes) {
            StoredBlock::InMemory { block, _room }
        } else {
            StoredBlock::OnDisk(self.env.spill(&self.file, &block)?)
        };
        self.part.blocks.push(stored);
        Ok(())
    }

    /// Lets the file outlive this process.
    fn share_file(&mut self) -> Result<(), Stop> {
        if let Some(StoredBlock::OnDisk(Blob::InFile(file, _))) = self.part.blocks.first() {
            file.sync().map_err(Stop::user)?;
            file.set_retained(true);
            self.part.shared_file = Some(file.path().to_owned());
        }
        Ok(())
    }
}

impl<T: Record> OpenDestination<T> for OpenWriteCache<'_, T> {
    #[inline]
    fn write(&mut self, record: T) -> Result<(), Stop> {
        if self.is_redundant {
            return Ok(());
        }
        self.bytes += footprint(&record);
        self.records.push(record);
        if self.bytes >= BLOCK_BYTES {
            self.store_block()?;
        }
        Ok(())
    }

    fn flush(&mut self, is_end: bool) -> Result<(), Stop> {
        if is_end && !self.records.is_empty() {
            self.store_block()?;
        }
        if is_end && self.is_shared {
            self.share_file()?;
        }
        Ok(())
    }

    fn take_collected(&mut self) -> Option<Batch> {
        let part = std::mem::replace(&mut self.part, Part::empty());
        Some(Batch::of(vec![part]))
    }
}
