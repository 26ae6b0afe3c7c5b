//! Folders that gain files while a job runs.

use std::fs;
use std::sync::Mutex;
use std::time::Duration;

use jobgraph::prelude::*;
use jobgraph::stream::{Chain, Stream, Unbounded, Unkeyed};
use jobgraph::{Error, JobHandle};

use crate::jobs::{Fuse, PATIENCE, checkpointing, drive, sorted, until};
use crate::support::{Folder, lines};

const OFTEN: Duration = Duration::from_millis(1);

/// As a careful writer adds a file.
fn deliver(folder: &Folder, name: &str, contents: impl AsRef<[u8]>) {
    let hidden = folder.write("in/.next", contents);
    fs::rename(hidden, folder.path("in").join(name)).unwrap();
}

fn with_inbox() -> Folder {
    let folder = Folder::new();
    fs::create_dir(folder.path("in")).unwrap();
    folder
}

fn copy(
    folder: &Folder,
    parallelism: u32,
    fuse: &Fuse,
    script: impl FnOnce(&JobHandle),
) -> Result<(), Error> {
    let job = job_graph! {
        vertex copy [parallelism = { parallelism }] = read_lines(folder.path("in"))
            .watch(OFTEN)
            .owned()
            .try_inspect(|line| fuse.burn(line))
            .write_lines(folder.path("out"));
    };
    drive(
        job.options(
            checkpointing(&folder.path("state"))
                .restart(RestartPolicy::fixed_delay(9, Duration::ZERO)),
        ),
        script,
    )
    .map(drop)
}

fn copied(folder: &Folder) -> Vec<String> {
    sorted(lines(folder.path("out")).unwrap_or_default())
}

#[test]
fn each_file_is_read_once_across_failures_restores_and_parallelisms() {
    let (folder, fuse) = (with_inbox(), Fuse::default());
    let (mut random, mut expected) = (fastrand::Rng::with_seed(1), Vec::new());
    let mut add_files = |expected: &mut Vec<String>| {
        for _ in 0..random.u32(1..6) {
            let name = expected.len().to_string();
            let text = Vec::from_iter((0..random.u32(1..20)).map(|line| format!("{name}-{line}")));
            deliver(&folder, &name, text.join("\n"));
            expected.extend(text);
        }
    };
    for parallelism in [3, 1, 4, 2] {
        add_files(&mut expected);
        let outcome = copy(&folder, parallelism, &fuse, |job| {
            for _ in 0..3 {
                fuse.light(2);
                add_files(&mut expected);
                until(|| copied(&folder).len() >= expected.len());
            }
            job.stop(PATIENCE).unwrap();
        });
        outcome.unwrap();
        assert_eq!(copied(&folder), sorted(expected.clone()));
        #[cfg(unix)]
        drop(std::os::unix::fs::symlink(
            expected.last().unwrap().split('-').next().unwrap(),
            folder.path(&format!("in/+{parallelism}")),
        ));
        // A file that has been read may go.
        _ = fs::remove_file(folder.path("in/0"));
    }
}

#[test]
fn a_file_that_changes_after_it_was_found_is_an_error_with_a_way_on() {
    let (folder, fuse) = (with_inbox(), Fuse::default());
    let grown = copy(&folder, 2, &fuse, |_| {
        deliver(&folder, "a", "one\n");
        until(|| copied(&folder) == ["one"]);
        deliver(&folder, "a", "two\n");
    });
    assert!(
        folder
            .message(grown)
            .contains("a watched file must be complete")
    );
    fs::remove_file(folder.path("in/a")).unwrap();
    let outcome = copy(&folder, 2, &fuse, |job| {
        deliver(&folder, "b", "two\n");
        until(|| copied(&folder) == ["one", "two"]);
        job.stop(PATIENCE).unwrap();
    });
    outcome.unwrap();
}

#[test]
fn every_format_can_be_watched() {
    fn check(
        folder: &Folder,
        name: &str,
        file: &[u8],
        numbers: Stream<impl Chain<Item = u32>, Unkeyed, Unbounded>,
    ) {
        let job = job_graph! { vertex first = numbers.take(2).collect(); };
        let outcome = drive(job, |job| {
            until(|| {
                job.report().is_some_and(|report| {
                    !report.vertex("first").unwrap().counters().idle.is_zero()
                })
            });
            deliver(folder, name, file);
        });
        assert_eq!(outcome.unwrap().0.first, [1, 2]);
    }
    let folder = with_inbox();
    let (pattern, made) = (
        |kind| folder.path(&format!("in/*.{kind}")),
        folder.path("made"),
    );
    job_graph! { vertex numbers = from_iter([1_u32, 2]).write_parquet(&made); }
        .run()
        .unwrap();
    check(
        &folder,
        "a.csv",
        b"1\n2\n",
        read_csv(pattern("csv")).watch(OFTEN),
    );
    check(
        &folder,
        "a.json",
        b"1\n2\n",
        read_json_lines(pattern("json")).watch(OFTEN),
    );
    check(
        &folder,
        "a.parquet",
        &fs::read(made).unwrap(),
        read_parquet(pattern("parquet")).watch(OFTEN),
    );
}

#[test]
fn time_follows_the_files_and_waits_between_them() {
    let (folder, windows) = (with_inbox(), Mutex::new(Vec::new()));
    let job = job_graph! {
        vertex times = read_csv::<i64>(folder.path("in"))
            .watch(OFTEN)
            .map(|time| ((), time))
            .event_time(|(_, time)| *time, Duration::ZERO);
        vertex counts = times
            .window(EventTime, tumbling(Duration::from_millis(10)))
            .count()
            .for_each(|(_, (window, count))| windows.lock().unwrap().push((window.start, count)));
        times -[hash]-> counts;
    };
    let outcome = drive(job, |job| {
        deliver(&folder, "a", "1\n12\n");
        until(|| windows.lock().unwrap().len() == 1);
        until(|| job.diagnose().unwrap().to_string().contains("may yet find"));
        deliver(&folder, "b", "13\n25\n");
        until(|| windows.lock().unwrap().len() == 2);
        job.stop(PATIENCE).unwrap();
    });
    outcome.unwrap();
    assert_eq!(windows.into_inner().unwrap(), [(0, 1), (10, 2)]);
}

#[test]
fn an_endless_job_without_checkpoints_says_that_its_files_stay_empty() {
    let folder = Folder::new();
    let log = folder.write("log", "line\n");
    let job = job_graph! { vertex copy = tail_lines(log).write_lines(folder.path("out")); };
    let outcome = drive(job, |job| {
        until(|| {
            job.report()
                .is_some_and(|report| report.vertex("copy").unwrap().counters().records_out == 1)
        });
        job.stop(PATIENCE).unwrap();
    });
    assert!(
        outcome
            .unwrap()
            .1
            .notes()
            .concat()
            .contains("add `RunOptions::checkpoints`")
    );
    assert_eq!(copied(&folder), ["line"]);
}
