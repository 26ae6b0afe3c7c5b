//! File sinks among links, owners, permissions, other runs and limits.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{env, thread};

use jobgraph::Error;
use jobgraph::prelude::*;
use jobgraph::sink::FileSink;

use crate::support::{Folder, lines, names_in};

const NOBODY: u32 = 65534;
const IS_CHILD: &str = "JOBGRAPH_TEST_CHILD";

fn batch(path: &Path) -> Result<(), Error> {
    job_graph! { vertex line = from_iter(["new"]).write_lines(path); }.run()?;
    Ok(())
}

fn streaming(path: &Path) -> Result<(), Error> {
    job_graph! { vertex line = generate(|_, _| ["new"]).unbounded().write_lines(path); }.run()?;
    Ok(())
}

fn is_root() -> bool {
    fs::metadata(Folder::new().root()).unwrap().uid() == 0
}

/// Runs the current test again in the process that `command` starts. In that one, runs `test`.
fn in_child(mut command: Command, test: impl FnOnce()) {
    if env::var_os(IS_CHILD).is_some() {
        return test();
    }
    command.args(["--exact", thread::current().name().unwrap()]);
    let output = command.env(IS_CHILD, "").output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(text.contains("1 passed"), "{text}");
}

/// Permissions do not bind root.
fn as_plain_user(test: impl FnOnce()) {
    if !is_root() {
        return test();
    }
    // This reaches the program even in a folder that only root may enter.
    let mut command = Command::new("/proc/self/exe");
    command.uid(NOBODY).gid(NOBODY).env_remove("TMPDIR");
    in_child(command, test);
}

#[test]
fn a_replaced_file_keeps_its_owner_and_group() {
    let folder = Folder::new();
    let path = folder.write("out", "old\n");
    if is_root() {
        chown(&path, Some(NOBODY), Some(NOBODY - 1)).unwrap();
    } else {
        let groups = Command::new("id").arg("-G").output().unwrap().stdout;
        let groups = String::from_utf8(groups).unwrap();
        let group = groups.split_whitespace().last().unwrap().parse().ok();
        _ = chown(&path, None, group);
    }
    fs::set_permissions(&path, Permissions::from_mode(0o2750)).unwrap();
    let access = || fs::metadata(&path).map(|file| (file.uid(), file.gid(), file.mode()));
    let before = access().unwrap();
    batch(&path).unwrap();
    assert_eq!(access().unwrap(), before);
    assert_eq!(lines(&path).unwrap(), ["new"]);
}

#[test]
fn a_link_leads_to_a_target_that_does_not_exist_yet() {
    for write in [batch, streaming] {
        for (written, real) in [("link", "far/away"), ("link/below", "far/away/below")] {
            let folder = Folder::new();
            symlink("next", folder.path("link")).unwrap();
            symlink("far/away", folder.path("next")).unwrap();
            write(&folder.path(written)).unwrap();
            assert!(folder.path("link").is_symlink() && folder.path("next").is_symlink());
            assert_eq!(lines(folder.path(real)).unwrap(), ["new"]);
        }
    }
}

#[test]
fn a_loop_of_links_is_an_error() {
    for write in [batch, streaming] {
        let folder = Folder::new();
        symlink("link", folder.path("link")).unwrap();
        let message = folder.message(write(&folder.path("link")));
        assert!(message.starts_with("`link`: cannot write"), "{message}");
        assert!(folder.path("link").is_symlink());
    }
}

#[test]
fn a_parent_need_not_be_readable() {
    as_plain_user(|| {
        let folder = Folder::new();
        let set_mode = |mode| fs::set_permissions(folder.root(), Permissions::from_mode(mode));
        fs::create_dir(folder.path("made")).unwrap();
        // To its owner, these are what 0711 and 0733 are to others.
        set_mode(0o111).unwrap();
        streaming(&folder.path("made")).unwrap();
        set_mode(0o333).unwrap();
        streaming(&folder.path("new/parts")).unwrap();
        batch(&folder.path("file")).unwrap();
        set_mode(0o700).unwrap();
        assert_eq!(lines(folder.root()).unwrap(), ["new"; 3]);
    });
}

#[test]
fn competing_runs_succeed_or_are_told_of_each_other() {
    let folder = Folder::new();
    let compete = || {
        for _ in 0..500 {
            if let Err(error) = batch(&folder.path("out")) {
                let message = folder.message::<()>(Err(error));
                assert!(message.ends_with("is writing here"), "{message}");
            }
        }
    };
    thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(compete))));
    assert_eq!(lines(folder.path("out")).unwrap(), ["new"]);
    assert_eq!(names_in(folder.root()), ["out"]);
}

#[test]
fn many_subtasks_need_few_descriptors() {
    const LINES: usize = 100;
    let mut shell = Command::new("sh");
    shell.args(["-c", r#"ulimit -n 64 && exec "$@""#, "sh"]);
    shell.arg(env::current_exe().unwrap());
    in_child(shell, || {
        let folder = Folder::new();
        let line = |number: usize| format!("{number:01000}");
        let checkpoints = Checkpoints::new(folder.path("state")).interval(Duration::MAX);
        let runs = [
            ("file", RunOptions::new()),
            ("file.gz", RunOptions::new()),
            ("parts", RunOptions::new().checkpoints(checkpoints)),
        ];
        for (name, options) in runs {
            // One producer feeds all in turn, so that all write at once.
            let job = job_graph! {
                vertex numbers = from_iter(0..128 * LINES);
                vertex lines [parallelism = 128] = numbers.map(line).write_lines(folder.path(name));
                numbers -[custom(|number, count| number % count)]-> lines;
            };
            job.options(options).run().unwrap();
            let mut written = lines(folder.path(name)).unwrap();
            written.sort();
            assert!(written.into_iter().eq((0..128 * LINES).map(line)));
        }
    });
}

#[test]
fn a_mount_point_is_refused_before_the_job_starts() {
    let unshare = || {
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--mount"]);
        command
    };
    // Some systems give a process no mounts of its own.
    if !unshare()
        .arg("true")
        .output()
        .is_ok_and(|run| run.status.success())
    {
        return;
    }
    let (folder, mut command) = (Folder::new(), unshare());
    command.args([
        "sh",
        "-c",
        r#"mount --bind "$OUT" "$OUT" && exec "$@""#,
        "sh",
    ]);
    command
        .arg(env::current_exe().unwrap())
        .env("OUT", folder.root());
    in_child(command, || {
        let write = |path: &Path| {
            let sink = FileSink::lines(path).in_parts();
            job_graph! { vertex line = from_iter(["new"]).write(sink); }.run()
        };
        let out = std::path::PathBuf::from(env::var_os("OUT").unwrap());
        assert!(
            folder
                .message(write(&out))
                .ends_with("write to a folder inside it")
        );
        write(&out.join("inside")).unwrap();
    });
}
