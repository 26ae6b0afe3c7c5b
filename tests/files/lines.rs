//! `read_lines`: text, splits and errors.

use jobgraph::prelude::*;

use crate::support::{Folder, lines, lines_in_splits};

#[test]
fn any_cut_of_any_text_gives_each_line_once() {
    let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(1));
    for _ in 0..300 {
        let pieces = ["a", "word ", "é", "語", "\n", "\n", "\r\n", "\r."];
        let text: String = (0..random.usize(0..30))
            .map(|_| random.choice(pieces).unwrap())
            .collect();
        let mark = if random.bool() { "\u{feff}" } else { "" };
        let path = folder.write("text", format!("{mark}{text}"));
        let split_bytes = random.usize(1..12);
        assert_eq!(
            lines_in_splits(&path, split_bytes).unwrap(),
            Vec::from_iter(text.lines()),
            "{mark:?} {text:?} in splits of {split_bytes}"
        );
    }
}

#[test]
fn lines_longer_than_a_chunk_or_a_split_stay_whole() {
    let folder = Folder::new();
    let expected = [0, 65_535, 65_536, 1, 300_000, 2].map(|length| "x".repeat(length));
    let path = folder.write("long", expected.join("\n"));
    for split_bytes in [10_000, 65_536, 100_000, 1 << 20] {
        assert!(lines_in_splits(&path, split_bytes).unwrap() == expected);
    }
}

#[test]
fn subtasks_share_a_file() {
    let folder = Folder::new();
    let text: String = (0..100_000).map(|number| format!("{number}\n")).collect();
    let path = folder.write("numbers", text);
    let job = job_graph! {
        vertex numbers [parallelism = 3] = read_lines(&path).try_map(str::parse::<u32>).collect();
    };
    let mut numbers = job.run().unwrap().numbers;
    numbers.sort();
    assert!(numbers.into_iter().eq(0..100_000));
}

#[test]
fn an_empty_file_has_no_lines() {
    let folder = Folder::new();
    assert_eq!(lines(folder.write("empty", "")).unwrap(), [""; 0]);
    assert_eq!(lines(folder.write("mark", "\u{feff}")).unwrap(), [""; 0]);
}

#[test]
fn invalid_bytes_are_placed_whatever_the_split() {
    let folder = Folder::new();
    let text = [
        "fine\n".repeat(20_000).as_bytes(),
        "é ".as_bytes(),
        b"\xE9\n",
    ]
    .concat();
    let path = folder.write("latin1.txt", text);
    for split_bytes in [1_000, 1 << 20] {
        assert_eq!(
            folder.message(lines_in_splits(&path, split_bytes)),
            "`latin1.txt`, line 20001, column 3: the text is not UTF-8"
        );
    }
}

#[test]
fn lossy_replaces_invalid_bytes() {
    let folder = Folder::new();
    let path = folder.write("latin1.txt", b"caf\xE9\ntea\n");
    let job = job_graph! { vertex lines = read_lines(&path).lossy().collect(); };
    assert_eq!(job.run().unwrap().lines, ["caf\u{fffd}", "tea"]);
}

#[test]
fn utf16_is_named() {
    let folder = Folder::new();
    let units = "\u{feff}text\n".encode_utf16();
    let path = folder.write("wide.txt", Vec::from_iter(units.flat_map(u16::to_le_bytes)));
    assert_eq!(
        folder.message(lines(path)),
        "`wide.txt`: the text is UTF-16; save it as UTF-8"
    );
}

#[test]
fn a_line_over_the_limit_is_refused() {
    let folder = Folder::new();
    let path = folder.write("huge", "short\n");
    let file = std::fs::File::options().write(true).open(&path).unwrap();
    file.set_len(65 << 20).unwrap();
    assert_eq!(
        folder.message(lines(path)),
        "`huge`, line 2: the line is longer than the limit of 64 MiB"
    );
}

#[test]
fn a_file_that_shrinks_during_the_job_is_an_error() {
    let folder = Folder::new();
    let paths = ["first", "second"].map(|name| folder.write(name, "a\nb\n"));
    let job = job_graph! {
        vertex lines = read_lines(&paths).for_each(|_| drop(folder.write("second", "a\n")));
    };
    assert_eq!(
        folder.message(job.run()),
        "`second`: the file was truncated, replaced or removed while the job was reading it"
    );
}
