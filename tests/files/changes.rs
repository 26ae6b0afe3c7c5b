//! Files that change after they were listed.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use jobgraph::prelude::*;
use jobgraph::source::{Progress, Source, SplitHint, SplitReader};
use jobgraph::stream::Emitter;
use jobgraph::{BoxError, Error, Subtask};

use crate::support::{Folder, lines, names_in, one_restart};

const CHANGED: &str =
    "`in`: the file was truncated, replaced or removed while the job was reading it";
const ROWS: usize = 50_000;

fn rows() -> String {
    (0..ROWS).map(|id| format!("{id},old\n")).collect()
}

fn append(path: &Path, text: &str) {
    let mut file = File::options().append(true).open(path).unwrap();
    file.write_all(text.as_bytes()).unwrap();
}

/// Each makes another version of the file.
const EDITS: [fn(&Folder); 5] = [
    |folder| drop(folder.write("in", "1,new\n".repeat(5) + &rows())),
    |folder| drop(folder.write("in", rows().replace("\n40000,old", "\n40000,longer"))),
    |folder| drop(folder.write("in", rows().replace("\n40000,old", "\n40000,new"))),
    |folder| {
        let time = fs::metadata(folder.path("in")).unwrap().modified().unwrap();
        let path = folder.write("in", rows().replace("\n40000,old", "\n40000,new"));
        let file = File::options().write(true).open(path).unwrap();
        file.set_modified(time).unwrap();
    },
    |folder| {
        let new = folder.write("new", rows().replace("\n40000,old", "\n40000,new"));
        fs::rename(new, folder.path("in")).unwrap();
    },
];

/// Reads `in`, and calls `change` at its first line.
fn read_while(
    folder: &Folder,
    split_bytes: usize,
    change: impl Fn() + Sync,
) -> Result<Vec<String>, Error> {
    let once = Once::new();
    let job = job_graph! {
        job lines [bytes_per_task = { split_bytes }];
        vertex lines = read_lines(folder.path("in")).inspect(|_| once.call_once(&change)).collect();
    };
    Ok(job.run()?.lines)
}

#[test]
fn a_batch_job_never_mixes_two_versions() {
    for (index, edit) in EDITS.into_iter().enumerate() {
        for split_bytes in [100_000, 16 << 20] {
            let folder = Folder::new();
            folder.write("in", rows());
            let outcome = read_while(&folder, split_bytes, || edit(&folder));
            if (index, split_bytes) == (4, 16 << 20) {
                // The open file lives on without its name.
                assert!(outcome.unwrap().iter().eq(rows().lines()));
            } else {
                let advice = "run the job again when nothing changes the file";
                assert_eq!(folder.message(outcome), format!("{CHANGED}; {advice}"));
            }
        }
    }
}

#[test]
fn what_is_appended_is_left_for_the_next_job() {
    for text in [rows() + "torn", "torn".to_owned() + "\nshort"] {
        let folder = Folder::new();
        let path = folder.write("in", &text);
        let read = read_while(&folder, 100_000, || append(&path, " line\nmore\n"));
        assert!(read.unwrap().iter().eq(text.lines()));
    }
}

#[test]
fn a_restart_does_not_read_another_version() {
    let (folder, has_failed) = (Folder::new(), AtomicBool::new(false));
    let path = folder.path("in.gz");
    let write = |count| job_graph! { vertex all = from_iter(0..count).write_lines(&path); }.run();
    write(3).unwrap();
    let job = job_graph! {
        vertex lines = read_lines(&path).try_for_each(|_| match has_failed.swap(true, Ordering::SeqCst) {
            true => Ok(()),
            false => write(90).map_or(Ok(()), |_| Err("flaky")),
        });
    };
    let message = folder.message(job.options(one_restart()).run());
    assert!(message.starts_with("`in.gz`: the file was"), "{message}");
}

/// Copies `in` to `out` with checkpoints. If it `fails`, then only after one has completed.
fn copy(folder: &Folder, fails: bool) -> Result<(), Error> {
    let is_part = |name: &String| name.starts_with("part-");
    let has_parts = || names_in(&folder.path("out")).iter().any(is_part);
    let job = job_graph! {
        job copy [bytes_per_task = 100];
        vertex rows = read_csv::<(u32, String)>(folder.path("in"))
            .try_inspect(|row| match fails && row.0 % 100 == 0 && has_parts() {
                true => Err("flaky"),
                false => Ok(()),
            })
            .write_csv(folder.path("out"));
    };
    let checkpoints = Checkpoints::new(folder.path("state")).interval(Duration::from_millis(1));
    job.options(RunOptions::new().checkpoints(checkpoints))
        .run()
        .map(drop)
}

/// A folder whose job has failed, or `None` if no checkpoint came in time.
fn try_to_interrupt() -> Option<Folder> {
    let folder = Folder::new();
    folder.write("in", rows());
    copy(&folder, true).err().map(|_| folder)
}

fn interrupted() -> Folder {
    (0..50).find_map(|_| try_to_interrupt()).unwrap()
}

