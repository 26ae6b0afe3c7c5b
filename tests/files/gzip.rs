//! Compressed input and output.

use std::fs;

use jobgraph::prelude::*;

use crate::support::{Folder, Sale, collect, lines, lines_in_splits, sale};

/// What `printf 'a\nb' | gzip -n` and `printf 'c\n' | gzip -n` print.
const MEMBERS: [&[u8]; 2] = [
    b"\x1f\x8b\x08\0\0\0\0\0\0\x03\x4b\xe4\x4a\x02\0\xfb\x90\x07\xef\x03\0\0\0",
    b"\x1f\x8b\x08\0\0\0\0\0\0\x03\x4b\xe6\x02\0\x85\xc3\xdc\xef\x02\0\0\0",
];

#[test]
fn all_members_are_read_and_none_is_cut() {
    let folder = Folder::new();
    let path = folder.write("text.GZ", MEMBERS.concat());
    assert_eq!(lines_in_splits(path, 5).unwrap(), ["a", "bc"]);
}

#[test]
fn a_truncated_file_is_an_error() {
    let folder = Folder::new();
    let path = folder.write("text.gz", &MEMBERS[0][..MEMBERS[0].len() - 4]);
    assert!(
        folder
            .message(lines(path))
            .starts_with("`text.gz`: cannot read: ")
    );
}

#[test]
fn a_compressed_file_under_another_name_is_named() {
    let folder = Folder::new();
    assert_eq!(
        folder.message(lines(folder.write("text", MEMBERS[0]))),
        "`text`: this is a gzip file; its name must end in `.gz`"
    );
}

#[test]
fn compressed_output_reads_back() {
    let folder = Folder::new();
    let [csv, json, empty] = ["a.csv.gz", "b.jsonl.gz", "c.gz"].map(|name| folder.path(name));
    let sales =
        |index: usize, _| (0..9).map(move |id| sale(index as u32 * 9 + id, "tea", Some(0.1)));
    let job = job_graph! {
        job compress [parallelism = 3];
        vertex a = generate(sales).write_csv(&csv);
        vertex b = generate(sales).write_json_lines(&json);
        vertex c = from_iter([0; 0]).write_lines(&empty);
    };
    job.run().unwrap();
    let expected = Vec::from_iter((0..3).flat_map(|index| sales(index, 3)));
    assert_eq!(collect(read_csv::<Sale>(&csv)).unwrap(), expected);
    assert_eq!(collect(read_json_lines::<Sale>(&json)).unwrap(), expected);
    assert_eq!(lines(&empty).unwrap(), [""; 0]);
    for path in [csv, json, empty] {
        assert!(fs::read(path).unwrap().starts_with(b"\x1f\x8b"));
    }
}

#[test]
fn an_error_names_the_line_of_the_text() {
    let folder = Folder::new();
    let path = folder.path("numbers.gz");
    job_graph! { vertex numbers = from_iter(1..70_000).write_lines(&path); }
        .run()
        .unwrap();
    let message = folder.message(collect(read_json_lines::<u16>(&path)));
    assert!(
        message.starts_with("`numbers.gz`, line 65536, "),
        "{message}"
    );
}

#[test]
fn zeros_may_follow_the_last_member_and_nothing_else() {
    let folder = Folder::new();
    let read = |rest: &[u8]| lines(folder.write("text.gz", [MEMBERS[0], rest].concat()));
    assert_eq!(read(&[0]).unwrap(), ["a", "b"]);
    assert_eq!(read(&[0; 70_000]).unwrap(), ["a", "b"]);
    assert!(
        folder
            .message(read(b"\0\0more"))
            .ends_with("other bytes follow the compressed data")
    );
}

#[test]
fn the_header_and_all_subtasks_make_one_member() {
    let folder = Folder::new();
    let sales = |index: usize, _| {
        let mut random = fastrand::Rng::with_seed(index as u64);
        (0..9_000).map(move |id| sale(id, "tea", Some(random.f64())))
    };
    let (plain, compressed) = (folder.path("a.csv"), folder.path("a.csv.gz"));
    let job = job_graph! {
        job compress [parallelism = 3];
        vertex a = generate(sales).write_csv(&plain);
        vertex b = generate(sales).write_csv(&compressed);
    };
    job.run().unwrap();
    assert!(lines(&compressed).unwrap() == lines(&plain).unwrap());
    // A member ends with the length of its text.
    let length = fs::metadata(plain).unwrap().len() as u32;
    assert!(
        fs::read(compressed)
            .unwrap()
            .ends_with(&length.to_le_bytes())
    );
}
