//! Input and output compressed with zstd.

use std::fs;

use jobgraph::prelude::*;

use crate::support::{Folder, Sale, collect, lines, lines_in_splits, sale};

/// A frame whose one block holds the text as it is.
fn frame(text: &str) -> Vec<u8> {
    let length = text.len() as u8;
    [
        &[0x28, 0xB5, 0x2F, 0xFD, 0x20, length, length << 3 | 1, 0, 0],
        text.as_bytes(),
    ]
    .concat()
}

#[test]
fn all_frames_are_read_and_none_is_cut() {
    let folder = Folder::new();
    let path = folder.write("text.ZST", [frame("a\nb"), frame("c\n")].concat());
    assert_eq!(lines_in_splits(path, 5).unwrap(), ["a", "bc"]);
}

#[test]
fn a_truncated_file_is_an_error() {
    let folder = Folder::new();
    for length in [0, 3, 12] {
        let message = folder.message(lines(folder.write("text.zst", &frame("a\nb\n")[..length])));
        assert!(
            message.starts_with("`text.zst`: cannot read: "),
            "{message}"
        );
    }
}

#[test]
fn a_file_under_another_name_is_named() {
    let folder = Folder::new();
    let message = folder.message(lines(folder.write("text", frame("a\n"))));
    assert!(message.ends_with("name it `*.zst`"), "{message}");
    let message = folder.message(lines(folder.write("text.zst", b"\x1f\x8b\x08")));
    assert!(message.ends_with("must end in `.gz`"), "{message}");
}

#[test]
fn output_of_many_blocks_and_subtasks_reads_back() {
    let (folder, item) = (Folder::new(), "tea".repeat(300));
    let sales = |index: usize, _| {
        Vec::from_iter((0..3_000).map(|id| sale(index as u32 * 3_000 + id, &item, None)))
    };
    for name in ["sales.csv.zst", "sales.csv.gz"] {
        let path = folder.path(name);
        job_graph! { vertex sales [parallelism = 2] = generate(sales).write_csv(&path); }
            .run()
            .unwrap();
        assert!(collect(read_csv::<Sale>(&path)).unwrap() == [sales(0, 2), sales(1, 2)].concat());
        assert!(fs::metadata(path).unwrap().len() < 100_000);
    }
}

#[test]
fn output_without_records_is_a_frame() {
    let folder = Folder::new();
    let path = folder.path("empty.zst");
    job_graph! { vertex none = from_iter([0; 0]).write_lines(&path); }
        .run()
        .unwrap();
    assert_eq!(lines(&path).unwrap(), [""; 0]);
}
