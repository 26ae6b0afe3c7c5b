//! `read_json_lines`.

use std::collections::BTreeMap;

use jobgraph::prelude::*;
use jobgraph::source::BadRecord;

use crate::support::{Folder, Sale, collect, collect_in_splits, sale};

#[test]
fn marks_breaks_and_blank_lines_make_no_difference() {
    let folder = Folder::new();
    let text = "\u{feff}{\"id\":1,\"item\":\"a\\nb\"}\r\n\r\n  \n {\"item\":\"pot\",\"id\":2}";
    let path = folder.write("sales.jsonl", text);
    for split_bytes in [1, 9, 1 << 20] {
        let mut sales = collect_in_splits(read_json_lines::<Sale>(&path), split_bytes).unwrap();
        sales.sort_by_key(|sale| sale.id);
        assert_eq!(sales, [sale(1, "a\nb", None), sale(2, "pot", None)]);
    }
}

#[test]
fn an_error_names_the_line_the_column_and_the_field() {
    let folder = Folder::new();
    let path = folder.write("f", "{}\n\n{\"é\":[1,true]}\n");
    assert_eq!(
        folder.message(collect(read_json_lines::<BTreeMap<String, Vec<u8>>>(path))),
        "`f`, line 3, column 12: field `é[1]`: invalid type: boolean `true`, expected u8"
    );
}

#[test]
fn a_json_document_is_told_from_json_lines() {
    let folder = Folder::new();
    for text in ["[\n  {\"id\": 1}\n]", "{\n  \"id\": 1\n}", "[{\"id\": 1}]"] {
        let message = folder.message(collect(read_json_lines::<Sale>(folder.write("f", text))));
        assert!(
            message.ends_with("each record is one whole line"),
            "{message}"
        );
    }
}

#[test]
fn lines_that_end_in_a_carriage_return_alone_are_named() {
    let folder = Folder::new();
    let message = folder.message(collect(read_json_lines::<u8>(folder.write("f", "1\r2\r"))));
    assert!(message.ends_with(r"not in `\r` alone"), "{message}");
}

#[test]
fn bad_records_can_be_routed_to_a_file_and_read_back() {
    let folder = Folder::new();
    let (input, rejects) = (
        folder.write("in", b"1\n\"two\"\n3 4\n\xFF\n5"),
        folder.path("bad.csv"),
    );
    let job = job_graph! {
        vertex lines = read_json_lines::<u8>(&input).keep_bad_records();
        vertex good = lines.collect();
        vertex bad = lines.write_csv(&rejects);
        lines -[select(|line| line.as_ref().ok().copied())]-> good;
        lines -[blocking, select(|line| line.as_ref().err().cloned())]-> bad;
    };
    assert_eq!(job.run().unwrap().good, [1, 5]);
    let bad = collect(read_csv::<BadRecord>(&rejects)).unwrap();
    assert_eq!(
        Vec::from_iter(bad.iter().map(|bad| (bad.line(), bad.text(), bad.reason()))),
        [
            (2, "\"two\"", "invalid type: string \"two\", expected u8"),
            (3, "3 4", "invalid JSON at `4`: trailing characters"),
            (4, "\u{fffd}", "the text is not UTF-8"),
        ]
    );
}

#[test]
fn a_key_that_a_map_has_twice_is_refused() {
    let folder = Folder::new();
    let path = folder.write("f", r#"{"a":1,"a":2}"#);
    let message = folder.message(collect(read_json_lines::<BTreeMap<String, u8>>(path)));
    assert!(message.ends_with("duplicate key `a`"), "{message}");
}

#[test]
fn a_key_that_a_map_in_a_struct_has_twice_is_refused() {
    #[derive(serde::Serialize, serde::Deserialize)]
    struct Event {
        a: Vec<BTreeMap<String, String>>,
    }
    let folder = Folder::new();
    for (maps, is_good) in [
        (r#"{"a":"a","b":"\"a\":{"},{"a":"\\"}"#, true),
        (r#"{"\u0061":"","b":""}"#, true),
        (r#"{},{"a":"}\"","b":"","a" :""}"#, false),
        (r#"{"a":"","\u0061":""}"#, false),
    ] {
        let path = folder.write("f", format!(r#"{{"a":[{maps}]}}"#));
        let outcome = collect(read_json_lines::<Event>(path));
        match is_good {
            true => assert_eq!(outcome.unwrap().len(), 1),
            false => assert!(folder.message(outcome).ends_with("duplicate key `a`")),
        }
    }
}
