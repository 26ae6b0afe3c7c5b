//! `tail_lines`, and file sinks in streaming jobs.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::thread;
use std::time::Duration;

use jobgraph::prelude::*;
use jobgraph::{Error, JobHandle};

use crate::support::{Folder, Sale, collect, lines, one_restart, output_in, sale};

const PATIENCE: Duration = Duration::from_secs(60);

/// A running job that copies the lines of `log` to the folder `out`.
struct Copying<'f> {
    folder: &'f Folder,
    handle: JobHandle,
    seen: Receiver<String>,
}

impl Copying<'_> {
    #[track_caller]
    fn expect(&self, line: &str) {
        assert_eq!(self.seen.recv_timeout(PATIENCE).unwrap(), line);
    }

    fn stop(&self, savepoint: &str) {
        let path = self.folder.path(savepoint);
        self.handle.stop_with_savepoint(path, PATIENCE).unwrap();
    }

    fn wait_for_end(&self) {
        assert_eq!(
            self.seen.recv_timeout(PATIENCE),
            Err(RecvTimeoutError::Disconnected)
        );
    }
}

impl Drop for Copying<'_> {
    fn drop(&mut self) {
        if thread::panicking() {
            self.handle.cancel();
        }
    }
}

fn copy(
    folder: &Folder,
    savepoint: Option<&str>,
    steer: impl FnOnce(&Copying),
) -> Result<(), Error> {
    let (sender, seen) = channel();
    let job = job_graph! {
        vertex lines = tail_lines(folder.path("log"))
            .inspect(move |line| drop(sender.send(line.to_owned())))
            .write_lines(folder.path("out"));
    };
    let options = savepoint.map_or_else(RunOptions::new, |name| {
        RunOptions::new().restore(folder.path(name))
    });
    let handle = job.handle();
    thread::scope(|scope| {
        let running = scope.spawn(|| job.options(options).run().map(drop));
        steer(&Copying {
            folder,
            handle,
            seen,
        });
        running.join().unwrap()
    })
}

/// Appends a line, copies it, and stops with a savepoint that has the line's name.
fn copy_line(folder: &Folder, from: Option<&str>, line: &str) {
    append(&folder.path("log"), format!("{line}\n"));
    let steer = |job: &Copying| {
        job.expect(line);
        job.stop(line);
    };
    copy(folder, from, steer).unwrap();
}

fn failure(folder: &Folder, savepoint: Option<&str>) -> String {
    folder.message(copy(folder, savepoint, |job| job.wait_for_end()))
}

fn append(path: &Path, text: impl AsRef<[u8]>) {
    let mut file = File::options()
        .create(true)
        .append(true)
        .open(path)
        .unwrap();
    file.write_all(text.as_ref()).unwrap();
}

fn only_part(folder: &Folder) -> PathBuf {
    let [name] = &output_in(&folder.path("out"))[..] else {
        panic!("expected one part");
    };
    folder.path("out").join(name)
}

#[test]
fn a_line_counts_when_it_is_complete_also_across_a_restore() {
    let folder = Folder::new();
    let log = folder.write("log", b"\xEF\xBB\xBFone\r\ntw");
    let first = |job: &Copying| {
        job.expect("one");
        append(&log, b"o\ncaf\xC3");
        job.expect("two");
        assert!(lines(folder.path("out")).is_err(), "nothing is visible yet");
        job.stop("first");
    };
    copy(&folder, None, first).unwrap();
    append(&log, b"\xA9\n");
    let second = |job: &Copying| {
        job.expect("café");
        job.stop("second");
    };
    copy(&folder, Some("first"), second).unwrap();
    assert_eq!(lines(folder.path("out")).unwrap(), ["one", "two", "café"]);
}

#[test]
fn a_truncated_replaced_or_removed_file_is_an_error() {
    let changes: [fn(&Folder); 3] = [
        |folder| drop(folder.write("log", "")),
        |folder| {
            fs::rename(
                folder.write("new", "other\nand longer\n"),
                folder.path("log"),
            )
            .unwrap()
        },
        |folder| fs::remove_file(folder.path("log")).unwrap(),
    ];
    let expected =
        "`log`: the file was truncated, replaced or removed while the job was reading it";
    for change in changes {
        let folder = Folder::new();
        copy_line(&folder, None, "one");
        append(&folder.path("log"), "two\n");
        let while_running = copy(&folder, Some("one"), |job| {
            job.expect("two");
            change(&folder);
            job.wait_for_end();
        });
        assert_eq!(folder.message(while_running), expected);
        assert_eq!(failure(&folder, Some("one")), expected);
    }
}

#[test]
fn invalid_text_is_placed_after_a_restore() {
    let folder = Folder::new();
    copy_line(&folder, None, "one");
    append(&folder.path("log"), b"t\xFF\n");
    assert_eq!(
        failure(&folder, Some("one")),
        "`log`, line 2, column 2: the text is not UTF-8"
    );
}

