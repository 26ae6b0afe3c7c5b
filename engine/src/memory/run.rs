//! Sequences of records that an operator has moved to disk.

use std::hash::BuildHasher;
use std::marker::PhantomData;
use std::rc::Rc;

use foldhash::quality::RandomState;

use super::{Blob, Environment, SpillFile};
use crate::base::{Block, BlockWriter, Check, Cursor, Key, KeysToo, Record, Stop, Values};

/// Writes runs, one after another, into one file.
pub(crate) struct RunWriter<'t, T> {
    env: &'t Environment,
    file: Rc<SpillFile>,
    block_bytes: usize,
    writer: BlockWriter<T>,
    run: Run<T>,
}

impl<'t, T: Record> RunWriter<'t, T> {
    /// For an operator that may use `memory` bytes, and reads many runs at once.
    pub(crate) fn new(env: &'t Environment, memory: usize) -> Self {
        let block_bytes = (memory / 1024).clamp(256, 64 << 10);
        Self::in_file(env, Rc::new(env.memory.state_file()), block_bytes)
    }

    fn in_file(env: &'t Environment, file: Rc<SpillFile>, block_bytes: usize) -> Self {
        RunWriter {
            env,
            file,
            block_bytes,
            writer: BlockWriter::default(),
            run: Run::new(Vec::new()),
        }
    }

    #[inline]
    pub(crate) fn push(&mut self, record: &T) -> Result<(), Stop> {
        match self.env.mode.takes_snapshots {
            true => self.writer.push_checked(record)?,
            false => self.writer.push(record)?,
        }
        self.write_block_of(self.block_bytes)
    }

    /// Ends the run. The writer goes on with a new one.
    pub(crate) fn finish(&mut self) -> Result<Run<T>, Stop> {
        self.write_block_of(1)?;
        self.writer = BlockWriter::default();
        Ok(Run::new(std::mem::take(&mut self.run.blocks)))
    }

    /// Takes a run from a snapshot, and copies it unless it is in the job's own folder.
    pub(crate) fn adopt(&self, blocks: &[Blob]) -> Result<Run<T>, Stop> {
        let adopt = |block: &Blob| match block.owned_file() {
            Some(_) => Ok(block.clone()),
            None => self.file.append(&block.read()?),
        };
        Ok(Run::new(
            blocks.iter().map(adopt).collect::<Result<_, _>>()?,
        ))
    }

    #[inline]
    fn write_block_of(&mut self, min_bytes: usize) -> Result<(), Stop> {
        if self.writer.size() >= min_bytes {
            self.write_block()
        } else {
            Ok(())
        }
    }

    fn write_block(&mut self) -> Result<(), Stop> {
        let block = self.writer.take();
        // An operator has many writers, which must not each keep room for the largest record.
        if block.as_bytes().len() > 2 * self.block_bytes {
            self.writer = BlockWriter::default();
        }
        self.run.blocks.push(self.env.spill(&self.file, &block)?);
        Ok(())
    }
}

/// Records on disk, in the order written. `C` is what their digests cover.
pub(crate) struct Run<T, C = Values> {
    pub(crate) blocks: Vec<Blob>,
    records: PhantomData<fn(C) -> T>,
}

impl<T: Record, C: Check<T>> Run<T, C> {
    pub(crate) fn new(blocks: Vec<Blob>) -> Self {
        let records = PhantomData;
        Run { blocks, records }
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

    pub(crate) fn read<'r>(&'r self, env: &'r Environment) -> RunReader<'r, T, C> {
        RunReader {
            env,
            blocks: self.blocks.iter(),
            current: None,
            records: PhantomData,
        }
    }
}

/// Decodes a record at a time, since a block of them may take many times its size.
pub(crate) struct RunReader<'r, T, C = Values> {
    env: &'r Environment,
    blocks: std::slice::Iter<'r, Blob>,
    current: Option<(Block, Cursor)>,
    records: PhantomData<fn(C) -> T>,
}

impl<T: Record, C: Check<T>> RunReader<'_, T, C> {
    #[inline]
    pub(crate) fn next(&mut self) -> Result<Option<T>, Stop> {
        self.env.cancellation.check()?;
        loop {
            if let Some((block, cursor)) = &mut self.current
                && let Some(record) = cursor.next(block, C::default())?
            {
                return Ok(Some(record));
            }
            self.current = None;
            let Some(block) = self.blocks.next().map(Blob::read_block).transpose()? else {
                return Ok(None);
            };
            let cursor = Cursor::new(&block);
            self.current = Some((block, cursor));
        }
    }
}

/// Keyed records spread over runs by a hash, so that each run's keys can be dealt with alone.
pub(crate) struct HashPartitions<'t, K, V> {
    hasher: RandomState,
    writers: Vec<RunWriter<'t, (K, V)>>,
}

impl<'t, K: Key, V: Record> HashPartitions<'t, K, V> {
    /// Each call picks a new hash, which splits keys that an earlier one kept together.
    pub(crate) fn new(env: &'t Environment, memory: usize) -> Self {
        // So many that a partition rarely needs to be split again.
        let count = (memory / (64 << 10)).clamp(32, 1024).next_power_of_two();
        let block_bytes = (memory / count / 4).clamp(256, 64 << 10);
        let file = Rc::new(env.memory.spill_file());
        let writer = |_| RunWriter::in_file(env, file.clone(), block_bytes);
        HashPartitions {
            hasher: RandomState::default(),
            writers: (0..count).map(writer).collect(),
        }
    }

    /// Partitions for other values, with each key in the same place as here.
    pub(crate) fn matching<W: Record>(&self) -> HashPartitions<'t, K, W> {
        let like =
            |own: &RunWriter<'t, _>| RunWriter::in_file(own.env, own.file.clone(), own.block_bytes);
        HashPartitions {
            hasher: self.hasher.clone(),
            writers: self.writers.iter().map(like).collect(),
        }
    }

    #[inline]
    pub(crate) fn push(&mut self, key: &K, value: &V) -> Result<(), Stop> {
        let partition = self.hasher.hash_one(key) as usize & (self.writers.len() - 1);
        let run = &mut self.writers[partition];
        run.writer.push_keyed(key, value)?;
        run.write_block_of(run.block_bytes)
    }

    /// Writes out what is buffered, and frees the buffers.
    pub(crate) fn flush(&mut self) -> Result<(), Stop> {
        for run in &mut self.writers {
            run.write_block_of(1)?;
            run.writer = BlockWriter::default();
        }
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Result<impl Iterator<Item = Run<(K, V), KeysToo>>, Stop> {
        self.flush()?;
        Ok(self
            .writers
            .into_iter()
            .map(|writer| Run::new(writer.run.blocks)))
    }
}
