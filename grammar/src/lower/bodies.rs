//! Checks that bodies, functions and edges go together. Their types are left to rustc.

use super::{Choice, Edge, Finding, Model, Span, Vertex};
use crate::report::{Check, Findings};
use crate::spelling::{listed, nearest};
use crate::syntax::{first_token, spelled, words};
use jobgraph_runtime::graph::{Routing, Setting};
use std::collections::{HashMap, HashSet};

pub(super) fn check(text: &str, model: &Model, findings: &mut Findings) {
    if !model.has_bodies() {
        if model.vertices.iter().all(|vertex| !vertex.damaged) {
            refuse_functions(model, findings, |key, span| {
                let message =
                    format!("`{key}` has a function, but the graph has no records to call it on");
                Finding::new(Check::UnusedFunction, message)
                    .label(span, "never called")
                    .note("no vertex has a body")
            });
        }
        return;
    }
    check_all_present(model, findings);
    let mut inputs = vec![Vec::new(); model.vertices.len()];
    for edge in &model.edges {
        inputs[edge.target].push(edge);
        check_function(edge, findings);
    }
    let mut sinks: HashMap<_, _> = model
        .vertices
        .iter()
        .map(|vertex| (vertex.name.text, vertex))
        .collect();
    for edge in &model.edges {
        sinks.remove(edge.source_name.text);
    }
    for (vertex, inputs) in model.vertices.iter().zip(&inputs) {
        let Some(body) = vertex.body.filter(|_| !vertex.edges_in_doubt) else {
            continue;
        };
        if inputs.is_empty() {
            check_source(text, vertex, body, &sinks, findings);
        } else {
            check_streams(text, vertex, body, inputs, findings);
        }
    }
}

/// Reports each function on an edge, in a graph that cannot have any.
pub(super) fn refuse_functions(
    model: &Model,
    findings: &mut Findings,
    error: impl Fn(&str, Span) -> Finding,
) {
    for stated in model.all_settings() {
        match stated.choice {
            Choice::Routing(routing, Some(function)) => {
                findings.push(
                    error(routing.keyword(), function).rewrite(stated.span, routing.keyword()),
                );
            }
            Choice::Select(function) => {
                findings.push(error("select", function).help("remove `select(..)`"))
            }
            _ => {}
        }
    }
}

/// One error for all that are missing: to remove the other bodies would also fix it.
fn check_all_present(model: &Model, findings: &mut Findings) {
    let is_missing = |vertex: &&Vertex| vertex.body.is_none() && !vertex.damaged;
    let missing: Vec<_> = model.vertices.iter().filter(is_missing).collect();
    let present = model.vertices.iter().find(|vertex| vertex.body.is_some());
    let (Some(first), Some(present)) = (missing.first(), present) else {
        return;
    };
    let names = listed(missing.iter().take(4).map(|vertex| vertex.name.text), "and");
    let message = match missing.len() {
        1 => format!("vertex {names} has no body"),
        2..=4 => format!("vertices {names} have no body"),
        count => format!(
            "`{}` and {} more vertices have no body",
            first.name.text,
            count - 1
        ),
    };
    let finding = Finding::new(Check::MissingBody, message)
        .label(first.name.span, "has no body")
        .label(
            present.name.span,
            format!("`{}` has one", present.name.text),
        )
        .help("give every vertex a body with `= ..`, or remove all bodies to get a shape");
    findings.push(finding);
}

fn check_function(edge: &Edge, findings: &mut Findings) {
    if let Some(stated) = edge.settings.get(Setting::Routing)
        && let Choice::Routing(Routing::Custom, None) = stated.choice
    {
        let finding = Finding::new(
            Check::MissingFunction,
            "`custom` needs a function to route records with",
        )
        .label(stated.key, "has no function")
        .help("write `custom(|record, n| ..)`, which returns a number below `n`");
        findings.push(finding);
    }
}

/// A body that starts with `other.`, where nothing reads `other`, lacks the edge between them.
fn check_source(
    text: &str,
    vertex: &Vertex,
    body: Span,
    sinks: &HashMap<&str, &Vertex>,
    findings: &mut Findings,
) {
    let receiver = first_token(text, body);
    let is_method_call = text[receiver.end..body.end].trim_start().starts_with('.');
    let (source, target) = (&text[receiver], vertex.name.text);
    if is_method_call
        && source != target
        && sinks.get(source).is_some_and(|sink| !sink.edges_in_doubt)
    {
        let edge = format!("{} -> {};", spelled(source), spelled(target));
        let finding = Finding::new(
            Check::MissingEdge,
            format!("`{target}` reads `{source}`, but no edge connects them"),
        )
        .label(receiver, "not an input of this vertex")
        .help(format!("add the edge `{edge}`"));
        findings.push(finding.fix(vertex.statement.before(), edge + " "));
    }
}

fn check_streams(
    text: &str,
    vertex: &Vertex,
    body: Span,
    inputs: &[&Edge],
    findings: &mut Findings,
) {
    let target = vertex.name.text;
    let mentioned: HashSet<_> = words(&text[body]).collect();
    let streams: HashSet<_> = inputs.iter().map(|edge| edge.stream().text).collect();
    let mut unnamed: HashMap<usize, &Edge> = HashMap::new();
    for &edge in inputs {
        if findings.is_full() {
            return;
        }
        let stream = edge.stream();
        let name = stream.text;
        // The runtime reports a self-loop, and clashes that involve `as`.
        if edge.source == edge.target {
            continue;
        }
        if edge.settings.get(Setting::Name).is_none()
            && let Some(first) = unnamed.insert(edge.source, edge)
        {
            let finding = Finding::new(
                Check::DuplicateStream,
                format!("`{target}` has two inputs named `{name}`"),
            )
            .label(edge.arrow, "this input has no name of its own")
            .label(first.arrow, format!("this input is also named `{name}`"))
            .help("name one of them with `as`, as in `-[as left]->`");
            findings.push(finding);
            continue;
        }
        // rustc points at a misspelt stream in the body, which is the better place.
        let is_misspelt = || nearest(name, mentioned.difference(&streams).copied()).is_some();
        if !mentioned.contains(name) && !is_misspelt() {
            let finding = Finding::new(
                Check::UnusedStream,
                format!("the body of `{target}` never reads the stream `{name}`"),
            )
            .label(stream.span, "its records would be lost")
            .help(format!(
                "use `{name}` in the body of `{target}`, or remove the edge"
            ));
            findings.push(finding);
        }
    }
}
