//! docs/errors.md lists every check, and its examples do what it says.

use crate::ui::expected_output;
use jobgraph::language::{Options, Source, check_names};
use std::collections::{BTreeMap, BTreeSet};

const PAGE: &str = include_str!("../../docs/errors.md");

/// The checks that no few lines of a graph can show.
pub const WITHOUT_EXAMPLE: [&str; 6] = [
    "ambiguous_job",
    "invalid_encoding",
    "no_graph",
    "too_many_diagnostics",
    "unknown_job",
    "unknown_number",
];

/// The text under the heading of each check.
fn entries() -> BTreeMap<&'static str, &'static str> {
    PAGE.split("\n### `")
        .skip(1)
        .filter_map(|entry| entry.split_once('`'))
        .collect()
}

/// The checks that an example fails without the lines that have the other marker.
fn failed_checks(diff: &str, other_marker: char) -> Vec<&'static str> {
    let lines = diff.lines().filter(|line| !line.starts_with(other_marker));
    let text: Vec<_> = lines
        .map(|line| line.trim_start_matches(['-', '+']))
        .collect();
    let diagnostics = Source::new("example", text.join("\n")).check(&Options::new());
    let mut names: Vec<_> = diagnostics
        .iter()
        .map(|diagnostic| diagnostic.name())
        .collect();
    names.dedup();
    names
}

#[test]
fn every_check_is_listed() {
    assert_eq!(
        entries().into_keys().collect::<BTreeSet<_>>(),
        check_names().collect()
    );
}

#[test]
fn each_example_fails_its_check_alone_and_its_fix_passes() {
    for (name, entry) in entries()
        .into_iter()
        .filter(|(name, _)| !WITHOUT_EXAMPLE.contains(name))
    {
        let diff = entry
            .split("```")
            .nth(1)
            .and_then(|block| block.strip_prefix("diff"))
            .expect(name);
        assert_eq!(failed_checks(diff, '+'), [name]);
        assert_eq!(failed_checks(diff, '-'), [""; 0], "the fix of {name}");
    }
}

#[test]
fn each_type_error_is_what_rustc_prints() {
    let output = expected_output();
    let table = PAGE
        .lines()
        .filter_map(|line| line.strip_prefix("| ")?.split_once(" |"));
    let messages: Vec<_> = table.skip(1).map(|(message, _)| message).collect();
    assert!(messages.len() > 5);
    for message in messages {
        assert!(
            output.contains(message),
            "no compile-fail case prints: {message}"
        );
    }
}
