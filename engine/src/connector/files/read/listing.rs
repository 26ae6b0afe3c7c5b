//! From the paths that a user names to a list of files, each once.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use super::markers::is_marker;
use super::pattern::{self, Step, has_wildcards, is_hidden};
use crate::connector::files::{FileError, FileErrorKind, is_descriptor};
use crate::stream::source::SplitHint;

/// How many paths a note names.
const NOTED_PATHS: usize = 5;

pub(super) struct Listed {
    pub(super) path: PathBuf,
    pub(super) metadata: Metadata,
}

/// The files that `paths` stand for, in order.
pub(super) fn list(paths: &[PathBuf], hint: &SplitHint) -> Result<Vec<Listed>, FileError> {
    if paths.is_empty() {
        return Err(FileError::new(Path::new(""), FileErrorKind::NoFiles));
    }
    let outputs = hint.output_paths().iter();
    let mut listing = Listing {
        outputs: outputs.flat_map(fs::canonicalize).collect(),
        is_watching: hint.discovers_splits(),
        ..Listing::default()
    };
    paths.iter().try_for_each(|path| listing.add_path(path))?;
    for (paths, what) in [
        (&listing.markers, "the markers and leftovers of other tools"),
        (&listing.own_output, "the job's own output"),
        (&listing.repeats, "files that were listed already"),
    ] {
        let named = paths.iter().take(NOTED_PATHS);
        let named = Vec::from_iter(named.map(|path| format!("`{}`", path.display()))).join(", ");
        match paths.len().saturating_sub(NOTED_PATHS) {
            _ if paths.is_empty() => {}
            0 => hint.note(format!("passed over {what}: {named}")),
            more => hint.note(format!("passed over {what}: {named} and {more} more")),
        }
    }
    Ok(listing.files)
}

struct Entry {
    path: PathBuf,
    /// The path without links, by which an entry is known again.
    real: PathBuf,
    metadata: Metadata,
}

impl Entry {
    fn at(path: PathBuf) -> io::Result<Self> {
        let metadata = fs::metadata(or_current(&path))?;
        // A pipe has no real path, and what `/dev/stdin` leads to is read apart from its file.
        let real = fs::canonicalize(or_current(&path)).ok();
        let real = real.filter(|_| !is_descriptor(&path));
        Ok(Entry {
            real: real.unwrap_or_else(|| path.clone()),
            path,
            metadata,
        })
    }

    fn child(&self, name: &OsStr) -> io::Result<Self> {
        let path = self.path.join(name);
        let metadata = fs::symlink_metadata(&path)?;
        if metadata.is_symlink() {
            return Entry::at(path);
        }
        Ok(Entry {
            real: self.real.join(name),
            path,
            metadata,
        })
    }

    fn names(&self) -> Result<Vec<OsString>, FileError> {
        let folder = or_current(&self.path);
        let names = fs::read_dir(folder).and_then(|entries| {
            let names = entries.map(|entry| Ok(entry?.file_name()));
            names.collect::<io::Result<Vec<_>>>()
        });
        let mut names = names.map_err(FileError::reading(folder))?;
        names.sort();
        Ok(names)
    }
}

/// A relative pattern starts from the empty path.
fn or_current(path: &Path) -> &Path {
    match path.as_os_str().is_empty() {
        true => Path::new("."),
        false => path,
    }
}

#[derive(Default)]
struct Listing {
    files: Vec<Listed>,
    /// Files come and go then, so finding none is no error.
    is_watching: bool,
    outputs: HashSet<PathBuf>,
    /// With their places in `files`.
    seen_files: HashMap<PathBuf, usize>,
    /// Each folder of the present path with the number of steps that were left there. Links may
    /// lead to it again, and even in circles.
    seen_folders: HashSet<(PathBuf, usize)>,
    /// Whether the present path has given a file, or the marker of a result without any.
    has_found: bool,
    markers: BTreeSet<PathBuf>,
    own_output: BTreeSet<PathBuf>,
    repeats: BTreeSet<PathBuf>,
}

impl Listing {
    fn add_path(&mut self, path: &Path) -> Result<(), FileError> {
        self.seen_folders.clear();
        self.has_found = false;
        match fs::metadata(path) {
            Err(_) if has_wildcards(path) => {
                let invalid = |reason| FileError::new(path, FileErrorKind::Pattern(reason));
                self.follow(Path::new(""), &pattern::parse(path).map_err(invalid)?)?;
            }
            found => {
                let entry = found.and_then(|_| Entry::at(path.to_owned()));
                match entry.map_err(FileError::reading(path))? {
                    folder if folder.metadata.is_dir() => self.add(folder, &[])?,
                    file => self.add_file(file),
                }
            }
        }
        match self.has_found || self.is_watching {
            true => Ok(()),
            false => Err(FileError::new(path, FileErrorKind::NoFiles)),
        }
    }

