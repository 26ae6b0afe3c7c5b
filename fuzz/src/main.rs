//! Any bytes give a graph or diagnostics, and never a panic or a hang.

#![no_main]

use jobgraph_grammar::{Diagnostic, Options, Source, parse, print};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    exercise("fuzz.jg", bytes);
    exercise("fuzz.rs", &[b"job_graph! {", bytes, b"}"].concat());
});

fn exercise(name: &str, bytes: &[u8]) {
    let source = match Source::from_bytes(name, bytes) {
        Ok(source) => source,
        Err(error) => return assert!(error.to_string().contains("UTF-8")),
    };
    let diagnostics = match source.parse(&Options::new()) {
        Ok(parsed) => {
            let printed = print(&parsed.graph);
            assert_eq!(print(&parse(&printed).unwrap()), printed);
            parsed.warnings
        }
        Err(error) => error.diagnostics().to_vec(),
    };
    for diagnostic in &diagnostics {
        assert!(!diagnostic.help().is_empty());
        assert!(!diagnostic.to_string().contains('\u{1b}'));
        assert_fix_applies(diagnostic, source.text());
    }
}

fn assert_fix_applies(diagnostic: &Diagnostic, text: &str) {
    let mut end = 0;
    for edit in diagnostic.fix() {
        let range = edit.start().offset..edit.end().offset;
        assert!(end <= range.start && text.get(range.clone()).is_some());
        end = range.end;
    }
}
