//! A scratch folder, and short ways to run a job over it.

use std::fs;
use std::path::{Path, PathBuf};

use jobgraph::Error;
use jobgraph::prelude::*;
use jobgraph::source::{FileError, Paths};

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Folder(tempfile::tempdir().unwrap())
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// The message of the [`FileError`] that ended a job, without this folder's path.
    #[track_caller]
    pub fn message<T>(&self, outcome: Result<T, Error>) -> String {
        let error = outcome.err().expect("the job should fail");
        let cause = error.cause().and_then(|cause| cause.downcast_ref());
        let cause: &FileError = cause.unwrap_or_else(|| panic!("not a file error: {error}"));
        let root = self.path("");
        cause.to_string().replace(root.to_str().unwrap(), "")
    }
}

/// The lines of `paths`, in order, read in splits of `split_bytes`.
pub fn lines_in_splits(paths: impl Paths, split_bytes: usize) -> Result<Vec<String>, Error> {
    let job = job_graph! {
        job lines [bytes_per_task = { split_bytes }];
        vertex lines = read_lines(paths).collect();
    };
    Ok(job.run()?.lines)
}

pub fn lines(paths: impl Paths) -> Result<Vec<String>, Error> {
    lines_in_splits(paths, 16 << 20)
}
