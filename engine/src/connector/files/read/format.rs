//! The trait of a format that a [`FileSource`](super::FileSource) can read.

use std::ops::Range;

use crate::base::BoxError;
use crate::connector::files::FileHandle;

/// A format whose files keep their records in blocks that can be read apart, such as the row groups of
/// Parquet. A [`FileSource`](super::FileSource) does the rest: paths, splits, positions, files that
/// change, and bad records. Needs the `formats` feature.
///
/// ```
/// use std::io::{BufReader, Read, Seek, SeekFrom};
/// use std::ops::Range;
///
/// use jobgraph::BoxError;
/// use jobgraph::prelude::*;
/// use jobgraph::source::{FileHandle, FileSource, FormatError, InputFormat, read};
///
/// /// Each byte is a record, and a file is one block.
/// struct Bytes;
///
/// impl InputFormat for Bytes {
///     type Item = u8;
///     type Metadata = u64;
///
///     fn metadata(&self, file: FileHandle) -> Result<u64, BoxError> {
///         Ok(file.size())
///     }
///
///     fn blocks(&self, length: &u64) -> Vec<u64> {
///         vec![*length]
///     }
///
///     fn open(
///         &self,
///         mut file: FileHandle,
///         _: u64,
///         records: Range<u64>,
///     ) -> Result<impl Iterator<Item = Result<u8, FormatError>>, BoxError> {
///         file.seek(SeekFrom::Start(records.start))?;
///         Ok(BufReader::new(file).bytes().map(|byte| byte.map_err(FormatError::file)))
///     }
/// }
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("bytes");
/// std::fs::write(&path, [3, 1, 4])?;
/// let job = job_graph! { vertex bytes = read(FileSource::new(&path, Bytes)).collect(); };
/// assert_eq!(job.run()?.bytes, [3, 1, 4]);
/// # Ok::<(), BoxError>(())
/// ```
pub trait InputFormat: Send + Sync {
    /// The records.
    type Item;
    /// What a file says about itself, as in a footer. The source keeps that of the last file for its
    /// other splits, so it should be cheap to clone.
    type Metadata: Clone + Send;

    /// Reads the metadata. It is first called before the job starts, for each file.
    fn metadata(&self, file: FileHandle) -> Result<Self::Metadata, BoxError>;

    /// How many records each block has. Splits start and end between blocks.
    fn blocks(&self, metadata: &Self::Metadata) -> Vec<u64>;

    /// Gives one item for each of `records`, which count from the start of the file. After a
    /// checkpoint they may start inside a block. Further items are not asked for.
    fn open(
        &self,
        file: FileHandle,
        metadata: Self::Metadata,
        records: Range<u64>,
    ) -> Result<impl Iterator<Item = Result<Self::Item, FormatError>>, BoxError>;
}

/// Why an [`InputFormat`] has no record to give. The source adds the path and the place.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct FormatError(pub(super) Box<Problem>);

#[derive(Debug, thiserror::Error)]
pub(super) enum Problem {
    #[error(transparent)]
    File(BoxError),
    #[error("{reason}")]
    Record {
        field: Option<String>,
        reason: String,
        text: String,
    },
}

impl FormatError {
    /// The file cannot be read any further.
    pub fn file(error: impl Into<BoxError>) -> Self {
        FormatError(Box::new(Problem::File(error.into())))
    }

    /// One record does not fit its type. It becomes a [`BadRecord`](super::BadRecord).
    pub fn record(reason: impl Into<String>) -> Self {
        FormatError(Box::new(Problem::Record {
            field: None,
            reason: reason.into(),
            text: String::new(),
        }))
    }

    /// Names the field at fault in a [`record`](Self::record).
    pub fn field(mut self, name: impl Into<String>) -> Self {
        if let Problem::Record { field, .. } = &mut *self.0 {
            *field = Some(name.into());
        }
        self
    }

    /// Gives a [`record`](Self::record) its contents, as a person would read them.
    pub fn text(mut self, contents: impl Into<String>) -> Self {
        if let Problem::Record { text, .. } = &mut *self.0 {
            *text = contents.into();
        }
        self
    }
}
