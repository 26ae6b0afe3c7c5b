//! Files as people save them, and files past the limits.

use crate::{check, names};
use jobgraph_grammar::{MAX_SOURCE_BYTES, Options, Source, parse};
use jobgraph_runtime::graph::limits;
use std::fmt::Write;

const CLEAN: &str =
    "// 数据\n/// Größe\nvertex größe [parallelism = 2];\nvertex 終;\ngröße -> 終;\n";

fn read(
    bytes: impl Into<Vec<u8>>,
) -> Result<jobgraph_grammar::Parsed, jobgraph_grammar::ParseError> {
    Source::from_bytes("a.jg", bytes)?.parse(&Options::new())
}

fn variants(text: &str) -> [String; 5] {
    [
        format!("\u{feff}{text}"),
        text.replace('\n', "\r\n"),
        text.replace('\n', "\r"),
        text.replace(" [", "\t[").replace(" ->", "\t->"),
        text.trim_end().to_owned(),
    ]
}

#[test]
fn every_way_of_saving_reads_like_a_clean_file() {
    for variant in variants(CLEAN) {
        assert_eq!(
            read(&*variant).unwrap().graph,
            parse(CLEAN).unwrap(),
            "{variant:?}"
        );
    }
}

#[test]
fn positions_count_lines_and_characters() {
    for (text, place) in [
        (CLEAN.replace("-> 終", "-> 始"), (5, 10)),
        ("vertex 1;\n".to_owned(), (1, 8)),
    ] {
        for variant in variants(&text) {
            let position = read(&*variant).unwrap_err().diagnostics()[0]
                .position()
                .unwrap();
            assert_eq!((position.line, position.column), place, "{variant:?}");
        }
    }
}

#[test]
fn other_encodings_are_named() {
    let utf_16 = |text: &str| {
        text.encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>()
    };
    let latin_1 = b"\xef\xbb\xbfvertex gr\xf6\xdfe;".to_vec();
    for bytes in [utf_16("\u{feff}vertex A;"), utf_16("vertex A;"), latin_1] {
        let error = read(bytes).unwrap_err();
        assert_eq!(names(error.diagnostics()), ["invalid_encoding"]);
        assert!(error.to_string().contains("UTF-16"), "{error}");
    }
}

#[test]
fn an_empty_file_has_no_vertex() {
    for text in ["", " \n", "// nothing", ";"] {
        assert_eq!(names(&check("a.jg", text)), ["no_vertex"]);
    }
}

#[test]
fn deep_nesting_is_refused() {
    for (opener, name) in [
        ("(", "limit_exceeded"),
        ("[", "limit_exceeded"),
        ("{", "limit_exceeded"),
        ("/*", "unclosed_delimiter"),
    ] {
        for before in ["", "vertex A = ", "vertex A [parallelism = ", "A -[hash("] {
            let diagnostics = check("a.jg", &format!("{before}{}", opener.repeat(100_000)));
            assert_eq!(names(&diagnostics), [name], "{before}{opener}");
            assert!(diagnostics[0].to_string().len() < 1000);
        }
    }
}

#[test]
fn garbage_gives_a_bounded_number_of_errors() {
    let diagnostics = check("a.jg", &"? ;\n".repeat(100_000));
    assert_eq!(diagnostics.len(), 101);
    assert_eq!(diagnostics[100].name(), "too_many_diagnostics");
}

#[test]
fn limits_are_named() {
    let error = read(vec![b' '; MAX_SOURCE_BYTES + 1]).unwrap_err();
    assert_eq!(
        error.diagnostics()[0].message(),
        "the source is longer than the limit of 64 MiB"
    );

    let mut text = String::new();
    for index in 0..=limits::VERTICES {
        writeln!(text, "vertex v{index};").unwrap();
    }
    let diagnostics = check("a.jg", &text);
    assert_eq!(names(&diagnostics), ["limit_exceeded"]);
    assert_eq!(
        diagnostics[0].position().unwrap().line,
        limits::VERTICES + 1
    );
}

#[test]
fn an_endless_statement_is_refused_but_a_long_comment_is_not() {
    let diagnostics = check("a.jg", &"A->".repeat(10_000_000));
    assert_eq!(names(&diagnostics), ["limit_exceeded"]);
    assert!(diagnostics[0].message().starts_with("this statement"));

    let comment = "日本".repeat(800_000);
    assert!(read(format!("vertex A; // {comment}\nvertex B; A -> B;")).is_ok());
}

#[test]
fn empty_statements_cost_next_to_nothing() {
    // One run of pest for each would take most of an hour in a debug build.
    let text = format!(
        "{} /// A label.\nvertex A;; ",
        ";".repeat(MAX_SOURCE_BYTES - 100)
    );
    let graph = parse(&text).unwrap();
    assert_eq!(graph.vertex_named("A").unwrap().label(), Some("A label."));
}

#[test]
fn what_repeats_without_end_is_not_read_to_the_end() {
    let diagnostics = check("a.jg", &"job a;".repeat(100_000));
    assert!(
        diagnostics[0]
            .message()
            .ends_with("limit of 100 `job` statements")
    );

    let garbage = format!("{};", "?".repeat(70_000));
    assert_eq!(
        names(&check("a.jg", &garbage.repeat(3))),
        ["unexpected_token"]
    );

    let strings = format!("job_graph! {{ vertex A; }} {}", "\"\"".repeat(2_000_000));
    assert_eq!(names(&check("a.rs", &strings)), ["limit_exceeded"]);

    let diagnostics = check("a.rs", &"job_graph! {}".repeat(2000));
    assert_eq!(diagnostics.len(), 1002);
    assert_eq!(diagnostics[1001].name(), "too_many_diagnostics");
}

#[test]
fn a_long_block_comment_is_no_garbage() {
    let comment = "?".repeat(5 << 20);
    assert!(read(format!("vertex A /* {comment} */; vertex B; A -> B;")).is_ok());
}
