//! One mistake gives one error, and its fix works.

use crate::{check, fixed, names};

const AROUND: &str = "vertex X [parallelism = 1];\nvertex Y [parallelism = 1];\nX -> Y;\n";

/// Checks a statement before and after valid ones, and returns it with the fix applied.
#[track_caller]
fn one_error(statement: &str, name: &str) -> String {
    let last = check("a.jg", &format!("{AROUND}{statement}"));
    assert_eq!(
        names(&last),
        [name],
        "{statement} as the last statement: {last:#?}"
    );
    let text = format!("{statement}\n{AROUND}");
    let diagnostics = check("a.jg", &text);
    assert_eq!(names(&diagnostics), [name], "{statement}: {diagnostics:#?}");
    let text = fixed(&text, &diagnostics[0]);
    if !diagnostics[0].fix().is_empty() {
        jobgraph_grammar::parse(&text).unwrap();
    }
    text.replace(AROUND, "").trim().to_owned()
}

#[test]
fn wrong_arrows_are_corrected() {
    for arrow in ["=>", "-->", "--", ">", "->>", "- >", "==>", "~>", "→", "–>"] {
        assert_eq!(
            one_error(&format!("X {arrow} Y;"), "invalid_arrow"),
            "X -> Y;"
        );
    }
    for arrow in [
        "-[hash]>",
        "-[hash]",
        "-[hash]-",
        "[hash]->",
        "--[hash]-->",
        "=[hash]=>",
        "->[hash]",
        "->[hash]->",
    ] {
        assert_eq!(
            one_error(&format!("X {arrow} Y;"), "invalid_arrow"),
            "X -[hash]-> Y;"
        );
    }
}

#[test]
fn slips_are_corrected() {
    for (wrong, name, right) in [
        (
            "vertex A vertex B;",
            "missing_semicolon",
            "vertex A; vertex B;",
        ),
        (
            "X -> Y /* c */ X -> Y;",
            "missing_semicolon",
            "X -> Y; /* c */ X -> Y;",
        ),
        ("X -> Y, X -> Y;", "missing_semicolon", "X -> Y; X -> Y;"),
        ("A;", "missing_keyword", "vertex A;"),
        ("Vertex A;", "missing_keyword", "vertex A;"),
        ("node A; A -> X;", "missing_keyword", "vertex A; A -> X;"),
        (
            "job [slots = 4];",
            "missing_name",
            "job word_count [slots = 4];",
        ),
        (
            "vertex A [parallelism(4)];",
            "missing_equals",
            "vertex A [parallelism = 4];",
        ),
        (
            "vertex A [slot_group heavy];",
            "missing_equals",
            "vertex A [slot_group = heavy];",
        ),
        (
            "vertex A [parallelism == 4];",
            "missing_equals",
            "vertex A [parallelism = 4];",
        ),
        (
            "job j [slots = 4 parallelism = 2];",
            "missing_comma",
            "job j [slots = 4, parallelism = 2];",
        ),
        (
            "job j [slots = 4; parallelism = 2];",
            "missing_comma",
            "job j [slots = 4, parallelism = 2];",
        ),
        (
            "X -[hash,, blocking]-> Y;",
            "unexpected_token",
            "X -[hash, blocking]-> Y;",
        ),
        ("X -[hash-> Y;", "unclosed_delimiter", "X -[hash]-> Y;"),
        (
            "vertex A [parallelism = 2;",
            "unclosed_delimiter",
            "vertex A [parallelism = 2];",
        ),
        (
            "X -[allow(region_cycle]-> Y;",
            "unclosed_delimiter",
            "X -[allow(region_cycle)]-> Y;",
        ),
        (
            "vertex fn; X -> fn -> Y;",
            "keyword_as_name",
            "vertex r#fn; X -> r#fn -> Y;",
        ),
        ("X -[as in]-> Y;", "keyword_as_name", "X -[as r#in]-> Y;"),
        ("x -> Y; x -> Y;", "unknown_vertex", "X -> Y; X -> Y;"),
        (
            "vertex A [max = 4];",
            "unknown_setting",
            "vertex A [max_parallelism = 4];",
        ),
        (
            "vertex A [auto];",
            "unknown_setting",
            "vertex A [parallelism = auto];",
        ),
        (
            "X -[exchange = blocking]-> Y;",
            "unknown_setting",
            "X -[blocking]-> Y;",
        ),
        (
            "job j [bytes_per_task = 1gb];",
            "invalid_value",
            "job j [bytes_per_task = 1 GiB];",
        ),
        (
            "X -[hash, HASH]-> Y;",
            "duplicate_setting",
            "X -[hash]-> Y;",
        ),
        (
            "X -[hash, forward]-> Y;",
            "contradictory_edge",
            "X -[hash]-> Y;",
        ),
        ("X -[hash(key)]-> Y;", "macro_only", "X -[hash]-> Y;"),
    ] {
        assert_eq!(one_error(wrong, name), right);
    }
}

