//! The words that an editor offers are those that the parser takes. `tests/editor` has the editor.

use jobgraph::language::{Options, Source};
use std::collections::BTreeSet;

const WORDS: &str = include_str!("../../src/settings.rs");

fn offered(module: &str) -> BTreeSet<&'static str> {
    let (_, rest) = WORDS.split_once(&format!("pub mod {module} {{")).unwrap();
    let lines = rest.lines().take_while(|&line| line != "}").map(str::trim);
    let words = lines.filter(|line| !line.starts_with("///"));
    let words = words.filter_map(|line| line.strip_suffix(','));
    words.map(|word| word.trim_start_matches("r#")).collect()
}

#[test]
fn an_editor_offers_what_an_error_lists() {
    for (module, text) in [
        ("job", "job j [xyz]; vertex A;"),
        ("vertex", "vertex A [xyz];"),
        ("edge", "vertex A; vertex B; A -[xyz]-> B;"),
        ("warning", "vertex A [allow(xyz)];"),
    ] {
        let errors = Source::new("a.jg", text).check(&Options::new());
        let listed = errors[0].help().split('`').skip(1).step_by(2);
        assert_eq!(offered(module), listed.collect());
    }
}
