//! The output of a batch job: one file, replaced in one step.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom};
use std::path::{self, Path, PathBuf};

use super::folders;
use super::piece::{Piece, PieceWriter};
use super::staged_file::StagedFile;
use super::staging::Staging;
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
        let real = folders::resolve(output).map_err(FileError::writing(output))?;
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
            markers: None,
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
        #[cfg(unix)]
        super::sharing::take_over(&staging.join(&whole.name))?;
        let mut file = open(staging, &whole, File::options().read(true).write(true))?;
        file.seek(SeekFrom::End(0))?;
        for piece in pieces {
            if piece.header != whole.header {
                return Err(io::Error::other("the records have different columns"));
            }
            let mut records = open(staging, &piece, File::options().read(true))?;
            records.seek(SeekFrom::Start(piece.records.0))?;
            whole.records.1 += super::piece::append(&mut file, &mut records, self.output)?;
            drop(records);
            fs::remove_file(staging.join(&piece.name))?;
        }
        if let Ok(earlier) = fs::metadata(self.output) {
            // A change of owner clears some permissions, so it comes first.
            #[cfg(unix)]
            self.keep_owner(&file, &earlier)?;
            file.set_permissions(earlier.permissions())?;
        }
        file.sync_all()?;
        Ok(whole)
    }

    /// Only root may give a file away, and others may pick only a group that they are in.
    #[cfg(unix)]
    fn keep_owner(&self, file: &File, earlier: &fs::Metadata) -> io::Result<()> {
        use std::os::unix::fs::{MetadataExt, fchown};

        let new = file.metadata()?;
        let changes = [
            (
                "group",
                None,
                Some(earlier.gid()).filter(|&id| id != new.gid()),
            ),
            (
                "owner",
                Some(earlier.uid()).filter(|&id| id != new.uid()),
                None,
            ),
        ];
        for (what, owner, group) in changes {
            if owner.or(group).is_some()
                && let Err(error) = fchown(file, owner, group)
            {
                tracing::warn!(file = %self.output.display(), %error, "cannot keep the {what}");
            }
        }
        Ok(())
    }

    fn empty(&self, staging: &Path, header: &[u8]) -> io::Result<Piece> {
        let name = String::from("empty");
        let (output, _) = PieceWriter::start(
            StagedFile::create(staging.join(&name))?,
            self.output,
            header,
        )?;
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
            .and_then(|()| folders::sync(&self.folder))
            .map_err(staging.failure())
    }
}

/// Opens a piece, which may have come over a network file system, if it is complete.
fn open(staging: &Path, piece: &Piece, options: &fs::OpenOptions) -> io::Result<File> {
    let file = options.open(staging.join(&piece.name))?;
    if file.metadata()?.len() != piece.records.1 {
        return Err(io::Error::other("a subtask's output is incomplete"));
    }
    Ok(file)
}