#[test]
fn a_mistake_in_a_list_or_on_its_arrow_is_one_error() {
    let vertices = "vertex A; vertex B [parallelism = 1];";
    for (wrong, name, right) in [
        ("X -> A, A -> B;", "missing_semicolon", "X -> A; A -> B;"),
        ("X -> A, B -> Y;", "missing_semicolon", "X -> A; B -> Y;"),
        ("X -> A, B -> A;", "missing_semicolon", "X -> A; B -> A;"),
        (
            "X -> Y A, B -> Y;",
            "missing_semicolon",
            "X -> Y; A, B -> Y;",
        ),
        (
            "vertex C A, B -> C;",
            "missing_semicolon",
            "vertex C; A, B -> C;",
        ),
        (
            "X -> A, vertex C;",
            "missing_semicolon",
            "X -> A; vertex C;",
        ),
        ("X -> A, B, A;", "duplicate_vertex", "X -> A, B;"),
        ("X, X -> A;", "duplicate_vertex", "X -> A;"),
        ("X, y -> A, B;", "unknown_vertex", "X, Y -> A, B;"),
        (
            "X, Y -[hsh]-> A, B;",
            "unknown_setting",
            "X, Y -[hash]-> A, B;",
        ),
        ("X, Y -[hash(key)]-> A;", "macro_only", "X, Y -[hash]-> A;"),
        ("X, Y => A;", "invalid_arrow", "X, Y -> A;"),
        ("X, Y -[pointwise, hash]-> A;", "contradictory_edge", ""),
        ("X, Y -[as both]-> A;", "duplicate_stream", ""),
        ("X -> X, A;", "self_loop", ""),
        ("X, Y;", "invalid_arrow", ""),
        ("X, -> A;", "unexpected_token", ""),
        ("X -> A, 5;", "unexpected_token", ""),
    ] {
        // An empty fix stands for none.
        let right = if right.is_empty() { wrong } else { right };
        let fixed = one_error(&format!("{vertices}{wrong}"), name);
        assert_eq!(fixed, format!("{vertices}{right}"));
    }
}

#[test]
fn a_fix_changes_an_arrow_only_for_all_its_edges() {
    let auto = "vertex A [parallelism = auto]; vertex B;";
    let fixed = |edges| one_error(&format!("{auto}{edges}"), "undecidable_auto");
    assert_eq!(fixed("X, Y -> A;"), format!("{auto}X, Y -[blocking]-> A;"));
    assert_eq!(fixed("Y -> A, B;"), format!("{auto}Y -> A, B;"));
}

#[test]
fn the_runtime_s_edits_become_text() {
    for (wrong, name, right) in [
        ("X -> X;", "self_loop", ""),
        ("X -> X -> Y;", "self_loop", "X -> Y;"),
        ("X -> Y -> Y;", "self_loop", "X -> Y;"),
        (
            "vertex A; X -> A -> A -> Y;",
            "self_loop",
            "vertex A; X -> A; A -> Y;",
        ),
        (
            "X -[pointwise, hash]-> Y;",
            "contradictory_edge",
            "X -[hash]-> Y;",
        ),
        (
            "vertex A [min_parallelism = 2];",
            "min_without_auto",
            "vertex A;",
        ),
        (
            "vertex A [parallelism = auto]; Y -> A;",
            "undecidable_auto",
            "vertex A [parallelism = auto]; Y -[blocking]-> A;",
        ),
        (
            "vertex A [parallelism = auto]; Y -[pipelined, hash]-> A;",
            "undecidable_auto",
            "vertex A [parallelism = auto]; Y -[blocking, hash]-> A;",
        ),
    ] {
        assert_eq!(one_error(wrong, name), right);
    }
}

