//! Staged output that goes missing before its commit.

use std::fs;
use std::path::PathBuf;

use jobgraph::prelude::*;
use jobgraph::sink::{Begin, Commit, FileSink, Sink, SinkWriter};
use jobgraph::{BoxError, Error, Subtask};

use crate::support::{Folder, lines, names_in, output_in};

const LOST: &str = "`out`: output that waited in `.staging` for its commit is missing";

/// How a piece is stored in a checkpoint.
type Pending = (String, Vec<u8>, (u64, u64));

/// A sink that shows each commit of some output to a function first.
struct Watched<S, F>(S, F);

impl<S, F> Sink<u32> for Watched<S, F>
where
    S: Sink<u32, Pending = Pending>,
    F: Fn(&mut [Pending]) -> Result<(), BoxError> + Send + Sync,
{
    type Pending = Pending;

    fn begin(&self, begin: &Begin) -> Result<(), BoxError> {
        self.0.begin(begin)
    }

    fn open(&self, subtask: &Subtask) -> Result<impl SinkWriter<u32, Pending = Pending>, BoxError> {
        self.0.open(subtask)
    }

    fn commit(&self, mut pending: Vec<Pending>, commit: &Commit) -> Result<(), BoxError> {
        if !pending.is_empty() {
            self.1(&mut pending)?;
        }
        self.0.commit(pending, commit)
    }

    fn end(&self) {
        self.0.end();
    }
}

/// Runs or resumes a job whose only checkpoint is its last.
fn run_with(
    folder: &Folder,
    output: &str,
    before_commit: impl Fn(&mut [Pending]) -> Result<(), BoxError> + Send + Sync,
) -> Result<(), Error> {
    let sink = Watched(FileSink::lines(folder.path(output)), before_commit);
    let job = job_graph! { vertex numbers = from_iter([1_u32, 2]).write(sink); };
    let checkpoints = Checkpoints::new(folder.path("state")).interval(std::time::Duration::MAX);
    job.options(RunOptions::new().checkpoints(checkpoints))
        .run()?;
    Ok(())
}

fn run(folder: &Folder, output: &str) -> Result<(), Error> {
    run_with(folder, output, |_| Ok(()))
}

fn after_a_failed_commit() -> Folder {
    let folder = Folder::new();
    assert!(run_with(&folder, "out", |_| Err("refused".into())).is_err());
    folder
}

fn staged_piece(folder: &Folder) -> PathBuf {
    let staging = folder.path("out/.staging");
    staging.join(&names_in(&staging)[0])
}

#[test]
fn a_resume_refuses_until_the_staged_output_is_back() {
    let losses: [fn(&Folder); 3] = [
        |folder| fs::remove_dir_all(folder.path("out/.staging")).unwrap(),
        |folder| fs::remove_file(staged_piece(folder)).unwrap(),
        |folder| fs::write(staged_piece(folder), "1\n").unwrap(),
    ];
    for lose in losses {
        let folder = after_a_failed_commit();
        let piece = staged_piece(&folder);
        lose(&folder);
        for _ in 0..2 {
            assert!(folder.message(run(&folder, "out")).starts_with(LOST));
        }
        folder.write(piece.to_str().unwrap(), "1\n2\n");
        run(&folder, "out").unwrap();
        assert_eq!(lines(folder.path("out")).unwrap(), ["1", "2"]);
        assert_eq!(output_in(&folder.path("out")).len(), 1);
    }
}

#[test]
fn a_resume_refuses_a_folder_that_was_removed_or_made_anew() {
    let folder = after_a_failed_commit();
    fs::remove_dir_all(folder.path("out")).unwrap();
    for _ in 0..2 {
        assert!(folder.message(run(&folder, "out")).starts_with(LOST));
        fs::create_dir_all(folder.path("out")).unwrap();
    }
    fs::create_dir(folder.path("out/.uncommitted")).unwrap();
    run(&folder, "out").unwrap();
}

#[test]
fn a_checkpoint_that_is_restored_by_name_is_checked_too() {
    let folder = after_a_failed_commit();
    fs::remove_dir_all(folder.path("out")).unwrap();
    let names = names_in(&folder.path("state"));
    let name = names.iter().rfind(|name| name.starts_with("checkpoint-"));
    let options = RunOptions::new().restore(folder.path("state").join(name.unwrap()));
    let sink = FileSink::lines(folder.path("out"));
    let job = job_graph! { vertex numbers = from_iter([1_u32, 2]).write(sink); };
    assert!(folder.message(job.options(options).run()).contains(LOST));
}

#[test]
fn a_running_job_notices_too() {
    for removed in ["out/.staging", "out"] {
        let folder = Folder::new();
        let outcome = run_with(&folder, "out", |_| {
            Ok(fs::remove_dir_all(folder.path(removed))?)
        });
        assert!(folder.message(outcome).starts_with(LOST));
    }
}

#[test]
fn a_piece_that_could_not_be_renamed_is_still_missed() {
    let folder = Folder::new();
    let block = |_: &mut [Pending]| {
        let piece = &names_in(&folder.path("out/.staging"))[0];
        Ok(fs::create_dir(
            folder.path(&format!("out/part-0000000001-{piece}")),
        )?)
    };
    assert!(
        folder
            .message(run_with(&folder, "out", block))
            .contains("cannot write")
    );
    fs::remove_dir_all(folder.path("out/.staging")).unwrap();
    assert!(folder.message(run(&folder, "out")).starts_with(LOST));
}

#[test]
fn a_new_folder_is_refused_only_while_output_waits_in_the_old_one() {
    let folder = after_a_failed_commit();
    let message = folder.message(run(&folder, "new"));
    assert!(message.contains("out`: the checkpoint's output in this folder was never committed"));
    let copy = |name: &str| {
        (
            folder.path("state").join(name),
            fs::read(folder.path("state").join(name)).unwrap(),
        )
    };
    let checkpoint: Vec<_> = names_in(&folder.path("state"))
        .iter()
        .map(|name| copy(name))
        .collect();
    run(&folder, "out").unwrap();

    fs::remove_dir_all(folder.path("state")).unwrap();
    for (path, bytes) in checkpoint {
        folder.write(path.to_str().unwrap(), bytes);
    }
    run(&folder, "new").unwrap();
    assert_eq!(lines(folder.path("out")).unwrap(), ["1", "2"]);
}

#[test]
fn a_moved_folder_takes_its_staged_output_along() {
    let folder = after_a_failed_commit();
    fs::rename(folder.path("out"), folder.path("moved")).unwrap();
    run(&folder, "moved").unwrap();
    assert_eq!(lines(folder.path("moved")).unwrap(), ["1", "2"]);
}

#[test]
fn a_bare_name_and_a_folder_without_a_ledger_resume() {
    let folder = after_a_failed_commit();
    fs::remove_dir_all(folder.path("out/.uncommitted")).unwrap();
    let strip = |pending: &mut [Pending]| {
        pending[0].0 = pending[0].0.rsplit('/').next().unwrap().to_owned();
        Ok(())
    };
    run_with(&folder, "out", strip).unwrap();
    assert_eq!(lines(folder.path("out")).unwrap(), ["1", "2"]);
}
