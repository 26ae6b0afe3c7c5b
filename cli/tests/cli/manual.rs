//! The examples in `docs/cli.md` show what the command prints.

use std::fs;

use crate::support::{command, fixtures};

#[test]
fn every_example_prints_what_the_manual_shows() {
    let manual = fs::read_to_string(fixtures().join("../docs/cli.md"))
        .unwrap()
        .replace('\r', "");
    let folder = tempfile::tempdir().unwrap();
    let mut examples = 0;
    for block in manual.split("```").skip(1).step_by(2) {
        if let Some(source) = block.strip_prefix("jg\n") {
            let job = source.split([' ', ';']).nth(1).unwrap();
            fs::write(folder.path().join(format!("{job}.jg")), source).unwrap();
        } else if let Some(session) = block.strip_prefix("console\n$ jobgraph ") {
            let (line, shown) = session.split_once('\n').unwrap();
            let arguments: Vec<_> = line
                .split(' ')
                .map(|word| word.trim_matches('\''))
                .collect();
            let output = command(&arguments).current_dir(&folder).output().unwrap();
            assert_eq!(String::from_utf8(output.stdout).unwrap(), shown, "{line}");
            examples += 1;
        }
    }
    assert_eq!(examples, 4);
}