    /// Takes the steps that are spelled out, and goes on from where they lead, if anywhere.
    fn follow(&mut self, from: &Path, mut steps: &[Step]) -> Result<(), FileError> {
        let mut path = from.to_owned();
        while let [Step::Name(name), rest @ ..] = steps {
            path.push(name);
            steps = rest;
        }
        let is_absent = |error: &io::Error| {
            use io::ErrorKind::{NotADirectory, NotFound};
            matches!(error.kind(), NotFound | NotADirectory) && !path.is_symlink()
        };
        match Entry::at(path.clone()) {
            Err(error) if is_absent(&error) => Ok(()),
            Err(error) => Err(FileError::reading(&path)(error)),
            Ok(entry) if !from.as_os_str().is_empty() && self.is_output(&entry) => Ok(()),
            Ok(entry) => self.add(entry, steps),
        }
    }

    /// Adds what `steps` match below the entry or, without steps, all of it.
    fn add(&mut self, entry: Entry, steps: &[Step]) -> Result<(), FileError> {
        if !entry.metadata.is_dir() {
            // A pipe or a device might never end, so it is read only where the user names it.
            if steps.is_empty() && entry.metadata.is_file() {
                self.add_file(entry);
            }
            return Ok(());
        }
        if !self.seen_folders.insert((entry.real.clone(), steps.len())) {
            return Ok(());
        }
        match steps {
            [] | [Step::Folders] => {
                let mut names = entry.names()?.into_iter().filter(|name| !is_hidden(name));
                names.try_for_each(|name| self.add_child(&entry, &name, &[]))
            }
            [Step::Name(_), ..] => self.follow(&entry.path, steps),
            [Step::Folders, Step::Name(name), ..] if name == "." || name == ".." => {
                self.follow(&entry.path, &steps[1..])?;
                let mut names = entry.names()?.into_iter().filter(|name| !is_hidden(name));
                names.try_for_each(|name| self.add_child(&entry, &name, steps))
            }
            [Step::Folders, next, rest @ ..] => entry.names()?.iter().try_for_each(|name| {
                match next {
                    _ if !next.matches(name) => {}
                    Step::Name(_) => self.follow(or_current(&entry.path), &steps[1..])?,
                    _ => self.add_child(&entry, name, rest)?,
                }
                match is_hidden(name) {
                    true => Ok(()),
                    false => self.add_child(&entry, name, steps),
                }
            }),
            [step, rest @ ..] => {
                let mut names = entry.names()?.into_iter().filter(|name| step.matches(name));
                names.try_for_each(|name| self.add_child(&entry, &name, rest))
            }
        }
    }

    /// Like `add`, for an entry whose name the user has not spelled out.
    fn add_child(&mut self, folder: &Entry, name: &OsStr, steps: &[Step]) -> Result<(), FileError> {
        let entry = match folder.child(name) {
            Ok(entry) if steps.is_empty() || entry.metadata.is_dir() => entry,
            Err(error) if self.is_watching && error.kind() == io::ErrorKind::NotFound => {
                return Ok(());
            }
            Err(error) if steps.is_empty() || error.kind() == io::ErrorKind::PermissionDenied => {
                return Err(FileError::reading(&folder.path.join(name))(error));
            }
            // Neither a file nor a broken link holds anything for further steps.
            _ => return Ok(()),
        };
        if is_marker(&name.to_string_lossy(), entry.metadata.is_dir()) {
            self.has_found |= name == "_SUCCESS";
            self.markers.insert(entry.path);
        } else if !self.is_output(&entry) {
            self.add(entry, steps)?;
        }
        Ok(())
    }

    /// Notes the entry if it is.
    fn is_output(&mut self, entry: &Entry) -> bool {
        let is_output = self.outputs.contains(&entry.real);
        if is_output {
            self.own_output.insert(entry.path.clone());
        }
        is_output
    }

    fn add_file(
        &mut self,
        Entry {
            path,
            real,
            metadata,
        }: Entry,
    ) {
        self.has_found = true;
        let place = *self.seen_files.entry(real).or_insert(self.files.len());
        let repeat = match self.files.get_mut(place) {
            None => return self.files.push(Listed { path, metadata }),
            // A watched file is known by its name, so a later link must not stand in for it.
            Some(first) if self.is_watching && first.path.is_symlink() => {
                std::mem::replace(&mut first.path, path)
            }
            Some(_) => path,
        };
        self.repeats.insert(repeat);
    }
}
