//! Sequences of records that an operator has moved to disk.

use std::hash::{BuildHasher, Hash};
use std::marker::PhantomData;
use std::rc::Rc;

use foldhash::quality::RandomState;

use super::{Extent, SpillFile};
use crate::error::Stop;
use crate::record::BlockWriter;
use crate::stream::Record;
use crate::task::Task;

/// Writes runs, one after another, into one file.
pub(crate) struct RunWriter<'t, T> {
    task: &'t Task,
    file: Rc<SpillFile>,
    block_bytes: usize,
    writer: BlockWriter,
    run: Run<T>,
}

impl<'t, T: Record> RunWriter<'t, T> {
    /// For an operator that may use `memory` bytes, and writes or reads many runs at once.
    pub(crate) fn new(task: &'t Task, memory: usize) -> Self {
        let block_bytes = (memory / 1024).clamp(256, 64 << 10);
        Self::in_file(task, Rc::new(task.memory().spill_file()), block_bytes)
    }

    fn in_file(task: &'t Task, file: Rc<SpillFile>, block_bytes: usize) -> Self {
        RunWriter {
            task,
            file,
            block_bytes,
            writer: BlockWriter::default(),
            run: Run::default(),
        }
    }

    /// A writer of another run in the same file.
    fn sibling(&self) -> Self {
        Self::in_file(self.task, self.file.clone(), self.block_bytes)
    }

    #[inline]
    pub(crate) fn push(&mut self, record: &T) -> Result<(), Stop> {
        self.writer.push(record)?;
        if self.writer.size() >= self.block_bytes {
            self.write_block()?;
        }
        Ok(())
    }

    /// Ends the run. The writer goes on with a new one.
    pub(crate) fn finish(&mut self) -> Result<Run<T>, Stop> {
        if self.writer.size() > 0 {
            self.write_block()?;
        }
        self.writer = BlockWriter::default();
        Ok(std::mem::take(&mut self.run))
    }

    fn write_block(&mut self) -> Result<(), Stop> {
        let extent = self.task.spill(&self.file, &self.writer.take())?;
        self.run.extents.push(extent);
        Ok(())
    }
}

/// Records on disk, in the order written.
pub(crate) struct Run<T> {
    extents: Vec<Extent>,
    records: PhantomData<fn() -> T>,
}

impl<T> Default for Run<T> {
    fn default() -> Self {
        Run {
            extents: Vec::new(),
            records: PhantomData,
        }
    }
}

impl<T: Record> Run<T> {
    pub(crate) fn is_empty(&self) -> bool {
        self.extents.is_empty()
    }

    pub(crate) fn read<'r>(&'r self, task: &'r Task) -> RunReader<'r, T> {
        RunReader {
            task,
            extents: self.extents.iter(),
            records: Vec::new().into_iter(),
        }
    }
}

pub(crate) struct RunReader<'r, T> {
    task: &'r Task,
    extents: std::slice::Iter<'r, Extent>,
    records: std::vec::IntoIter<T>,
}

impl<T: Record> RunReader<'_, T> {
    #[inline]
    pub(crate) fn next(&mut self) -> Result<Option<T>, Stop> {
        self.task.check_cancelled()?;
        if self.records.len() == 0
            && let Some(extent) = self.extents.next()
        {
            self.records = extent.read()?.decode()?.into_iter();
        }
        Ok(self.records.next())
    }
}

/// Keyed records spread over runs by a hash, so that each run's keys can be dealt with alone.
pub(crate) struct Partitions<'t, K, V> {
    hasher: RandomState,
    writers: Vec<RunWriter<'t, (K, V)>>,
}

impl<'t, K: Record + Hash, V: Record> Partitions<'t, K, V> {
    /// Each call picks a new hash, which splits keys that an earlier one kept together.
    pub(crate) fn new(task: &'t Task, memory: usize) -> Self {
        // As many as have room for a full block, so that few parts need a second split.
        let count = (memory / (256 << 10)).clamp(32, 256).next_power_of_two();
        Self::with_hasher(RunWriter::new(task, memory), count, RandomState::default())
    }

    /// Partitions for other values, with each key in the same place as here.
    pub(crate) fn matching<W: Record>(&self) -> Partitions<'t, K, W> {
        let RunWriter {
            task,
            file,
            block_bytes,
            ..
        } = &self.writers[0];
        let writer = RunWriter::in_file(task, file.clone(), *block_bytes);
        Partitions::with_hasher(writer, self.writers.len(), self.hasher.clone())
    }

    fn with_hasher(writer: RunWriter<'t, (K, V)>, count: usize, hasher: RandomState) -> Self {
        let writers = (0..count).map(|_| writer.sibling()).collect();
        Partitions { hasher, writers }
    }

    #[inline]
    pub(crate) fn push(&mut self, record: &(K, V)) -> Result<(), Stop> {
        let partition = self.hasher.hash_one(&record.0) as usize & (self.writers.len() - 1);
        self.writers[partition].push(record)
    }

    pub(crate) fn finish(&mut self) -> Result<Vec<Run<(K, V)>>, Stop> {
        self.writers.iter_mut().map(RunWriter::finish).collect()
    }
}
