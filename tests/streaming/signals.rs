//! SIGTERM and Ctrl-C, in a process of their own.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{self, Command, ExitStatus};
use std::time::Duration;
use std::{env, fs, thread};

use jobgraph::prelude::*;

use crate::support::PATIENCE;

const FOLDER: &str = "JOBGRAPH_TEST_SIGNALS";

/// Runs the test `name` again in a new process, where this call runs `work` and never returns.
fn in_process(name: &str, folder: &Path, work: impl FnOnce()) -> ExitStatus {
    if let Some(folder) = env::var_os(FOLDER) {
        env::set_current_dir(folder).unwrap();
        thread::spawn(|| {
            thread::sleep(PATIENCE);
            process::exit(1);
        });
        work();
        process::exit(0);
    }
    let mut test = Command::new(env::current_exe().unwrap());
    let test = test
        .args(["--exact", &format!("signals::{name}")])
        .env(FOLDER, folder);
    test.output().unwrap().status
}

fn raise(signal: &str) {
    let sent = Command::new("sh")
        .args(["-c", &format!("kill -{signal} {}", process::id())])
        .status();
    assert!(sent.unwrap().success());
}

#[test]
fn a_signal_commits_the_output_and_the_next_run_goes_on() {
    let folder = tempfile::tempdir().unwrap();
    for log in ["TERM\n", "TERM\nINT\n"] {
        fs::write(folder.path().join("log"), log).unwrap();
        let status = in_process(
            "a_signal_commits_the_output_and_the_next_run_goes_on",
            folder.path(),
            || {
                let job = job_graph! { vertex copy = tail_lines("log").inspect(raise).write_lines("out"); };
                let never = Checkpoints::new("state").interval(Duration::from_hours(1));
                job.options(RunOptions::new().checkpoints(never))
                    .stop_on_signals(PATIENCE)
                    .run()
                    .unwrap();
            },
        );
        assert!(status.success(), "{status}");
    }
    let job = job_graph! { vertex lines = read_lines(folder.path().join("out")).collect(); };
    assert_eq!(job.run().unwrap().lines, ["TERM", "INT"]);
}

#[test]
fn a_batch_job_is_cancelled_and_a_later_signal_ends_the_process() {
    let folder = tempfile::tempdir().unwrap();
    let status = in_process(
        "a_batch_job_is_cancelled_and_a_later_signal_ends_the_process",
        folder.path(),
        || {
            let job = job_graph! { vertex all = from_iter(0_u64..).filter(|n| *n == 0).for_each(|_| raise("INT")); };
            let outcome = job.stop_on_signals(PATIENCE).run();
            assert!(matches!(outcome, Err(jobgraph::Error::Cancelled)));
            raise("TERM");
            thread::sleep(PATIENCE);
        },
    );
    assert_eq!(status.signal(), Some(15));
}
