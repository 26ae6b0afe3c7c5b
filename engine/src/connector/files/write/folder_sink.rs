//! A sink that writes a folder in every kind of job, and may partition it.

use std::fmt::Display;
use std::path::Path;

use super::format::OutputFormat;
use super::partition::Partitioning;
use super::parts::Parts;
use super::piece::{Pending, Piece};
use super::staging::Staging;
use super::tree::{self, Tree};
use super::writer::Writer;
use super::{FileSink, folders};
use crate::base::{BoxError, Subtask};
use crate::connector::files::{FileError, FileErrorKind};
use crate::stream::sink::{Begin, Commit, Sink, SinkWriter};

/// Writes records of type `T` to a folder, each once. [`FileSink::in_parts`] and
/// [`FileSink::partition_by`] make one.
///
/// - **A batch job** writes a part for each subtask and partition that had records. When the job has
///   succeeded, the folder replaces an earlier one, so nothing stale is left. That is a single step
///   on the local file systems of Linux and macOS, and two elsewhere. A folder that holds other files
///   is refused, and so is a mount point.
/// - **A streaming job** adds such parts with each checkpoint, as a [`FileSink`] does.
#[derive(Debug)]
pub struct FolderSink<'a, T, F> {
    sink: FileSink<F>,
    partitioning: Partitioning<'a, T>,
}

impl<F> FileSink<F> {
    /// Makes a batch job write a folder with a part for each subtask, which saves joining them.
    ///
    /// ```
    /// use jobgraph::prelude::*;
    /// use jobgraph::sink::FileSink;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let out = folder.path().join("out");
    /// let sink = FileSink::lines(&out).in_parts();
    /// job_graph! { vertex ids [parallelism = 2] = generate(|index, _| [index]).write(sink); }.run()?;
    /// assert_eq!(std::fs::read_to_string(out.join("part-00001-00000.txt"))?, "1\n");
    /// # Ok::<(), jobgraph::BoxError>(())
    /// ```
    pub fn in_parts<'a, T>(self) -> FolderSink<'a, T, F> {
        FolderSink {
            sink: self,
            partitioning: Partitioning::none(),
        }
    }

    /// Writes each record into the folder `column=VALUE`, as Hive, Spark and DuckDB do. Characters
    /// such as `/` are escaped as they are there, so a value is always one name. The record is
    /// written whole, even if it has a field named `column`.
    ///
    /// ```
    /// use jobgraph::prelude::*;
    /// use jobgraph::sink::FileSink;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let out = folder.path().join("out");
    /// let sink = FileSink::lines(&out).partition_by("digits", |n: &u32| n.ilog10() + 1);
    /// job_graph! { vertex numbers = from_iter([7, 42, 99]).write(sink); }.run()?;
    /// assert_eq!(std::fs::read_to_string(out.join("digits=2/part-00000-00000.txt"))?, "42\n99\n");
    /// # Ok::<(), jobgraph::BoxError>(())
    /// ```
    pub fn partition_by<'a, T, V: Display>(
        self,
        column: impl Into<String>,
        value: impl Fn(&T) -> V + Send + Sync + 'a,
    ) -> FolderSink<'a, T, F> {
        self.in_parts().partition_by(column, value)
    }
}

impl<'a, T, F> FolderSink<'a, T, F> {
    /// Adds a level of folders inside the present ones; see [`FileSink::partition_by`].
    pub fn partition_by<V: Display>(
        mut self,
        column: impl Into<String>,
        value: impl Fn(&T) -> V + Send + Sync + 'a,
    ) -> Self {
        self.partitioning.add(column.into(), value);
        self
    }

    /// Replaces the format; see [`FileSink::map_format`].
    #[cfg(feature = "formats")]
    pub fn map_format<G>(self, f: impl FnOnce(F) -> G) -> FolderSink<'a, T, G> {
        FolderSink {
            sink: self.sink.map_format(f),
            partitioning: self.partitioning,
        }
    }

    /// `begin` leaves a staging folder inside the output of a streaming job, and refuses one in a
    /// batch job.
    fn staging(&self) -> Result<Staging, FileError> {
        match Parts(&self.sink.path).staging() {
            inside if inside.folder.is_dir() => Ok(inside),
            _ => Ok(Tree::at(&self.sink.path)?.staging()),
        }
    }
}

