//! The output of a batch job: one file, replaced in one step.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::{self, Path, PathBuf};

use super::folders;
use super::format::{OutputFormat, unfit};
use super::piece::Piece;
use super::staging::Staging;
use crate::connector::files::handle::FileHandle;
use crate::connector::files::{FileError, FileErrorKind, is_descriptor};

pub(super) struct SingleFile<'p> {
    output: &'p Path,
    /// The file itself, so that a link to it stays a link.
    real: PathBuf,
}

impl<'p> SingleFile<'p> {
    pub(super) fn at(output: &'p Path) -> Result<Self, FileError> {
        let is_other = fs::metadata(output).is_ok_and(|metadata| !metadata.is_file());
        let names_folder = output.to_string_lossy().ends_with(path::is_separator);
        let real = folders::resolve(output).map_err(FileError::writing(output))?;
        if is_other || names_folder || is_descriptor(output) || real.file_name().is_none() {
            return Err(FileError::new(output, FileErrorKind::NotAFile));
        }
        Ok(SingleFile { output, real })
    }

    pub(super) fn staging(&self) -> Staging {
        Staging::beside(&self.real, self.output)
    }

    /// Makes one durable piece of one or more.
    pub(super) fn join<T, F: OutputFormat<T>>(
        &self,
        format: &F,
        mut pieces: Vec<Piece>,
    ) -> Result<Piece, FileError> {
        let staging = &self.staging().folder;
        let joined = match format.has_footer() && pieces.len() > 1 {
            true => rewrite(format, staging, &pieces),
            false => self.append(staging, pieces.remove(0), pieces),
        };
        joined
            .and_then(|(whole, file)| self.finish(&file).map(|()| whole))
            .map_err(FileError::writing(self.output))
    }

    fn append(
        &self,
        staging: &Path,
        mut whole: Piece,
        rest: Vec<Piece>,
    ) -> io::Result<(Piece, File)> {
        #[cfg(unix)]
        super::sharing::take_over(&staging.join(&whole.name))?;
        let mut file = whole.open(staging, true)?;
        file.seek(SeekFrom::End(0))?;
        for piece in rest {
            if piece.header != whole.header {
                return Err(io::Error::other("the records have different columns"));
            }
            let mut records = piece.open(staging, false)?;
            records.seek(SeekFrom::Start(piece.records.0))?;
            whole.records.1 += super::piece::append(&mut file, &mut records, self.output)?;
            drop(records);
            fs::remove_file(staging.join(&piece.name))?;
        }
        Ok((whole, file))
    }

    fn finish(&self, file: &File) -> io::Result<()> {
        if let Ok(earlier) = fs::metadata(self.output) {
            // A change of owner clears some permissions, so it comes first.
            #[cfg(unix)]
            self.keep_owner(file, &earlier)?;
            file.set_permissions(earlier.permissions())?;
        }
        file.sync_all()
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

    /// Puts the one piece that [`join`](Self::join) has left in place.
    pub(super) fn publish(&self, pieces: &[Piece]) -> Result<(), FileError> {
        let staging = self.staging();
        pieces
            .iter()
            .try_for_each(|whole| fs::rename(staging.folder.join(&whole.name), &self.real))
            .and_then(|()| self.real.parent().map_or(Ok(()), folders::sync))
            .map_err(staging.failure())
    }
}

/// Lets a format join the pieces into a new one.
fn rewrite<T>(
    format: &impl OutputFormat<T>,
    staging: &Path,
    pieces: &[Piece],
) -> io::Result<(Piece, File)> {
    let name = String::from("joined");
    let file = File::create_new(staging.join(&name))?;
    let open = |piece: &Piece| {
        let file = piece.open(staging, false)?;
        Ok(FileHandle::new(file.into(), piece.records.1))
    };
    let mut out = BufWriter::with_capacity(64 << 10, &file);
    format
        .join(pieces.iter().map(open), &mut out)
        .map_err(unfit)?;
    out.flush()?;
    drop(out);
    let pending = (name, Vec::new(), (0, file.metadata()?.len()));
    Ok((Piece::from_pending(String::new(), pending), file))
}
