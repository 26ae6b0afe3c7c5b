//! Which bodies surely lack an edge, and which may mean a local variable.

use crate::{check, fixed, names};

/// `a` feeds `c`, and then `b` is left unread, is read elsewhere, or is a sink.
const UNREAD: &str = "vertex b = from_iter(y).map(f);";
const READ: &str = "vertex b = from_iter(y); vertex d = b.collect(); b -> d;";
const SINK: &str = "vertex b = from_iter(y).collect();";

fn program(b: &str, body: &str) -> String {
    format!("job_graph! {{ vertex a = from_iter(x); {b} vertex c = {body}; a -[hash]-> c; }}")
}

#[track_caller]
fn lacks(text: &str, edge: &str) {
    let errors = check("a.rs", text);
    assert_eq!(names(&errors), ["missing_edge"], "{text}");
    assert_eq!(errors[0].help(), format!("add the edge `{edge};`"));
    assert_eq!(names(&check("a.rs", &fixed(text, &errors[0]))), [""; 0]);
}

#[test]
fn a_side_of_a_join_lacks_its_edge_whatever_else_reads_it() {
    for b in [UNREAD, READ, SINK] {
        for body in [
            "a.join(b).collect()",
            "b.join(a).collect()",
            "a.filter(|x| x.0 > 1).left_join(r#b.reduce(|x, y| x + y),).print()",
            "a.window(EventTime, w).join::<_, (u8, u8)>(b).collect()",
            "a.interval_join(b, ..later(d)).collect()",
        ] {
            lacks(&program(b, body), "b -[hash]-> c");
        }
        for method in ["lookup", "inner_lookup", "lookup_with"] {
            let body = format!("a.{method}(b, |x| x.0).collect()");
            lacks(&program(b, &body), "b -[broadcast]-> c");
        }
    }
}

#[test]
fn a_stream_that_nothing_reads_is_meant_wherever_it_is_named() {
    for body in [
        "a.union(b).collect()",
        "merge(a, b)",
        "{ let x = b; a.union(x).collect() }",
    ] {
        lacks(&program(UNREAD, body), "b -> c");
        assert_eq!(names(&check("a.rs", &program(READ, body))), [""; 0]);
        assert_eq!(names(&check("a.rs", &program(SINK, body))), [""; 0]);
    }
}

#[test]
fn a_body_that_is_still_being_written_lacks_its_edge() {
    for body in ["b.", "b.fil", "b.map(f)", "b.map(f).col"] {
        lacks(
            &format!("job_graph! {{ {READ} vertex c = {body}; }}"),
            "b -> c",
        );
    }
    lacks(
        &format!("job_graph! {{ {READ} vertex c = b.reduce(f); }}"),
        "b -[hash]-> c",
    );
}

#[test]
fn other_uses_of_the_name_are_no_streams() {
    for body in [
        "a.map(|b| b + 1).collect()",
        "a.take(x.b).take(m::b).take(b(1)).take(b!()).collect()",
        "a.take(S { b: 1 }.len(\"b\", 'b')) /* b */ .collect()",
    ] {
        assert_eq!(
            names(&check("a.rs", &program(UNREAD, body))),
            [""; 0],
            "{body}"
        );
    }
    for body in [
        "a.write_lines(folder.join(b))",
        "a.join(b.prepare()).collect()",
        "a.custom().join(b).collect()",
        "folder.join(b).with(a)",
    ] {
        assert_eq!(
            names(&check("a.rs", &program(READ, body))),
            [""; 0],
            "{body}"
        );
    }
}

#[test]
fn a_method_of_the_user_may_make_a_sink_whatever_its_name() {
    let sink = "vertex b = writer.apply(from_iter(y));";
    for text in [
        program(sink, "a.write_lines(b)"),
        program(READ, "b.apply(a)"),
        program(READ, "b.process(x).join(a).collect()"),
    ] {
        assert_eq!(names(&check("a.rs", &text)), [""; 0], "{text}");
    }
}

#[test]
fn an_edge_to_the_wrong_vertex_is_one_mistake() {
    let wrong = format!("{UNREAD} vertex d = from_iter(z).collect(); b -> d;");
    let errors = check("a.rs", &program(&wrong, "a.join(b).collect()"));
    assert_eq!(names(&errors), ["unused_stream"]);
}

#[test]
fn a_vertex_declared_twice_lacks_no_edge() {
    let twice = program("vertex c = from_iter(y).collect();", "a.collect()");
    assert!(!names(&check("a.rs", &twice)).contains(&"missing_edge"));
    assert!(names(&check("a.rs", &twice)).contains(&"duplicate_vertex"));
}

#[test]
fn a_body_before_a_list_may_lack_its_semicolon() {
    for end in [" a, b -> c;", ", a, b -> c;"] {
        let text =
            format!("job_graph! {{ vertex a = f(); vertex b = g(); vertex c = h(a, b){end} }}");
        assert_eq!(names(&check("a.rs", &text)), ["missing_semicolon"]);
    }
    let text = "job_graph! { vertex a = f(); vertex b = a, a -> b; }";
    assert_eq!(names(&check("a.rs", text)), ["missing_semicolon"]);
}

#[test]
fn any_tokens_may_be_a_body() {
    const PIECES: [&str; 24] = [
        "a",
        "b",
        ".",
        ".",
        "(",
        ")",
        "[",
        "]",
        "{",
        "}",
        "|",
        ",",
        "::",
        "<",
        ">",
        ".join(b)",
        ".map(",
        "from_iter(",
        "[\"x\"]",
        "|x|",
        "x.trim()",
        "vec!",
        "r#",
        "'",
    ];
    let mut reported = 0;
    for seed in 0..3000 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let body: String = (0..rng.usize(1..9))
            .map(|_| PIECES[rng.usize(..PIECES.len())])
            .collect();
        let text = program(UNREAD, &format!("a{body}"));
        for error in check("a.rs", &text) {
            assert!(error.to_string().contains(error.name()), "{text}");
            reported += usize::from(error.name() == "missing_edge");
        }
    }
    assert!(reported > 20, "only {reported} edges were missing");
}
