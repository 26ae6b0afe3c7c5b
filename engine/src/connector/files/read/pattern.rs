//! A pattern, as one step for each of its names.

use std::ffi::{OsStr, OsString};
use std::path::{Component, Path};

pub(super) enum Step {
    /// A name that is spelled out.
    Name(OsString),
    Wildcard(glob::Pattern),
    /// `**`: any number of folders.
    Folders,
}

impl Step {
    pub(super) fn matches(&self, name: &OsStr) -> bool {
        match self {
            Step::Name(own) => own == name,
            Step::Wildcard(pattern) => {
                (!is_hidden(name) || pattern.as_str().starts_with('.'))
                    && pattern.matches(&name.to_string_lossy())
            }
            Step::Folders => !is_hidden(name),
        }
    }
}

pub(super) fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

pub(super) fn has_wildcards(path: &Path) -> bool {
    path.to_string_lossy().contains(['*', '?', '['])
}

pub(super) fn parse(pattern: &Path) -> Result<Vec<Step>, String> {
    let mut steps = Vec::new();
    for component in pattern.components() {
        match component {
            Component::Normal(name) if name == "**" => {
                if !matches!(steps.last(), Some(Step::Folders)) {
                    steps.push(Step::Folders);
                }
            }
            Component::Normal(name) if has_wildcards(name.as_ref()) => {
                let wildcard = glob::Pattern::new(&respell(&name.to_string_lossy())?);
                steps.push(Step::Wildcard(wildcard.map_err(|error| error.msg)?));
            }
            other => steps.push(Step::Name(other.as_os_str().to_owned())),
        }
    }
    // A final separator asks for folders, and only a folder holds `.`.
    if pattern.to_string_lossy().ends_with(std::path::is_separator) {
        steps.push(Step::Name(".".into()));
    }
    Ok(steps)
}

/// `glob` knows only `[!a]`. It takes `[^a]` and `[[:digit:]]` for sets of just those characters.
fn respell(mut rest: &str) -> Result<String, String> {
    let mut respelled = String::new();
    while let Some((before, set)) = rest.split_once('[') {
        let members = set.strip_prefix(['^', '!']);
        respelled.extend([before, if members.is_some() { "[!" } else { "[" }]);
        let members = members.unwrap_or(set);
        // The first member may be `]`.
        let close = members.match_indices(']').find(|(index, _)| *index > 0);
        let (members, after) = members.split_at(close.map_or(members.len(), |(index, _)| index));
        if members.contains("[:") && members.ends_with(':') {
            return Err("for a class such as `[:digit:]`, write a range such as `[0-9]`".into());
        }
        respelled += members;
        rest = after;
    }
    Ok(respelled + rest)
}
