//! The output of a batch job: one file, replaced in one step.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom};
use std::path::{self, Path, PathBuf};

use super::piece::{Output, Piece};
use super::staging::{Staging, sync_folder};
use crate::connector::files::{FileError, FileErrorKind, is_descriptor};

pub(super) struct SingleFile<'p> {
    output: &'p Path,
    /// The folder and the name of the file itself, so that a link to it stays a link.
    folder: PathBuf,
    name: OsString,
}

impl<'p> SingleFile<'p> {
    pub(super) fn at(output: &'p Path) -> Result<Self, FileError> {
        let is_other = fs::metadata(output).is_ok_and(|metadata| !metadata.is_file());
        let names_folder = output.to_string_lossy().ends_with(path::is_separator);
        let real = fs::canonicalize(output)
            .or_else(|_| path::absolute(output))
            .map_err(FileError::writing(output))?;
        match (real.parent(), real.file_name()) {
            (Some(folder), Some(name)) if !(is_other || names_folder || is_descriptor(output)) => {
                Ok(SingleFile {
                    output,
                    folder: folder.to_owned(),
                    name: name.to_owned(),
                })
            }
            _ => Err(FileError::new(output, FileErrorKind::NotAFile)),
        }
    }

    /// Beside the file, because a rename works only within a file system.
    pub(super) fn staging(&self) -> Staging {
        let name = OsString::from_iter([".".as_ref(), &*self.name, ".staging".as_ref()]);
        Staging {
            folder: self.folder.join(name),
            output: self.output.to_owned(),
        }
    }

    /// Appends the other pieces to the first, and makes it durable. Without pieces, it has `header`.
    pub(super) fn join(&self, pieces: Vec<Piece>, header: &[u8]) -> Result<Piece, FileError> {
        self.try_join(&self.staging().folder, pieces, header)
            .map_err(FileError::writing(self.output))
    }

    fn try_join(&self, staging: &Path, pieces: Vec<Piece>, header: &[u8]) -> io::Result<Piece> {
        let mut pieces = pieces.into_iter();
        let mut whole = pieces
            .next()
            .map_or_else(|| self.empty(staging, header), Ok)?;
        let mut file = open(staging, &whole)?;
        file.seek(SeekFrom::End(0))?;
        for piece in pieces {
            if piece.header != whole.header {
                return Err(io::Error::other("the records have different columns"));
            }
            let mut records = open(staging, &piece)?;
            records.seek(SeekFrom::Start(piece.records.0))?;
            whole.records.1 += super::piece::append(&mut file, &mut records, self.output)?;
            drop(records);
            fs::remove_file(staging.join(&piece.name))?;
        }
        if let Ok(earlier) = fs::metadata(self.output) {
            file.set_permissions(earlier.permissions())?;
        }
        file.sync_all()?;
        Ok(whole)
    }

    fn empty(&self, staging: &Path, header: &[u8]) -> io::Result<Piece> {
        let name = String::from("empty");
        let (output, _) = Output::start(File::create(staging.join(&name))?, self.output, header)?;
        Ok(Piece {
            name,
            header: Vec::new(),
            records: (0, output.finish()?.stream_position()?),
        })
    }

    /// Puts the one piece that [`join`](Self::join) has left in place.
    pub(super) fn publish(&self, pieces: &[Piece]) -> Result<(), FileError> {
        let (staging, target) = (self.staging(), self.folder.join(&self.name));
        pieces
            .iter()
            .try_for_each(|whole| fs::rename(staging.folder.join(&whole.name), &target))
            .and_then(|()| sync_folder(&self.folder))
            .map_err(staging.failure())
    }
}

/// Opens a piece, which may have come over a network file system, if it is complete.
fn open(staging: &Path, piece: &Piece) -> io::Result<File> {
    let path = staging.join(&piece.name);
    let file = File::options().read(true).write(true).open(path)?;
    if file.metadata()?.len() != piece.records.1 {
        return Err(io::Error::other("a subtask's output is incomplete"));
    }
    Ok(file)
}
