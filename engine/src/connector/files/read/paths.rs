//! The paths that a user names.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

/// One path or several, each a file, a folder or a pattern.
///
/// - A folder stands for the files in it and below it, sorted by name. Names that start with `.` are
///   left out.
/// - A path that does not exist is read as a pattern with `*`, `?`, `[..]` and `**`. As in a shell,
///   a leading `.` must be spelled out.
/// - A folder or a wildcard passes over the job's own output, and the markers and leftovers of
///   Hadoop, Spark and Hive, such as `_SUCCESS` and `_temporary`. The report's notes name them.
/// - Each file is read once, however many paths and links lead to it.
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

/// One spelling for `data`, `./data` and `data/`.
pub(super) fn plain(path: &Path) -> PathBuf {
    let steps = path.components();
    steps
        .filter(|step| *step != std::path::Component::CurDir)
        .collect()
}