/// Each piece with its partition.
type Partitions = Vec<(String, Pending)>;

fn pieces(pending: Vec<Partitions>) -> Vec<Piece> {
    let piece = |(partition, pending)| Piece::from_pending(partition, pending);
    pending.into_iter().flatten().map(piece).collect()
}

impl<T, F: OutputFormat<T>> Sink<T> for FolderSink<'_, T, F> {
    type Pending = Partitions;

    fn begin(&self, begin: &Begin) -> Result<(), BoxError> {
        let path = &*self.sink.path;
        (self.partitioning.check()).map_err(FileError::writing(path))?;
        if !begin.has_checkpoints() {
            let tree = Tree::at(path)?;
            tree.check_is_replaceable()?;
            return Ok(self
                .sink
                .begin_in(tree.staging(), begin, || tree.recover())?);
        }
        let entries = folders::below_partitions(path).unwrap_or_default();
        if entries.iter().any(|entry| tree::is_part(entry)) {
            return Err(FileError::new(path, FileErrorKind::OtherRun).into());
        }
        let parts = Parts(path);
        let rewind = || parts.rewind(begin.restored_checkpoint(), self.partitioning.layout());
        Ok(self.sink.begin_in(parts.staging(), begin, rewind)?)
    }

    fn open(
        &self,
        subtask: &Subtask,
    ) -> Result<impl SinkWriter<T, Pending = Partitions>, BoxError> {
        Ok(FolderWriter {
            sink: self,
            writer: Writer::new(&self.sink.format, self.staging()?, subtask.index()),
            partition: String::new(),
        })
    }

    fn precommit(&self, pending: Vec<Partitions>) -> Result<Vec<Partitions>, BoxError> {
        let (tree, mut pieces) = (Tree::at(&self.sink.path)?, pieces(pending));
        if pieces.is_empty() {
            pieces = Writer::empty(&self.sink.format, tree.staging())?;
        }
        tree.assemble(&pieces)?;
        Ok(Vec::new())
    }

    fn commit(&self, pending: Vec<Partitions>, commit: &Commit) -> Result<(), BoxError> {
        Ok(match commit.checkpoint() {
            Some(checkpoint) => self
                .sink
                .publish_parts(&pieces(pending), checkpoint, commit),
            None => Tree::at(&self.sink.path)?.publish(),
        }?)
    }

    fn discard(&self, pending: Vec<Partitions>) {
        if let Ok(staging) = self.staging() {
            super::discard(&staging, &pieces(pending));
        }
    }

    fn output_path(&self) -> Option<&Path> {
        Some(&self.sink.path)
    }

    fn end(&self) {
        self.sink.end();
    }
}

struct FolderWriter<'s, T, F: OutputFormat<T>> {
    sink: &'s FolderSink<'s, T, F>,
    writer: Writer<'s, T, F>,
    /// Of the last record.
    partition: String,
}

impl<T, F: OutputFormat<T>> SinkWriter<T> for FolderWriter<'_, T, F> {
    type Pending = Partitions;

    #[inline]
    fn write(&mut self, record: T) -> Result<(), BoxError> {
        let located = self.sink.partitioning.locate(&record, &mut self.partition);
        located.map_err(FileError::writing(&self.sink.sink.path))?;
        Ok(self.writer.write_to(&self.partition, &record)?)
    }

    fn bytes_written(&self) -> u64 {
        self.writer.bytes_written()
    }

    fn prepare(&mut self) -> Result<Option<Partitions>, BoxError> {
        let pieces = self.writer.finish(true)?;
        Ok((!pieces.is_empty()).then(|| pieces.into_iter().map(Piece::into_pending).collect()))
    }
}
