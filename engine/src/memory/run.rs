//! Sequences of records that an operator has moved to disk.

use std::hash::{BuildHasher, Hash};
use std::marker::PhantomData;
use std::rc::Rc;

use foldhash::quality::RandomState;
use serde::Serialize;

use super::{Environment, SpillFile, SpilledBlock};
use crate::base::{BlockWriter, Record, Stop};

/// Writes runs, one after another, into one file.
pub(crate) struct RunWriter<'t, T> {
    env: &'t Environment,
    file: Rc<SpillFile>,
    block_bytes: usize,
    writer: BlockWriter,
    run: Run<T>,
}

impl<'t, T: Record> RunWriter<'t, T> {
    /// For an operator that may use `memory` bytes, and writes or reads many runs at once.
    pub(crate) fn new(env: &'t Environment, memory: usize) -> Self {
        let block_bytes = (memory / 1024).clamp(256, 64 << 10);
        Self::in_file(env, Rc::new(env.memory.spill_file()), block_bytes)
    }

    fn in_file(env: &'t Environment, file: Rc<SpillFile>, block_bytes: usize) -> Self {
        RunWriter {
            env,
            file,
            block_bytes,
            writer: BlockWriter::default(),
            run: Run::default(),
        }
    }

    /// A writer of another run in the same file.
    fn sibling<U: Record>(&self) -> RunWriter<'t, U> {
        RunWriter::in_file(self.env, self.file.clone(), self.block_bytes)
    }

    #[inline]
    pub(crate) fn push(&mut self, record: &T) -> Result<(), Stop> {
        self.push_encoded_as(record)
    }

    /// `record` must have the encoding of a `T`.
    #[inline]
    fn push_encoded_as(&mut self, record: &impl Serialize) -> Result<(), Stop> {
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
        let block = self.env.spill(&self.file, &self.writer.take())?;
        self.run.blocks.push(block);
        Ok(())
    }
}

/// Records on disk, in the order written.
pub(crate) struct Run<T> {
    blocks: Vec<SpilledBlock>,
    records: PhantomData<fn() -> T>,
}

impl<T> Default for Run<T> {
    fn default() -> Self {
        Run {
            blocks: Vec::new(),
            records: PhantomData,
        }
    }
}

impl<T: Record> Run<T> {
    pub(crate) fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    pub(crate) fn append(&mut self, mut later: Run<T>) {
        self.blocks.append(&mut later.blocks);
    }

    pub(crate) fn for_each(
        &self,
        env: &Environment,
        mut each: impl FnMut(T) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let mut reader = self.read(env);
        while let Some(record) = reader.next()? {
            each(record)?;
        }
        Ok(())
    }

    pub(crate) fn read<'r>(&'r self, env: &'r Environment) -> RunReader<'r, T> {
        RunReader {
            env,
            blocks: self.blocks.iter(),
            records: Vec::new().into_iter(),
        }
    }
}

pub(crate) struct RunReader<'r, T> {
    env: &'r Environment,
    blocks: std::slice::Iter<'r, SpilledBlock>,
    records: std::vec::IntoIter<T>,
}

impl<T: Record> RunReader<'_, T> {
    #[inline]
    pub(crate) fn next(&mut self) -> Result<Option<T>, Stop> {
        self.env.cancellation.check()?;
        if self.records.len() == 0
            && let Some(block) = self.blocks.next()
        {
            self.records = block.read()?.decode()?.into_iter();
        }
        Ok(self.records.next())
    }
}

/// Keyed records spread over runs by a hash, so that each run's keys can be dealt with alone.
pub(crate) struct HashPartitions<'t, K, V> {
    hasher: RandomState,
    writers: Vec<RunWriter<'t, (K, V)>>,
}

impl<'t, K: Record + Hash, V: Record> HashPartitions<'t, K, V> {
    /// Each call picks a new hash, which splits keys that an earlier one kept together.
    pub(crate) fn new(env: &'t Environment, memory: usize) -> Self {
        // As many as have room for a full block, so that few parts need a second split.
        let count = (memory / (256 << 10)).clamp(32, 256).next_power_of_two();
        let first = RunWriter::<()>::new(env, memory);
        HashPartitions {
            hasher: RandomState::default(),
            writers: (0..count).map(|_| first.sibling()).collect(),
        }
    }

    /// Partitions for other values, with each key in the same place as here.
    pub(crate) fn matching<W: Record>(&self) -> HashPartitions<'t, K, W> {
        HashPartitions {
            hasher: self.hasher.clone(),
            writers: self.writers.iter().map(RunWriter::sibling).collect(),
        }
    }

    #[inline]
    pub(crate) fn push(&mut self, key: &K, value: &V) -> Result<(), Stop> {
        let partition = self.hasher.hash_one(key) as usize & (self.writers.len() - 1);
        self.writers[partition].push_encoded_as(&(key, value))
    }

    pub(crate) fn finish(mut self) -> Result<Vec<Run<(K, V)>>, Stop> {
        self.writers.iter_mut().map(RunWriter::finish).collect()
    }
}
