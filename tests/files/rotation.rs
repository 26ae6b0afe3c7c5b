//! `tail_lines` on a log that is rotated.

use std::fs::{self, File};
use std::io::Write;
use std::sync::Mutex;

use jobgraph::prelude::*;
use jobgraph::{Error, JobHandle};

use crate::jobs::{PATIENCE, checkpointing, drive, next_checkpoint, until};
use crate::support::Folder;

/// A log, and a job that numbers its lines.
struct Log {
    folder: Folder,
    seen: Mutex<Vec<String>>,
}

impl Log {
    fn new(text: &str) -> Self {
        let (folder, seen) = (Folder::new(), Mutex::default());
        folder.write("app.log", text);
        Log { folder, seen }
    }

    fn append(&self, name: &str, text: &str) {
        let file = File::options()
            .create(true)
            .append(true)
            .open(self.folder.path(name));
        file.unwrap().write_all(text.as_bytes()).unwrap();
    }

    fn rename(&self, from: &str, to: &str) {
        fs::rename(self.folder.path(from), self.folder.path(to)).unwrap();
    }

    /// As logrotate does, before the program writes `text` to a new file.
    fn rotate(&self, text: &str) {
        for number in (1..12).rev() {
            let path = |number| self.folder.path(&format!("app.log.{number}"));
            _ = fs::rename(path(number), path(number + 1));
        }
        self.rename("app.log", "app.log.1");
        self.append("app.log", text);
    }

    /// As gzip does, which keeps a file's time.
    fn compress(&self, name: &str) {
        let time = fs::metadata(self.folder.path(name)).unwrap().modified();
        let packed = File::create(self.folder.path(&format!("{name}.gz"))).unwrap();
        (&packed).write_all(b"packed").unwrap();
        packed.set_modified(time.unwrap()).unwrap();
        fs::remove_file(self.folder.path(name)).unwrap();
    }

    fn follow(&self, skips: bool, script: impl FnOnce(&JobHandle)) -> Result<(), Error> {
        let lines = tail_lines(self.folder.path("app.log"));
        let lines = if skips {
            lines.skip_lost_lines()
        } else {
            lines
        };
        let job = job_graph! {
            vertex lines = lines.map(|line| ((), line.to_owned()));
            vertex numbered = lines
                .running_fold((0, String::new()), |(count, _), line| (count + 1, line))
                .for_each(|(_, (count, line))| self.seen.lock().unwrap().push(format!("{count}{line}")));
            lines -[hash]-> numbered;
        };
        drive(
            job.options(checkpointing(&self.folder.path("state"))),
            script,
        )
        .map(drop)
    }

    #[track_caller]
    fn expect(&self, lines: &[&str]) {
        until(|| self.seen.lock().unwrap().len() >= lines.len());
        assert_eq!(std::mem::take(&mut *self.seen.lock().unwrap()), lines);
    }

    fn run_for(&self, lines: &[&str]) {
        let outcome = self.follow(false, |job| {
            self.expect(lines);
            next_checkpoint(job);
            job.stop(PATIENCE).unwrap();
        });
        outcome.unwrap();
        self.expect(&[]);
    }
}

#[test]
fn a_running_job_reads_the_old_file_to_its_end() {
    let log = Log::new("a\n");
    let outcome = log.follow(false, |job| {
        log.expect(&["1a"]);
        log.rotate("");
        log.append("app.log.1", "b\n");
        log.expect(&["2b"]);
        log.append("app.log.1", "unended");
        log.append("app.log", "c\n");
        log.expect(&["3unended", "4c"]);
        job.stop(PATIENCE).unwrap();
    });
    outcome.unwrap();
}

#[test]
fn a_running_job_outlasts_compression_and_truncation_after_a_copy() {
    let log = Log::new("a\n");
    let outcome = log.follow(false, |job| {
        log.expect(&["1a"]);
        log.folder.write("app.log-20260131", "a\nb\n");
        log.folder.write("app.log", "c\n");
        log.expect(&["2b", "3c"]);
        fs::remove_file(log.folder.path("app.log-20260131")).unwrap();
        log.append("app.log", "d\n");
        log.rotate("");
        log.compress("app.log.1");
        log.append("app.log", "e\n");
        log.expect(&["4d", "5e"]);
        job.stop(PATIENCE).unwrap();
    });
    outcome.unwrap();
}

#[test]
fn a_restored_job_catches_up_on_every_rotation_in_order() {
    let log = Log::new("old\n");
    log.rotate("a\n");
    log.append("app-errors.log", "other\n");
    log.run_for(&["1a"]);
    log.append("app.log", "b\n");
    let mut expected = vec!["2b".to_owned()];
    for number in 3..13 {
        log.rotate(&format!("-{number}\n"));
        expected.push(format!("{number}-{number}"));
    }
    log.run_for(&Vec::from_iter(expected.iter().map(String::as_str)));
}

#[test]
fn dated_names_are_followed_too() {
    let log = Log::new("a\n");
    log.run_for(&["1a"]);
    for (day, text) in [(30, "b\n"), (31, "c\n")] {
        log.rename("app.log", &format!("app-2026-01-{day}.log"));
        log.append("app.log", text);
    }
    log.run_for(&["2b", "3c"]);
}

#[test]
fn files_that_start_alike_are_told_apart() {
    for (start, seen, later) in [
        ("", &[][..], &["1a", "2b"][..]),
        ("head\n", &["1head"], &["2a", "3head", "4b"]),
    ] {
        let log = Log::new(start);
        log.run_for(seen);
        log.append("app.log", "a\n");
        log.rotate(&format!("{start}b\n"));
        log.run_for(later);
    }
}

#[test]
fn a_loss_is_an_error_with_a_way_on_that_keeps_other_state() {
    let log = Log::new("a\n");
    log.run_for(&["1a"]);
    log.append("app.log", "lost\n");
    log.rotate("b\n");
    log.compress("app.log.1");
    let error = log.folder.message(log.follow(false, |_| ()));
    assert!(
        error.contains("`tail_lines(..).skip_lost_lines()`"),
        "{error}"
    );
    let outcome = log.follow(true, |job| {
        log.expect(&["2b"]);
        job.stop(PATIENCE).unwrap();
    });
    outcome.unwrap();
}

#[test]
fn a_compressed_file_between_two_others_is_a_loss() {
    let log = Log::new("a\n");
    log.run_for(&["1a"]);
    for text in ["lost\n", "b\n", "c\n"] {
        log.rotate(text);
    }
    log.compress("app.log.2");
    assert!(
        log.folder
            .message(log.follow(false, |_| ()))
            .contains("unpack")
    );
    let outcome = log.follow(true, |job| {
        log.expect(&["2b", "3c"]);
        job.stop(PATIENCE).unwrap();
    });
    outcome.unwrap();
}

#[test]
fn a_restart_without_a_checkpoint_goes_back_to_the_first_file() {
    let log = Log::new("a\n");
    let rotate_once = |line: &String| match line == "a" && !log.folder.path("app.log.1").exists() {
        true => {
            log.rotate("b\n");
            Err("rotated")
        }
        false => Ok(()),
    };
    let job = job_graph! {
        vertex lines = tail_lines(log.folder.path("app.log")).owned().try_inspect(rotate_once).take(2).collect();
    };
    let outcome = drive(job.options(crate::support::one_restart()), |_| ());
    assert_eq!(outcome.unwrap().0.lines, ["a", "b"]);
}
