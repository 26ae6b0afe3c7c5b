//! Checks that bodies and functions are there where they are needed, and nowhere else.

use super::{Choice, Edge, Finding, Model, Span, Vertex};
use crate::report::{Check, Findings};
use crate::spelling::listed;
use jobgraph_runtime::graph::{Routing, Setting};

pub(super) fn check(model: &Model, findings: &mut Findings) {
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
    for edge in &model.edges {
        check_function(edge, findings);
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