#[test]
fn mistakes_without_a_fix_cause_no_others() {
    for (wrong, name) in [
        ("vertex A, B; A -> B;", "unexpected_token"),
        ("vertex A -> X;", "unexpected_token"),
        ("vertex A (parallelism = 2); A -> X;", "unexpected_token"),
        ("vertex\u{a0}A; A -> X;", "missing_name"),
        ("vertex \"A\"; A -> X;", "missing_name"),
        ("X -> -> Y;", "missing_name"),
        ("X Y;", "missing_keyword"),
        ("X <- Y;", "invalid_arrow"),
        ("X <-[hash]- Y;", "invalid_arrow"),
        ("vertex A [parallelism = ];", "invalid_value"),
        ("vertex A [parallelism = 0x10];", "invalid_value"),
        (
            "vertex A [parallelism = 999999999999999999999999999999999999999999];",
            "limit_exceeded",
        ),
        (
            "vertex A [paralelism = auto, min_parallelism = 2];",
            "unknown_setting",
        ),
        (
            "vertex A [parallelism = auto]; Y -[blockng]-> A;",
            "unknown_setting",
        ),
        (
            "vertex A [parallelism = auto]; Y -> A [blocking];",
            "unexpected_token",
        ),
        (
            "job j [paralelism = auto]; vertex A [min_parallelism = 2];",
            "unknown_setting",
        ),
        (
            "vertex A [colocate = c]; vertex B [colocate = c]; A -> BB;",
            "unknown_vertex",
        ),
        ("vertex A [slot_group = \"c]; A -> X;", "unclosed_delimiter"),
        ("X -> Y; /* /* */", "unclosed_delimiter"),
    ] {
        one_error(wrong, name);
    }
}

#[test]
fn a_typo_hides_no_mistake_elsewhere() {
    let text = "job j [slots = 1];
        vertex A [parallelism = 2]; vertex B [parallelism = 3]; A -[forward]-> B;
        vertex C; vertex D [parallelism = auto]; C -> D;
        vertex E [parallelism = 2]; vertex F [parallelism = 2]; E -[hash]-> F;
        vertex G [colour = red]; G -> H;";
    let mut found = names(&check("a.jg", text));
    found.sort_unstable();
    found.dedup();
    let expected = [
        "forward_mismatch",
        "not_enough_slots",
        "undecidable_auto",
        "unknown_setting",
        "unknown_vertex",
    ];
    assert_eq!(found, expected);
}

#[test]
fn a_diagnostic_shows_its_source_and_its_fix() {
    let diagnostics = check("etl.jg", "vertex Map;\nvertex Sink;\nMpa -> Sink;\n");
    let expected = "\
error[unknown_vertex]: unknown vertex `Mpa`
 --> etl.jg:3:1
  |
3 | Mpa -> Sink;
  | ^^^ not declared
  |
help: did you mean `Map`?
  |
3 - Mpa -> Sink;
3 + Map -> Sink;
  |";
    assert_eq!(diagnostics[0].to_string(), expected);
    assert!(diagnostics[0].colored().contains("\u{1b}["));
}

#[test]
fn control_characters_do_not_reach_the_terminal() {
    for text in [
        "vertex A [slot_group = \"\u{1b}[2J\"];",
        "vertex A \u{1b}[2J;",
        "vertex A [parallelism: 2]; // \u{1b}[2J",
    ] {
        let diagnostics = check("a.jg", text);
        assert!(!diagnostics[0].to_string().contains('\u{1b}'), "{text:?}");
    }
}
