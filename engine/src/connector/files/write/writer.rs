//! Writes the pieces of one attempt.

use std::io::{self, BufWriter, Seek};
use std::time::{SystemTime, UNIX_EPOCH};

use super::parts::Parts;
use super::piece::{Pending, Piece, PieceWriter};
use super::staged_file::StagedFile;
use super::staging::Staging;
use crate::base::{BoxError, Subtask};
use crate::connector::files::gzip;
use crate::stream::sink::SinkWriter;

pub(super) const BUFFER_BYTES: usize = 64 << 10;

/// How records of type `T` are written. Only this crate implements it.
pub trait Format<T>: Send + Sync {
    /// Ends the names of parts.
    const EXTENSION: &str;
    type Encoder: Encoder;

    /// The text that a file starts with, given its first record.
    fn header(&self, _first: &T) -> io::Result<Vec<u8>> {
        Ok(Vec::new())
    }

    /// All the text of a file without records.
    fn header_without_records(&self) -> io::Result<Vec<u8>> {
        Ok(Vec::new())
    }

    fn encoder(&self, output: PieceWriter) -> Self::Encoder;

    fn encode(encoder: &mut Self::Encoder, record: &T) -> io::Result<()>;
}

/// Buffers the text of records.
pub trait Encoder {
    fn into_output(self) -> io::Result<PieceWriter>;
}

impl Encoder for BufWriter<PieceWriter> {
    fn into_output(self) -> io::Result<PieceWriter> {
        self.into_inner().map_err(io::IntoInnerError::into_error)
    }
}

pub(super) struct Writer<'f, F, E> {
    format: &'f F,
    staging: Staging,
    subtask: usize,
    /// What goes before the name of a piece that is handed over.
    origin: String,
    /// Makes names unique and ordered: microseconds since 1970, and never the same twice.
    stamp: u128,
    /// The piece that is being written. It is started by its first record, so that none is empty.
    piece: Option<Piece>,
    encoder: Option<E>,
}

impl<'f, F, E: Encoder> Writer<'f, F, E> {
    pub(super) fn new(format: &'f F, staging: Staging, subtask: &Subtask) -> Self {
        let parts = staging.markers.as_ref().map(|_| Parts(&staging.output));
        Writer {
            format,
            origin: parts.map(|parts| parts.origin()).unwrap_or_default(),
            staging,
            subtask: subtask.index(),
            stamp: 0,
            piece: None,
            encoder: None,
        }
    }

    #[cold]
    fn start<T>(&mut self, first: &T) -> io::Result<&mut E>
    where
        F: Format<T, Encoder = E>,
    {
        let header = self.format.header(first)?;
        let name = self.next_name(F::EXTENSION);
        let file = StagedFile::create(self.staging.folder.join(&name))?;
        let piece = self.piece.insert(Piece {
            name,
            header,
            records: (0, 0),
        });
        let (output, start) = PieceWriter::start(file, &self.staging.output, &piece.header)?;
        piece.records.0 = start;
        Ok(self.encoder.insert(self.format.encoder(output)))
    }

    fn next_name(&mut self, extension: &str) -> String {
        let now = SystemTime::now().duration_since(UNIX_EPOCH);
        self.stamp = now.unwrap_or_default().as_micros().max(self.stamp + 1);
        let is_compressed = gzip::is_named(&self.staging.output);
        let suffix = if is_compressed { ".gz" } else { "" };
        let (subtask, stamp) = (self.subtask, self.stamp);
        format!("{subtask:05}-{stamp:016}.{extension}{suffix}")
    }

    /// Returns the length of the file.
    fn close(&self, encoder: E) -> io::Result<u64> {
        let mut file = encoder.into_output()?.finish()?;
        // In a batch job only the joined file must survive a power cut.
        if let (Some(markers), Some(piece)) = (&self.staging.markers, &self.piece) {
            markers.add(&piece.name)?;
            file.sync()?;
        }
        file.stream_position()
    }
}

impl<T, F: Format<T, Encoder = E>, E: Encoder> SinkWriter<T> for Writer<'_, F, E> {
    type Pending = Pending;

    #[inline]
    fn write(&mut self, record: T) -> Result<(), BoxError> {
        let encoder = match &mut self.encoder {
            Some(encoder) => Ok(encoder),
            None => self.start(&record),
        };
        let written = encoder.and_then(|encoder| F::encode(encoder, &record));
        Ok(written.map_err(self.staging.failure())?)
    }

    fn prepare(&mut self) -> Result<Option<Pending>, BoxError> {
        if let Some(encoder) = self.encoder.take() {
            let length = self.close(encoder).map_err(self.staging.failure())?;
            if let Some(piece) = &mut self.piece {
                piece.records.1 = length;
                piece.name.insert_str(0, &self.origin);
            }
        }
        Ok(self.piece.take().map(Piece::into_pending))
    }
}

impl<F, E> Drop for Writer<'_, F, E> {
    fn drop(&mut self) {
        self.encoder = None;
        if let Some(piece) = &self.piece {
            self.staging.remove(&piece.name);
        }
    }
}
