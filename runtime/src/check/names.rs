//! Names must be identifiers, and must not clash.

use super::{Check, Item, Problem, Setting};
use crate::graph::{JobEdge, JobGraph, JobVertex};
use std::collections::{HashMap, HashSet};
use unicode_ident::{is_xid_continue, is_xid_start};

/// Whether the language can spell `name`: whether it is a Rust identifier, perhaps after `r#`.
///
/// ```
/// # use jobgraph_runtime::graph::is_valid_name;
/// assert!(is_valid_name("größe") && is_valid_name("type"));
/// assert!(!is_valid_name("word count") && !is_valid_name("self"));
/// ```
pub fn is_valid_name(name: &str) -> bool {
    let mut characters = name.chars();
    characters
        .next()
        .is_some_and(|first| first == '_' || is_xid_start(first))
        && characters.all(is_xid_continue)
        && !matches!(name, "_" | "self" | "Self" | "super" | "crate")
}

pub(super) fn check(graph: &JobGraph, problems: &mut Vec<Problem>) {
    problems.extend(check_identifier(
        graph.name(),
        "job",
        Item::Job,
        Setting::Name,
    ));
    let mut vertices: HashMap<&str, JobVertex> = HashMap::with_capacity(graph.vertices().len());
    let mut groups = HashSet::new();
    for vertex in graph.vertices() {
        let item = Item::Vertex(vertex.id());
        let first = *vertices.entry(vertex.name()).or_insert(vertex);
        if first.id() == vertex.id() {
            problems.extend(check_identifier(
                Some(vertex.name()),
                "vertex",
                item,
                Setting::Name,
            ));
        } else {
            problems.push(duplicate_vertex(first, vertex));
        }
        for (name, kind, setting) in [
            (vertex.stated_slot_group(), "slot group", Setting::SlotGroup),
            (
                vertex.colocation_group(),
                "co-location group",
                Setting::Colocate,
            ),
        ] {
            let first_use = name.filter(|&name| groups.insert((name, setting)));
            problems.extend(check_identifier(first_use, kind, item, setting));
        }
        check_streams(vertex, problems);
    }
}

fn check_identifier(
    name: Option<&str>,
    kind: &str,
    item: Item,
    setting: Setting,
) -> Option<Problem> {
    let name = name.filter(|name| !is_valid_name(name))?;
    let mut valid: String = name
        .chars()
        .map(|c| if is_xid_continue(c) { c } else { '_' })
        .collect();
    while !is_valid_name(&valid) {
        valid.insert(0, '_');
    }
    let problem = Problem::new(
        Check::InvalidName,
        format!("`{}` is not a valid name for a {kind}", name.escape_debug()),
    )
    .label(item.at(setting), "not an identifier")
    .advise(
        format!("use a Rust identifier, such as `{valid}`"),
        [item.set(setting, &valid)],
    );
    Some(problem)
}

fn duplicate_vertex(first: JobVertex, second: JobVertex) -> Problem {
    Problem::new(
        Check::DuplicateVertex,
        format!("vertex `{second}` is declared twice"),
    )
    .label(
        Item::Vertex(second.id()).at(Setting::Name),
        "declared again here",
    )
    .label(
        Item::Vertex(first.id()).at(Setting::Name),
        "first declared here",
    )
    .advise("rename or remove one of them", [])
}

/// Edges without `as` may share a name, since only a body has to tell its inputs apart.
fn check_streams(vertex: JobVertex, problems: &mut Vec<Problem>) {
    if vertex.inputs().all(|edge| edge.name().is_none()) {
        return;
    }
    let unnamed = vertex.inputs().filter(|edge| edge.name().is_none());
    let mut streams: HashMap<&str, JobEdge> =
        unnamed.map(|edge| (edge.stream_name(), edge)).collect();
    for (edge, name) in vertex
        .inputs()
        .filter_map(|edge| Some((edge, edge.name()?)))
    {
        let item = Item::Edge(edge.id());
        let first = *streams.entry(name).or_insert(edge);
        if first.id() == edge.id() {
            problems.extend(check_identifier(Some(name), "stream", item, Setting::Name));
            continue;
        }
        problems.push(
            Problem::new(
                Check::DuplicateStream,
                format!("`{vertex}` has two inputs named `{name}`"),
            )
            .label(item.at(Setting::Name), "this name is taken")
            .label(
                Item::Edge(first.id()).at(Setting::Name),
                format!("this input is also named `{name}`"),
            )
            .advise("give one of them another name after `as`", []),
        );
    }
}
