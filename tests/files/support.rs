//! A scratch folder, and short ways to run a job over it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jobgraph::Error;
use jobgraph::prelude::*;
use jobgraph::source::{FileError, Paths};
use jobgraph::stream::{Chain, Record, Stream};
use serde::{Deserialize, Serialize};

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

/// The records of a source, read by one subtask.
pub fn collect<T: Record>(source: Stream<impl Chain<Item = T>>) -> Result<Vec<T>, Error> {
    Ok(job_graph! { vertex records = source.collect(); }
        .run()?
        .records)
}

/// The records of a source in no order, read by two subtasks in splits of `split_bytes`.
pub fn collect_in_splits<T: Record>(
    source: Stream<impl Chain<Item = T>>,
    split_bytes: usize,
) -> Result<Vec<T>, Error> {
    let job = job_graph! {
        job records [parallelism = 2, bytes_per_task = { split_bytes }];
        vertex records = source.collect();
    };
    Ok(job.run()?.records)
}

/// The names in a folder, hidden ones included, sorted.
pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> = entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

/// The names in a streaming job's output, without the folder of markers.
pub fn output_in(folder: &Path) -> Vec<String> {
    let mut names = names_in(folder);
    names.retain(|name| name != ".uncommitted");
    names
}

pub fn one_restart() -> RunOptions {
    RunOptions::new().restart(RestartPolicy::fixed_delay(1, Duration::ZERO))
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sale {
    pub id: u32,
    pub item: String,
    pub unit_price: Option<f64>,
}

pub fn sale(id: u32, item: &str, unit_price: Option<f64>) -> Sale {
    let item = item.to_owned();
    Sale {
        id,
        item,
        unit_price,
    }
}
