//! A graph as tidy `.jg` source.

use crate::lower::UNITS;
use crate::syntax::spelled;
use jobgraph_runtime::graph::{
    JobEdge, JobGraph, JobVertex, Number, Parallelism, Warning, is_valid_name,
};
use std::collections::HashSet;

const LINE_WIDTH: usize = 100;

/// Writes a graph as the text of a `.jg` file, which parses back to an equal graph.
///
/// Labels become doc comments, without spaces at the ends of lines. A name that is not an identifier is made into one, and a vertex
/// without a label keeps its old name there. A job with settings and no name is called `unnamed`.
///
/// ```
/// # use jobgraph_grammar::{parse, print};
/// let graph = parse("A-[HASH]->B; vertex A[parallelism=2]; vertex B[parallelism=1]")?;
/// assert_eq!(
///     print(&graph),
///     "vertex A [parallelism = 2];\nvertex B [parallelism = 1];\n\nA -[hash]-> B;\n",
/// );
/// # Ok::<(), jobgraph_grammar::ParseError>(())
/// ```
pub fn print(graph: &JobGraph) -> String {
    let names = vertex_names(graph);
    let sections = [job(graph), vertices(graph, &names), edges(graph, &names)];
    let sections: Vec<_> = sections
        .into_iter()
        .filter(|text| !text.is_empty())
        .collect();
    sections.join("\n")
}

fn job(graph: &JobGraph) -> String {
    let settings = bracketed([
        graph.stated_parallelism().map(parallelism),
        graph
            .stated_slots()
            .map(|slots| format!("slots = {}", number(slots))),
        graph
            .stated_bytes_per_task()
            .map(|bytes| format!("bytes_per_task = {}", size(bytes))),
        allow(graph.allowed()),
    ]);
    match (graph.name().map(identifier), settings) {
        (None, None) => String::new(),
        (Some(name), None) => format!("job {name};\n"),
        (name, Some(settings)) => {
            format!("job {} {settings};\n", name.as_deref().unwrap_or("unnamed"))
        }
    }
}

fn vertices(graph: &JobGraph, names: &[String]) -> String {
    let widths = names.iter().map(|name| name.chars().count());
    let width = widths
        .filter(|&width| width <= LINE_WIDTH / 3)
        .max()
        .unwrap_or(0);
    let mut text = String::new();
    for (vertex, name) in graph.vertices().zip(names) {
        let old_name = Some(vertex.name()).filter(|&old| spelled(old) != *name);
        if let Some(label) = vertex.label().or(old_name) {
            text += &doc_comment(label);
        }
        text += &match vertex_settings(vertex) {
            Some(settings) => format!("vertex {name:width$} {settings};\n"),
            None => format!("vertex {name};\n"),
        };
    }
    text
}

fn doc_comment(label: &str) -> String {
    // The parser refuses a zero byte as a sign of a wrong encoding.
    let label = label.replace("\r\n", "\n").replace('\0', "\u{fffd}");
    let comment = |line| format!("/// {line}").trim_end().to_owned() + "\n";
    label.split(['\n', '\r']).map(comment).collect()
}

fn vertex_settings(vertex: JobVertex) -> Option<String> {
    bracketed([
        vertex.stated_parallelism().map(parallelism),
        vertex
            .stated_min_parallelism()
            .map(|min| format!("min_parallelism = {}", number(min))),
        vertex
            .stated_max_parallelism()
            .map(|max| format!("max_parallelism = {}", number(max))),
        vertex
            .stated_slot_group()
            .map(|group| format!("slot_group = {}", identifier(group))),
        vertex
            .colocation_group()
            .map(|group| format!("colocate = {}", identifier(group))),
        allow(vertex.allowed()),
    ])
}

/// Edges keep their order. One that starts where the last ended joins its line, if it fits.
fn edges(graph: &JobGraph, names: &[String]) -> String {
    let mut lines: Vec<String> = Vec::new();
    let mut last_target = None;
    for edge in graph.edges() {
        let (source, target) = (edge.source().id(), edge.target().id());
        let link = format!(" {} {}", arrow(edge), names[target.index()]);
        match lines.last_mut() {
            Some(line) if last_target == Some(source) && line.len() + link.len() < LINE_WIDTH => {
                *line += &link;
            }
            _ => lines.push(names[source.index()].clone() + &link),
        }
        last_target = Some(target);
    }
    lines.into_iter().map(|line| line + ";\n").collect()
}

fn arrow(edge: JobEdge) -> String {
    let settings = bracketed([
        edge.stated_pattern().map(|pattern| pattern.to_string()),
        edge.stated_exchange().map(|exchange| exchange.to_string()),
        edge.stated_routing().map(|routing| routing.to_string()),
        edge.name().map(|name| format!("as {}", identifier(name))),
        allow(edge.allowed()),
    ]);
    settings.map_or("->".to_owned(), |settings| format!("-{settings}->"))
}

fn bracketed(settings: impl IntoIterator<Item = Option<String>>) -> Option<String> {
    let settings: Vec<_> = settings.into_iter().flatten().collect();
    (!settings.is_empty()).then(|| format!("[{}]", settings.join(", ")))
}

fn allow(warnings: &[Warning]) -> Option<String> {
    let names: Vec<_> = warnings.iter().map(|warning| warning.name()).collect();
    (!names.is_empty()).then(|| format!("allow({})", names.join(", ")))
}

fn parallelism(parallelism: Parallelism) -> String {
    let value = match parallelism {
        Parallelism::Auto => "auto".to_owned(),
        Parallelism::Fixed(value) => number(Number::Known(value)),
        Parallelism::Unknown => number(Number::Unknown),
    };
    format!("parallelism = {value}")
}

fn number(number: Number) -> String {
    match number {
        Number::Known(value) => value.to_string(),
        Number::Unknown => "{ .. }".to_owned(),
    }
}

fn size(size: Number) -> String {
    let Number::Known(bytes @ 1..) = size else {
        return number(size);
    };
    let fitting = UNITS.into_iter().rfind(|(_, factor)| bytes % factor == 0);
    let (unit, factor) = fitting.unwrap_or(UNITS[0]);
    format!("{} {unit}", bytes / factor)
}

/// A distinct identifier for each vertex. Those that have one keep it.
fn vertex_names(graph: &JobGraph) -> Vec<String> {
    let valid = graph
        .vertices()
        .map(JobVertex::name)
        .filter(|name| is_valid_name(name));
    let mut taken: HashSet<_> = valid.map(identifier).collect();
    let name = |vertex: JobVertex| {
        let mut name = identifier(vertex.name());
        while !is_valid_name(vertex.name()) && !taken.insert(name.clone()) {
            name = format!("{name}_{}", vertex.id().index());
        }
        name
    };
    graph.vertices().map(name).collect()
}

fn identifier(name: &str) -> String {
    if is_valid_name(name) {
        return spelled(name);
    }
    let is_separator = |character| !is_valid_name(&format!("a{character}"));
    let words: Vec<_> = name
        .split(is_separator)
        .filter(|word| !word.is_empty())
        .collect();
    let mut name = words.join("_");
    while !is_valid_name(&name) {
        name.insert(0, '_');
    }
    spelled(&name)
}
