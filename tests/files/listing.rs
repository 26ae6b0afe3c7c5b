//! What a listing passes over.

use std::time::Duration;

use jobgraph::prelude::*;
use jobgraph::source::Paths;

use crate::support::{Folder, lines};

/// The lines, and the report's notes without the folder's path.
fn lines_and_notes(folder: &Folder, paths: impl Paths) -> (Vec<String>, String) {
    let job = job_graph! { vertex lines = read_lines(paths).collect(); };
    let (output, report) = job.run_with_report().unwrap();
    let notes = report.notes().join("\n");
    (
        output.lines,
        notes.replace(folder.path("").to_str().unwrap(), ""),
    )
}

#[cfg(unix)]
#[test]
fn each_file_is_read_once_whatever_leads_to_it() {
    use std::os::unix::fs::symlink;

    let folder = Folder::new();
    let file = folder.write("d/a/one.txt", "one");
    for link in ["d/a/up", "d/a/up2", "d/a/up3"] {
        symlink("..", folder.path(link)).unwrap();
    }
    symlink(&file, folder.path("d/link.txt")).unwrap();
    for pattern in [
        "d",
        "d/**/*.txt",
        "d/**",
        "d/**/**/one.txt",
        "d/*/*/*/*.txt",
        "d/**/../a/o*",
    ] {
        assert_eq!(lines(folder.path(pattern)).unwrap(), ["one"], "{pattern}");
    }
    let (read, notes) = lines_and_notes(&folder, [file.clone(), folder.path("d/*.txt")]);
    assert_eq!(read, ["one"]);
    assert_eq!(
        notes,
        "passed over files that were listed already: `d/link.txt`"
    );
}

#[test]
fn markers_are_passed_over_and_a_users_own_files_are_not() {
    let folder = Folder::new();
    let own = ["_SUCCESS.csv", "_started_jobs", "_tmp.csv", "part-0"];
    let markers = [
        "_SUCCESS",
        "_committed_81",
        "_temporary/0/part-0",
        "_logs/history/job_1",
        "part-1._COPYING_",
    ];
    for name in own.into_iter().chain(markers) {
        folder.write(&format!("d/{name}"), name);
    }
    for pattern in ["d", "d/*", "d/**/*"] {
        let (read, notes) = lines_and_notes(&folder, folder.path(pattern));
        assert_eq!(read, own);
        assert_eq!(
            notes,
            "passed over the markers and leftovers of other tools: \
             `d/_SUCCESS`, `d/_committed_81`, `d/_logs`, `d/_temporary`, `d/part-1._COPYING_`"
        );
    }
    assert_eq!(lines(folder.path("d/**/part-0")).unwrap(), ["part-0"]);
    assert_eq!(lines(folder.path("d/_temporary/*")).unwrap(), [markers[2]]);
    folder.write("empty/_SUCCESS", "{}");
    assert_eq!(lines(folder.path("empty")).unwrap(), [""; 0]);
}

#[test]
fn a_job_does_not_read_its_own_output() {
    for pattern in ["data", "data/*.txt", "*/*.txt"] {
        let folder = Folder::new();
        folder.write("data/a.txt", "row");
        let output = folder.path("data/../data/all.txt");
        for notes in [0, 1] {
            let job =
                job_graph! { vertex all = read_lines(folder.path(pattern)).write_lines(&output); };
            assert_eq!(job.run_with_report().unwrap().1.notes().len(), notes);
            assert_eq!(lines(&output).unwrap(), ["row"]);
        }
    }
}

#[test]
fn a_job_does_not_read_its_own_checkpoint_folder() {
    let folder = Folder::new();
    folder.write("a.txt", "row");
    folder.write("state/readme", "no input");
    let checkpoints = Checkpoints::new(folder.path("state")).interval(Duration::from_secs(60));
    let job = job_graph! { vertex lines = read_lines(folder.root()).collect(); };
    let output = job
        .options(RunOptions::new().checkpoints(checkpoints))
        .run();
    assert_eq!(output.unwrap().lines, ["row"]);
}

#[test]
fn sets_and_double_stars_mean_what_they_do_in_a_shell() {
    let folder = Folder::new();
    for name in ["a.txt", "b.txt", "^.txt", "d/c.txt"] {
        folder.write(name, name);
    }
    let matches = |pattern| lines(folder.path(pattern)).unwrap();
    assert_eq!(matches("[^a].txt"), ["^.txt", "b.txt"]);
    assert_eq!(matches("[a^].txt"), ["^.txt", "a.txt"]);
    assert_eq!(matches("**"), ["^.txt", "a.txt", "b.txt", "d/c.txt"]);
    assert_eq!(matches("*/"), ["d/c.txt"]);
    let message = folder.message(lines(folder.path("[[:alpha:]].txt")));
    assert!(message.contains("write a range"), "{message}");
}

#[cfg(target_os = "linux")]
#[test]
fn a_wildcard_matches_a_name_that_is_not_utf8() {
    use std::os::unix::ffi::OsStrExt;

    let folder = Folder::new();
    let name = std::ffi::OsStr::from_bytes(b"caf\xE9.txt");
    std::fs::write(folder.root().join(name), "found").unwrap();
    assert_eq!(lines(folder.path("*.txt")).unwrap(), ["found"]);
}

#[test]
fn other_formats_are_named() {
    let folder = Folder::new();
    let tar = [&[0; 257][..], b"ustar\0"].concat();
    for (name, bytes, format) in [
        ("a.bz2", &b"BZh91AY&SY\xC1"[..], "a bzip2 file"),
        ("a.xz", b"\xFD7zXZ\0\0", "an xz file"),
        ("a.zip", b"PK\x03\x04\x14\0", "a zip archive"),
        ("zstd.gz", b"\x28\xB5\x2F\xFD", "a zstd file"),
        ("a.tar", &tar, "a tar archive"),
    ] {
        let message = folder.message(lines(folder.write(name, bytes)));
        assert!(
            message.starts_with(&format!("`{name}`: this is {format}")),
            "{message}"
        );
    }
}
