//! The output of a streaming job: a folder of parts, each named for the checkpoint that committed it.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::folders::{self, names_in};
use super::markers::Markers;
use super::piece::Piece;
use super::staged_file::with_descriptor;
use super::staging::Staging;
use crate::connector::files::{FileError, FileErrorKind};

/// The prefix of a part that a restore has hidden.
const SET_ASIDE: &str = ".undone-";

/// When a commit is made, which says what must be left of the folder.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Occasion {
    /// This process has made the staging folder.
    Running,
    /// The job goes on where it stopped, so the output folder is still there.
    Resuming,
    /// The job may have left its output on another machine.
    Savepoint,
}

/// Where a sink's parts lie. Folders inside a flat output are its readers'.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Layout {
    Flat,
    Partitioned,
}

pub(super) struct Parts<'p>(pub(super) &'p Path);

impl Parts<'_> {
    pub(super) fn staging(&self) -> Staging {
        Staging {
            folder: self.0.join(".staging"),
            output: self.0.to_owned(),
            markers: Some(Markers::of(self.0)),
        }
    }

    pub(super) fn check_is_folder(&self) -> Result<(), FileError> {
        if self.0.exists() && !self.0.is_dir() {
            return Err(FileError::new(self.0, FileErrorKind::NotAFolder));
        }
        Ok(())
    }

    /// What the names of pieces start with in a checkpoint: this folder. A job that is restored with
    /// another one looks here for output that was left behind.
    pub(super) fn origin(&self) -> String {
        let folder = folders::resolve(self.0).ok();
        let folder = folder.as_deref().and_then(Path::to_str);
        folder.map_or(String::new(), |folder| format!("{folder}/"))
    }

    /// Hides the parts that the job is about to write again.
    pub(super) fn rewind(&self, restored: Option<u64>, layout: Layout) -> Result<(), FileError> {
        let failure = FileError::writing(self.0);
        let mut changed = BTreeSet::from([self.0.to_owned()]);
        for (folder, name) in self.files(layout).map_err(&failure)? {
            match (parse(&name), restored) {
                (Some(_), None) => return Err(FileError::new(self.0, FileErrorKind::OtherRun)),
                (Some((checkpoint, _)), Some(restored)) if checkpoint > restored => {
                    let hidden = format!("{SET_ASIDE}{name}");
                    fs::rename(folder.join(&name), folder.join(hidden)).map_err(&failure)?;
                    tracing::warn!(folder = %folder.display(), part = name, "set aside a later part");
                    changed.insert(folder);
                }
                _ => {}
            }
        }
        (changed.iter().try_for_each(|folder| folders::sync(folder))).map_err(failure)
    }

    /// Moves pieces into place, unless one is lost.
    pub(super) fn publish(
        &self,
        pieces: &[Piece],
        checkpoint: u64,
        occasion: Occasion,
    ) -> Result<(), FileError> {
        let failure = FileError::writing(self.0);
        let (mut staged, mut moved_before) = (Vec::new(), HashSet::new());
        for piece in pieces {
            let (_, name) = split_origin(&piece.name);
            match self.is_staged(piece, checkpoint, occasion)? {
                true => staged.push((self.0.join(&piece.partition), name)),
                false => _ = moved_before.insert(name),
            }
        }
        // A job may be restored with a new output folder, which `begin` has yet to create.
        if pieces.is_empty() || !self.0.is_dir() {
            return Ok(());
        }
        let (markers, mut was_listed) = (Markers::of(self.0), false);
        let mut changed = BTreeSet::from([self.0.to_owned()]);
        for (folder, name) in staged {
            if changed.insert(folder.clone()) {
                with_descriptor(|| folders::create(&folder)).map_err(&failure)?;
            }
            let part = folder.join(part_name(checkpoint, name));
            was_listed |= self.commit(name, &part, &markers).map_err(&failure)?;
        }
        if !moved_before.is_empty() {
            let layout = match pieces.iter().all(|piece| piece.partition.is_empty()) {
                true => Layout::Flat,
                false => Layout::Partitioned,
            };
            self.confirm(&moved_before, checkpoint, layout)?;
        }
        with_descriptor(|| {
            changed
                .iter()
                .try_for_each(|folder| folders::sync(folder))?;
            if was_listed { markers.sync() } else { Ok(()) }
        })
        .map_err(failure)
    }

    /// Whether a piece waits for its commit, rather than having had it. One that is lost is an error.
    fn is_staged(
        &self,
        piece: &Piece,
        checkpoint: u64,
        occasion: Occasion,
    ) -> Result<bool, FileError> {
        let (staging, (origin, name)) = (self.staging(), split_origin(&piece.name));
        let lost = || FileError::new(self.0, FileErrorKind::Lost);
        match fs::metadata(staging.folder.join(name)) {
            Ok(file) if file.len() == piece.records.1 => return Ok(true),
            Ok(_) => return Err(lost()),
            Err(error) if is_absent(&error) => {}
            Err(error) => return Err(staging.failure()(error)),
        }
        if (self
            .0
            .join(&piece.partition)
            .join(part_name(checkpoint, name)))
        .is_file()
        {
            _ = Markers::of(self.0).remove(name);
            return Ok(false);
        }
        let has_lost_staging = occasion == Occasion::Running && !staging.folder.is_dir();
        if has_lost_staging || Markers::of(self.0).has(name) {
            return Err(lost());
        }
        // A version 1 savepoint names no folder, and its job kept no markers.
        let Some(origin) = origin else {
            return Ok(false);
        };
        if Markers::of(origin).has(name) {
            return Err(FileError::new(origin, FileErrorKind::LeftBehind));
        }
        if !Markers::of(origin).are_kept() && !Markers::of(self.0).are_kept() {
            let is_same_folder = folders::resolve(self.0).is_ok_and(|folder| folder == origin);
            let is_empty = || names_in(self.0).unwrap_or_default().is_empty();
            if is_same_folder && !(occasion == Occasion::Savepoint && is_empty()) {
                return Err(lost().advise(
                    "if it was committed and then moved away, create the empty folder \
                     `.uncommitted` in this one",
                ));
            }
            // The job has moved, perhaps to another machine.
            tracing::warn!(folder = %origin.display(), name, "cannot check the earlier output");
        }
        Ok(false)
    }

    /// Makes a part of a staged piece, and returns whether it was in the markers. It leaves the markers
    /// first, since a reader may take the part at once.
    fn commit(&self, name: &str, part: &Path, markers: &Markers) -> io::Result<bool> {
        let was_listed = markers.remove(name)?;
        match fs::rename(self.staging().folder.join(name), part) {
            // On a cluster, another attempt may have been quicker.
            Err(error) if !part.is_file() => {
                _ = markers.add(name);
                Err(error)
            }
            _ => Ok(was_listed),
        }
    }

    /// Checks pieces that were committed before. A part that is gone may have been moved by its reader.
    fn confirm(
        &self,
        pieces: &HashSet<&str>,
        checkpoint: u64,
        layout: Layout,
    ) -> Result<(), FileError> {
        let failure = FileError::writing(self.0);
        for (folder, name) in self.files(layout).map_err(&failure)? {
            let visible = name.strip_prefix(SET_ASIDE);
            let Some((committed_at, piece)) = parse(visible.unwrap_or(&name)) else {
                continue;
            };
            if !pieces.contains(piece) {
                continue;
            }
            if visible.is_some() {
                return Err(FileError::new(self.0, FileErrorKind::Undone));
            }
            // It was committed late, and a rewind to this checkpoint must not take it back.
            if committed_at > checkpoint {
                let earlier = part_name(checkpoint, piece);
                fs::rename(folder.join(&name), folder.join(earlier)).map_err(&failure)?;
            }
        }
        Ok(())
    }

    /// The folder and the name of all that may be a part.
    fn files(&self, layout: Layout) -> io::Result<impl Iterator<Item = (PathBuf, String)>> {
        let paths = match layout {
            Layout::Flat => Vec::from_iter(names_in(self.0)?.into_iter().map(PathBuf::from)),
            Layout::Partitioned => folders::below_partitions(self.0)?,
        };
        Ok(paths.into_iter().filter_map(|path| {
            let name = path.file_name()?.to_str()?.to_owned();
            Some((self.0.join(path.parent()?), name))
        }))
    }
}

/// The folder and the name of a piece. A checkpoint may hold the name alone.
pub(super) fn split_origin(stored: &str) -> (Option<&Path>, &str) {
    match stored.rsplit_once('/') {
        Some((origin, name)) => (Some(Path::new(origin)), name),
        None => (None, stored),
    }
}

fn is_absent(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
    )
}

fn part_name(checkpoint: u64, piece: &str) -> String {
    format!("part-{checkpoint:010}-{piece}")
}

/// The checkpoint and the piece that a part is named for.
fn parse(part: &str) -> Option<(u64, &str)> {
    let (checkpoint, piece) = part.strip_prefix("part-")?.split_once('-')?;
    let checkpoint = checkpoint.parse().ok()?;
    (part_name(checkpoint, piece) == part).then_some((checkpoint, piece))
}
