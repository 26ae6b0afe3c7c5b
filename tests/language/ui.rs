//! What rustc prints. After a change, run with `TRYBUILD=overwrite` and read the new output.

use crate::errors_page::WITHOUT_EXAMPLE;
use jobgraph::language::{Diagnostic, Options, Source, check_names};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

#[test]
fn mistakes_fail_to_compile_in_our_words() {
    trybuild::TestCases::new().compile_fail("tests/ui/*/*.rs");
}

#[test]
fn the_macro_and_the_parser_report_the_same() {
    let mut covered = BTreeSet::new();
    for case in files("rs").chain(files("jg")) {
        // Only the compiler can follow these to their graphs.
        let is_included =
            case.parent().unwrap().ends_with("include") && case.extension().unwrap() == "rs";
        if is_included || case.ends_with("inside_macro_rules.rs") {
            continue;
        }
        let output = fs::read_to_string(case.with_extension("stderr")).unwrap();
        for diagnostic in diagnostics(&case) {
            let start = diagnostic.position().unwrap();
            let place = format!(
                "{}:{}:{}",
                case.file_name().unwrap().display(),
                start.line,
                start.column
            );
            assert!(
                output.contains(diagnostic.message()),
                "{diagnostic}\n{output}"
            );
            assert!(output.contains(diagnostic.help()), "{diagnostic}\n{output}");
            assert!(output.contains(&place), "{diagnostic}\n{output}");
            covered.insert(diagnostic.name());
        }
    }
    covered.extend(WITHOUT_EXAMPLE);
    assert_eq!(covered, check_names().collect(), "each check needs a case");
}

#[test]
fn one_mistake_is_one_error() {
    for case in files("stderr").filter(|case| !case.display().to_string().contains("mistakes")) {
        let output = fs::read_to_string(&case).unwrap();
        let count = output
            .lines()
            .filter(|line| line.starts_with("error") || line.starts_with("warning"))
            .count();
        assert_eq!(count, 1, "{output}");
    }
}

#[test]
fn no_generated_name_shows() {
    let output = expected_output();
    let generated: Vec<_> = output
        .lines()
        .filter(|line| {
            line.split("__")
                .skip(1)
                .any(|rest| rest.starts_with(char::is_alphabetic))
        })
        .collect();
    assert_eq!(generated, [""; 0]);
}

/// What rustc prints for all cases.
pub fn expected_output() -> String {
    files("stderr")
        .map(|case| fs::read_to_string(case).unwrap())
        .collect()
}

fn diagnostics(case: &Path) -> Vec<Diagnostic> {
    match Source::from_bytes(case.display().to_string(), fs::read(case).unwrap()) {
        Ok(source) => source.check(&Options::new()),
        Err(error) => error.diagnostics().to_vec(),
    }
}

fn files(extension: &str) -> impl Iterator<Item = PathBuf> {
    let entries = |folder: PathBuf| {
        fs::read_dir(folder)
            .unwrap()
            .map(|entry| entry.unwrap().path())
    };
    let all = entries(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/ui")).flat_map(entries);
    all.filter(move |path| path.extension().is_some_and(|found| found == extension))
}