#[test]
fn a_restore_commits_what_a_crash_left_staged_and_drops_the_rest() {
    let folder = Folder::new();
    copy_line(&folder, None, "one");
    let part = only_part(&folder);
    let piece = part
        .file_name()
        .unwrap()
        .to_str()
        .unwrap()
        .splitn(3, '-')
        .last()
        .unwrap();
    folder.write("out/.staging/00000-1.txt", "never in a checkpoint\n");
    fs::rename(&part, folder.path("out/.staging").join(piece)).unwrap();

    copy_line(&folder, Some("one"), "two");
    assert_eq!(lines(folder.path("out")).unwrap(), ["one", "two"]);
    assert!(!folder.path("out/.staging").exists());
}

#[test]
fn a_part_that_a_reader_took_away_is_not_missed() {
    let folder = Folder::new();
    copy_line(&folder, None, "one");
    fs::remove_file(only_part(&folder)).unwrap();
    copy_line(&folder, Some("one"), "two");
    assert_eq!(lines(folder.path("out")).unwrap(), ["two"]);
}

#[test]
fn a_savepoint_restores_without_its_committed_output() {
    let folder = Folder::new();
    copy_line(&folder, None, "one");
    fs::remove_dir_all(folder.path("out")).unwrap();
    folder.write("out/other", "");
    assert!(failure(&folder, Some("one")).contains("is missing"));

    fs::remove_dir_all(folder.path("out")).unwrap();
    copy_line(&folder, Some("one"), "two");
    assert_eq!(lines(folder.path("out")).unwrap(), ["two"]);
}

#[test]
fn a_part_that_was_committed_late_survives_a_restore() {
    let folder = Folder::new();
    copy_line(&folder, None, "one");
    let part = only_part(&folder);
    let late = part.to_str().unwrap().replace("part-0", "part-9");
    fs::rename(part, late).unwrap();
    copy_line(&folder, Some("one"), "two");
    assert_eq!(lines(folder.path("out")).unwrap(), ["one", "two"]);
}

#[test]
fn going_back_sets_later_parts_aside() {
    let folder = Folder::new();
    copy_line(&folder, None, "one");
    copy_line(&folder, Some("one"), "two");
    let again = |job: &Copying| {
        job.expect("two");
        job.stop("again");
    };
    copy(&folder, Some("one"), again).unwrap();
    assert_eq!(lines(folder.path("out")).unwrap(), ["one", "two"]);
    assert_eq!(lines(folder.path("out/.undone-*")).unwrap(), ["two"]);
    assert!(failure(&folder, Some("two")).contains("parts were set aside"));
}

#[test]
fn a_fresh_job_refuses_the_output_of_another() {
    let folder = Folder::new();
    copy_line(&folder, None, "one");
    assert!(failure(&folder, None).starts_with("`out`: the folder holds the parts of another run"));
    assert_eq!(fs::read(only_part(&folder)).unwrap(), b"one\n");

    fs::remove_dir_all(folder.path("out")).unwrap();
    folder.write("out", "a file");
    assert!(failure(&folder, None).contains("a streaming job writes a folder"));
}

#[test]
fn a_bounded_job_resumes_in_the_middle_of_its_files() {
    let sales: Vec<_> = (0..20_000).map(|id| sale(id, "two\nlines", None)).collect();
    for name in ["sales.csv", "sales.csv.gz"] {
        let folder = Folder::new();
        let (input, output) = (folder.path(name), folder.path("out"));
        job_graph! { vertex sales = from_iter(&sales).write_csv(&input); }
            .run()
            .unwrap();

        // The last record fails once, so the job goes back to a checkpoint.
        let has_failed = OnceLock::new();
        let job = job_graph! {
            vertex sales = read_csv::<Sale>(&input)
                .try_inspect(|sale| match sale.id == 19_999 && has_failed.set(()).is_ok() {
                    true => Err("flaky"),
                    false => Ok(()),
                })
                .write_csv(&output);
        };
        let checkpoints = Checkpoints::new(folder.path("state")).interval(Duration::from_millis(1));
        job.options(one_restart().checkpoints(checkpoints))
            .run()
            .unwrap();
        assert!(collect(read_csv::<Sale>(&output)).unwrap() == sales);
    }
}

#[test]
fn a_tailed_file_may_move_with_its_savepoint_but_is_not_taken_for_another() {
    let (old, new) = (Folder::new(), Folder::new());
    copy_line(&old, None, "one");
    for name in ["log", "one"] {
        fs::copy(old.path(name), new.path(name)).unwrap();
    }
    drop(old);
    copy_line(&new, Some("one"), "two");
    assert_eq!(lines(new.path("out")).unwrap(), ["two"]);

    let job = job_graph! {
        vertex lines = tail_lines(new.write("other", "one\nmore\n"))
            .try_inspect(|_| Err("it was resumed"))
            .write_lines(new.path("out"));
    };
    let outcome = job
        .options(RunOptions::new().restore(new.path("one")))
        .run();
    let message = outcome.err().unwrap().to_string();
    assert!(message.contains("used `log`, not `other`"), "{message}");
}
