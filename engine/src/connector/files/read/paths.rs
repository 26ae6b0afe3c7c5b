//! From the paths that a user names to a list of files.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata};
use std::io;
use std::path::{Component, Path, PathBuf};

use crate::connector::files::{FileError, FileErrorKind};

/// One path or several, each a file, a folder or a pattern.
///
/// - A folder stands for the files in it and below it, sorted by name. Names that start with `.` are
///   left out.
/// - A path that does not exist is read as a pattern with `*`, `?`, `[..]` and `**`. As in a shell,
///   a leading `.` must be spelled out.
/// - A path that gives no file is an error.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a path or a list of paths",
    note = "pass a `&str`, a `&Path`, or a slice or `Vec` of them"
)]
pub trait Paths {
    /// A copy of the paths.
    fn to_paths(&self) -> Vec<PathBuf>;
}

macro_rules! impl_for_one_path {
    ($($path:ty),*) => {$(
        impl Paths for $path {
            fn to_paths(&self) -> Vec<PathBuf> {
                vec![PathBuf::from(&self)]
            }
        }
    )*};
}

impl_for_one_path!(str, String, Path, PathBuf, OsStr, OsString);

impl<P: Paths + ToOwned + ?Sized> Paths for Cow<'_, P> {
    fn to_paths(&self) -> Vec<PathBuf> {
        P::to_paths(self)
    }
}

impl<P: Paths + ?Sized> Paths for &P {
    fn to_paths(&self) -> Vec<PathBuf> {
        P::to_paths(self)
    }
}

impl<P: AsRef<Path>> Paths for [P] {
    fn to_paths(&self) -> Vec<PathBuf> {
        self.iter().map(|path| path.as_ref().to_owned()).collect()
    }
}

impl<P: AsRef<Path>, const N: usize> Paths for [P; N] {
    fn to_paths(&self) -> Vec<PathBuf> {
        self.as_slice().to_paths()
    }
}

impl<P: AsRef<Path>> Paths for Vec<P> {
    fn to_paths(&self) -> Vec<PathBuf> {
        self.as_slice().to_paths()
    }
}

pub(super) struct Listed {
    pub(super) path: PathBuf,
    pub(super) metadata: Metadata,
}

/// The files that `paths` stand for, in order.
pub(super) fn list(paths: &[PathBuf]) -> Result<Vec<Listed>, FileError> {
    if paths.is_empty() {
        return Err(FileError::new(Path::new(""), FileErrorKind::NoFiles));
    }
    let mut files = Vec::new();
    for path in paths {
        let mut listing = Listing::default();
        match (fs::metadata(path), as_pattern(path)) {
            (Ok(metadata), _) if metadata.is_dir() => listing.add_folder(path)?,
            (Ok(metadata), _) => listing.add_file(path, metadata),
            (Err(_), Some(pattern)) => listing.add_matches(pattern)?,
            (Err(error), None) => return Err(FileError::reading(path)(error)),
        }
        if listing.files.is_empty() {
            return Err(FileError::new(path, FileErrorKind::NoFiles));
        }
        files.append(&mut listing.files);
    }
    Ok(files)
}

fn as_pattern(path: &Path) -> Option<&str> {
    path.to_str().filter(|text| text.contains(['*', '?', '[']))
}

fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

fn hidden_names(path: &Path) -> impl Iterator<Item = &Path> {
    path.components().filter_map(|component| match component {
        Component::Normal(name) if is_hidden(name) => Some(name.as_ref()),
        _ => None,
    })
}

/// The files of one path. Each is listed once, even if `**` or a link reaches its folder again.
#[derive(Default)]
struct Listing {
    files: Vec<Listed>,
    seen_files: HashSet<PathBuf>,
    seen_folders: HashSet<PathBuf>,
}

impl Listing {
    fn add_matches(&mut self, pattern: &str) -> Result<(), FileError> {
        let matches = glob::glob(pattern).map_err(|error| {
            FileError::new(pattern.as_ref(), FileErrorKind::Pattern(error.msg.into()))
        })?;
        // `glob` has an option for this, but then `.*` matches nothing and odd names make it panic.
        let dotted: Vec<_> = hidden_names(pattern.as_ref())
            .filter_map(|name| glob::Pattern::new(name.to_str()?).ok())
            .collect();
        let is_asked_for = |name: &Path| dotted.iter().any(|dotted| dotted.matches_path(name));
        for found in matches {
            let path = found.as_deref().unwrap_or_else(|error| error.path());
            if hidden_names(path).all(is_asked_for) {
                let path = path.to_owned();
                found.map_err(|error| FileError::reading(&path)(error.into()))?;
                self.add_found(&path)?;
            }
        }
        Ok(())
    }

    fn add_folder(&mut self, folder: &Path) -> Result<(), FileError> {
        let real = fs::canonicalize(folder).map_err(FileError::reading(folder))?;
        if !self.seen_folders.insert(real) {
            return Ok(());
        }
        let mut names = fs::read_dir(folder)
            .and_then(|entries| {
                let names = entries.map(|entry| Ok(entry?.file_name()));
                names.collect::<io::Result<Vec<_>>>()
            })
            .map_err(FileError::reading(folder))?;
        names.retain(|name| !is_hidden(name));
        names.sort();
        names
            .iter()
            .try_for_each(|name| self.add_found(&folder.join(name)))
    }

    /// A pipe or a device might never end, so it is read only where the user names it.
    fn add_found(&mut self, path: &Path) -> Result<(), FileError> {
        let metadata = fs::metadata(path).map_err(FileError::reading(path))?;
        if metadata.is_dir() {
            return self.add_folder(path);
        }
        if metadata.is_file() {
            self.add_file(path, metadata);
        }
        Ok(())
    }

    fn add_file(&mut self, path: &Path, metadata: Metadata) {
        let path = path.to_owned();
        if self.seen_files.insert(path.clone()) {
            self.files.push(Listed { path, metadata });
        }
    }
}
