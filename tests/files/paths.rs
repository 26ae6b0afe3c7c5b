//! Which files a source reads.

use std::path::PathBuf;

use jobgraph::prelude::*;

use crate::support::{Folder, lines};

/// Each file holds its own name.
fn tree() -> Folder {
    let folder = Folder::new();
    for name in [
        "b.log",
        "a.log",
        "old/c.log",
        "old/d.txt",
        ".e.log",
        ".git/f.log",
        "[a].log",
    ] {
        folder.write(name, name);
    }
    folder
}

#[test]
fn a_folder_gives_its_visible_files_in_order() {
    let expected = ["[a].log", "a.log", "b.log", "old/c.log", "old/d.txt"];
    let folder = tree();
    assert_eq!(lines(folder.root()).unwrap(), expected);
    let mut by_pattern = lines(folder.path("**/*")).unwrap();
    by_pattern.sort();
    assert_eq!(by_pattern, expected);
}

#[test]
fn patterns_match_as_in_a_shell() {
    let folder = tree();
    let matches = |pattern| lines(folder.path(pattern)).unwrap();
    assert_eq!(matches("?.log"), ["a.log", "b.log"]);
    assert_eq!(matches("**/[c-f].log"), ["old/c.log"]);
    assert_eq!(matches(".*.log"), [".e.log"]);
    assert_eq!(matches("o*"), ["old/c.log", "old/d.txt"]);
}

#[test]
fn an_existing_path_is_no_pattern() {
    let folder = tree();
    assert_eq!(lines(folder.path("[a].log")).unwrap(), ["[a].log"]);
}

#[test]
fn several_paths_keep_their_order_and_may_be_temporaries() {
    let folder = tree();
    let name = |name| folder.path(name).into_os_string().into_string().unwrap();
    let job = job_graph! {
        vertex listed = read_lines(vec![name("b.log"), name("a*")].as_slice()).collect();
        vertex single = read_lines(name("a.log").as_str()).collect();
    };
    let output = job.run().unwrap();
    assert_eq!(output.listed, ["b.log", "a.log"]);
    assert_eq!(output.single, ["a.log"]);
}

#[test]
fn a_path_that_gives_no_file_is_an_error() {
    let folder = tree();
    std::fs::create_dir(folder.path("empty")).unwrap();
    let message = |name| folder.message(lines([folder.path("a.log"), folder.path(name)]));
    assert!(message("missing").starts_with("`missing`: cannot read: "));
    assert_eq!(message("*.csv"), "`*.csv`: no file found");
    assert_eq!(message("empty"), "`empty`: no file found");
    assert!(message("a[").starts_with("`a[`: invalid pattern: "));
    assert_eq!(
        folder.message(lines(Vec::<PathBuf>::new())),
        "no path was given: no file found"
    );
}

#[test]
fn small_files_share_a_subtask_and_large_ones_do_not() {
    let folder = Folder::new();
    let subtasks = |path: PathBuf| {
        let job = job_graph! {
            job count [bytes_per_task = 64 KiB];
            vertex read [parallelism = auto] = read_lines(path).for_each(|_| ());
        };
        let (_, report) = job.run_with_report().unwrap();
        report.vertex("read").unwrap().parallelism()
    };
    for name in 0..10 {
        folder.write(&format!("small/{name}"), "line\n");
    }
    assert_eq!(subtasks(folder.path("small")), Some(1));
    assert_eq!(
        subtasks(folder.write("large", "line\n".repeat(60_000))),
        Some(5)
    );
}

#[cfg(target_os = "linux")]
#[test]
fn odd_names_link_loops_and_unsized_files_are_read() {
    use std::os::unix::ffi::OsStrExt;

    let folder = Folder::new();
    std::fs::write(
        folder.root().join(std::ffi::OsStr::from_bytes(b"caf\xE9")),
        "once",
    )
    .unwrap();
    std::os::unix::fs::symlink(folder.root(), folder.path("loop")).unwrap();
    assert_eq!(lines(folder.root()).unwrap(), ["once"]);
    assert!(lines("/proc/self/status").unwrap()[0].starts_with("Name:"));
}