#[test]
fn a_resumed_job_refuses_another_version_and_takes_a_copy_of_its_own() {
    let folder = interrupted();
    let with_append: fn(&Folder) = |folder| {
        EDITS[2](folder);
        append(&folder.path("in"), "1,more\n");
    };
    let removal: fn(&Folder) = |folder| fs::remove_file(folder.path("in")).unwrap();
    for edit in EDITS.into_iter().chain([with_append, removal]) {
        edit(&folder);
        let message = folder.message(copy(&folder, false));
        assert!(
            message.starts_with(&format!("{CHANGED}; to resume, put the file back")),
            "{message}"
        );
    }
    folder.write("in", rows());
    copy(&folder, false).unwrap();
    assert!(lines(folder.path("out")).unwrap().iter().eq(rows().lines()));
}

#[test]
fn a_resumed_job_ends_where_its_version_does() {
    let folder = interrupted();
    append(&folder.path("in"), "1,more\n");
    copy(&folder, false).unwrap();
    assert!(lines(folder.path("out")).unwrap().iter().eq(rows().lines()));
}

/// The savepoint is of this job, stopped in the middle of its file, and its splits have no version.
#[cfg(unix)]
#[test]
fn a_version_1_savepoint_resumes_in_the_middle_of_a_file() {
    let read = AtomicUsize::new(0);
    let job = job_graph! {
        job rows [bytes_per_task = 16];
        vertex rows = read_lines("tests/files/version-1.csv")
            .inspect(|_| _ = read.fetch_add(1, Ordering::SeqCst))
            .collect();
    };
    let options = RunOptions::new().restore("tests/files/version-1.savepoint");
    let rows = job.options(options).run().unwrap().rows;
    assert!(rows.into_iter().eq((0..20).map(|id| format!("{id},tea"))));
    assert!((1..20).contains(&read.into_inner()));
}

#[test]
fn a_checksum_that_threads_share_knows_a_copy_from_an_edit() {
    let text = ("x".repeat(1023) + "\n").repeat(9 << 10);
    for edited in [None, Some(5000), Some(17 << 19)] {
        let (folder, once) = (Folder::new(), Once::new());
        let paths = ["a", "in"].map(|name| folder.write(name, &text[..text.len() - name.len()]));
        let rewrite = || {
            let mut file = File::options().write(true).open(&paths[1]).unwrap();
            file.seek(SeekFrom::Start(edited.unwrap_or(0))).unwrap();
            file.write_all(if edited.is_some() { b"y" } else { b"x" })
                .unwrap();
        };
        let job = job_graph! {
            job lines [parallelism = 2];
            vertex lines = read_lines(&paths).for_each(|_| once.call_once(rewrite));
        };
        let checkpoints = Checkpoints::new(folder.path("state")).interval(Duration::MAX);
        let outcome = job
            .options(RunOptions::new().checkpoints(checkpoints))
            .run();
        assert_eq!(outcome.is_ok(), edited.is_none());
    }
}

#[test]
fn the_spelling_of_a_path_does_not_make_another_input() {
    let folder = Folder::new();
    folder.write("d/in", "row");
    for name in ["d/in", "./d//./in"] {
        let job = job_graph! { vertex lines = read_lines(folder.path(name)).collect(); };
        let checkpoints = Checkpoints::new(folder.path("state")).interval(Duration::MAX);
        job.options(RunOptions::new().checkpoints(checkpoints))
            .run()
            .unwrap();
    }
}

/// A source whose splits have no version, like those of a version 1 savepoint.
struct Unversioned<S>(S, PathBuf);

type Spans = Vec<(OsString, u64, u64)>;

impl<S: Source<Split = Spans>> Source for Unversioned<S> {
    type Item = S::Item;
    type Split = Spans;
    type Extent = S::Extent;

    fn splits(&self, _: &SplitHint) -> Result<Vec<Spans>, BoxError> {
        Ok(vec![vec![(self.1.clone().into(), 0, rows().len() as u64)]])
    }

    fn open(&self, split: Spans, subtask: &Subtask) -> Result<impl SplitReader<Self>, BoxError> {
        Ok(Unversioned(self.0.open(split, subtask)?, PathBuf::new()))
    }
}

impl<S: Source<Split = Spans>, R: SplitReader<S>> SplitReader<Unversioned<S>> for Unversioned<R> {
    fn read(&mut self, out: &mut Emitter<'_, S::Item>) -> Result<Progress, BoxError> {
        self.0.read(out)
    }

    fn position(&self) -> Spans {
        self.0.position()
    }
}

#[test]
fn a_split_without_a_version_gains_one() {
    let (folder, once) = (Folder::new(), Once::new());
    let path = folder.write("in", rows());
    let source = read_csv::<(u32, String)>(&path).map_source(|csv| Unversioned(csv, path.clone()));
    let job =
        job_graph! { vertex rows = source.for_each(|_| once.call_once(|| EDITS[2](&folder))); };
    assert!(folder.message(job.run()).starts_with(CHANGED));
}
