//! Input that has no length and can be read only once.

use std::io::{PipeReader, Write};
use std::os::fd::AsRawFd;

use jobgraph::prelude::*;

use crate::support::{Folder, Sale, collect, lines, one_restart, sale};

/// A pipe that holds `text`, and its path.
fn pipe(text: &[u8]) -> (PipeReader, String) {
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(text).unwrap();
    let path = format!("/dev/fd/{}", reader.as_raw_fd());
    (reader, path)
}

#[test]
fn a_pipe_is_read_to_its_end() {
    let (_open, path) = pipe(b"\xEF\xBB\xBFid,item\n1,tea");
    assert_eq!(
        collect(read_csv::<Sale>(path)).unwrap(),
        [sale(1, "tea", None)]
    );
}

#[test]
fn an_error_in_a_pipe_has_a_place() {
    let (_open, path) = pipe(b"a\nb\xFF");
    let message = Folder::new().message(lines(path));
    assert!(
        message.ends_with("line 2, column 2: the text is not UTF-8"),
        "{message}"
    );
}

#[test]
fn a_restart_does_not_take_a_drained_pipe_for_an_empty_one() {
    let (_open, path) = pipe(b"a\n");
    let job = job_graph! { vertex lines = read_lines(path).try_for_each(|_| Err("flaky")); };
    let message = Folder::new().message(job.options(one_restart()).run());
    assert!(message.contains("a pipe cannot be read again"), "{message}");
}
