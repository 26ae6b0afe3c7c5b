//! Imports run one way: a layer uses only those above it in the table of docs/architecture.md.

use std::fs;
use std::path::{Path, PathBuf};

const MANUAL: &str = include_str!("../../docs/architecture.md");

/// The first column of the table of layers. The last rows are the executors.
fn layers() -> Vec<&'static str> {
    let table = MANUAL
        .lines()
        .skip_while(|line| !line.starts_with("| Layer |"));
    let rows = table.take_while(|line| line.starts_with('|'));
    rows.filter_map(|row| row.split('`').nth(1)).collect()
}

/// The paths in one `use` tree, such as `a::b` and `a::c` for `a::{b, c}`. Returns the rest of the text.
fn read_tree<'t>(text: &'t str, prefix: &str, paths: &mut Vec<String>) -> &'t str {
    let is_end = |next: char| !(next.is_alphanumeric() || "_:".contains(next));
    let (path, rest) = text.split_at(text.find(is_end).unwrap_or(text.len()));
    let path = format!("{prefix}{path}");
    let Some(mut rest) = rest.strip_prefix('{').filter(|_| path.ends_with("::")) else {
        paths.push(path);
        return rest;
    };
    loop {
        rest = rest.trim_start_matches([',', ' ', '\n']);
        if let Some(rest) = rest.strip_prefix('}') {
            return rest;
        }
        rest = read_tree(rest, &path, paths);
        // Passes over `*` or `as name`.
        rest = &rest[rest.find([',', '}']).unwrap()..];
    }
}

/// Each `crate::` or `super::` path in the code of `module`, as written and from the crate's root.
fn paths_in(module: &str, source: &str) -> Vec<(String, String)> {
    let lines = source.lines().map(|line| line.split("//").next().unwrap());
    let code = lines.collect::<Vec<_>>().join("\n");
    let tests_start = code.find("mod tests {").unwrap_or(code.len());
    let starts = code
        .match_indices("crate::")
        .chain(code.match_indices("super::"));
    let mut found = Vec::new();
    for (start, _) in starts.filter(|(start, _)| !code[..*start].ends_with("::")) {
        let mut paths = Vec::new();
        read_tree(&code[start..], "", &mut paths);
        for path in paths {
            let mut resolved: Vec<_> = module.split("::").collect();
            resolved.extend((start > tests_start).then_some("tests"));
            for segment in path.split("::") {
                match segment {
                    "crate" => resolved.clear(),
                    "super" => _ = resolved.pop(),
                    name => resolved.push(name),
                }
            }
            found.push((path.clone(), resolved.join("::")));
        }
    }
    found
}

fn violations(module: &str, source: &str) -> Vec<String> {
    let layers = layers();
    let layer_of = |path: &str| {
        let holds = |layer: &&str| format!("{path}::").starts_with(&format!("{layer}::"));
        layers.iter().position(holds)
    };
    // `executor` itself chooses among the executors below it.
    let own = layer_of(module).or((module == "executor").then_some(layers.len()));
    let Some(own) = own else {
        return vec![format!("`{module}` is in no layer")];
    };
    let is_executor = |layer: usize| {
        layers
            .get(layer)
            .is_some_and(|name| name.starts_with("executor::"))
    };
    let paths = paths_in(module, source).into_iter();
    let wrong = paths.filter_map(|(written, resolved)| match layer_of(&resolved) {
        Some(layer)
            if layer == own || (layer < own && !(is_executor(layer) && is_executor(own))) =>
        {
            None
        }
        Some(layer) => Some(format!(
            "`{module}` must not use `{written}`, which is in `{}`",
            layers[layer]
        )),
        None => Some(format!("`{module}` must name the layer of `{written}`")),
    });
    wrong.collect()
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| {
            if path.is_dir() {
                files_in(&path)
            } else {
                vec![path]
            }
        })
        .collect()
}

#[test]
fn no_import_runs_the_wrong_way() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut found = Vec::new();
    for file in files_in(&root)
        .iter()
        .filter(|file| !file.ends_with("lib.rs"))
    {
        let name = file.strip_prefix(&root).unwrap().with_extension("");
        let segments = name.iter().map(|segment| segment.to_str().unwrap());
        let module = Vec::from_iter(segments.filter(|segment| *segment != "mod")).join("::");
        found.extend(violations(&module, &fs::read_to_string(file).unwrap()));
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn a_wrong_import_is_named_however_it_is_written() {
    let wrong = "`memory::run` must not use `crate::task::Task`, which is in `task`";
    for source in [
        "use crate::task::Task;",
        "use crate::{base::{Block as B, Stop}, task::Task};",
        "fn f(task: &crate::task::Task) {}",
    ] {
        assert_eq!(violations("memory::run", source), [wrong]);
    }
    for (module, source) in [
        ("memory::run", "use super::super::task::Task;"),
        ("memory::run", "use crate::Job;"),
        (
            "executor::remote::worker",
            "use crate::executor::local::Threads;",
        ),
        ("executor::local", "use super::remote::Client;"),
        ("helpers", ""),
    ] {
        assert_eq!(violations(module, source).len(), 1, "{source}");
    }
    let fine = "use super::Share; use crate::base::Stop; // crate::task::Task";
    assert_eq!(violations("memory::run", fine), [""; 0]);
}
