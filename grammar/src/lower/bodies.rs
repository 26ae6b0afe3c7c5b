//! Checks that bodies and functions are there where they are needed, and nowhere else.

use super::{Choice, Diagnostic, Edge, Model, Span, Vertex};
use crate::report::{Check, Diagnostics};
use crate::spelling::listed;
use jobgraph_runtime::graph::{Routing, Setting};

pub(super) fn check(model: &Model, diagnostics: &mut Diagnostics) {
    if !model.has_bodies() {
        if model.vertices.iter().all(|vertex| !vertex.has_errors) {
            refuse_functions(model, diagnostics, |key, span| {
                let message =
                    format!("`{key}` has a function, but the graph has no records to call it on");
                Diagnostic::new(Check::UnusedFunction, message)
                    .label(span, "never called")
                    .note("no vertex has a body")
            });
        }
        return;
    }
    check_all_present(model, diagnostics);
    for edge in &model.edges {
        check_function(edge, diagnostics);
    }
}

/// Reports each function on an edge, in a graph that cannot have any.
pub(super) fn refuse_functions(
    model: &Model,
    diagnostics: &mut Diagnostics,
    error: impl Fn(&str, Span) -> Diagnostic,
) {
    for stated in model.all_settings() {
        match stated.choice {
            Choice::Routing(routing, Some(function)) => {
                diagnostics.push(
                    error(routing.keyword(), function).rewrite(stated.span, routing.keyword()),
                );
            }
            Choice::Select(function) => {
                diagnostics.push(error("select", function).advise("remove `select(..)`"))
            }
            _ => {}
        }
    }
}

/// Reports all missing bodies as one error, since removing the other bodies also fixes it.
fn check_all_present(model: &Model, diagnostics: &mut Diagnostics) {
    let is_missing = |vertex: &&Vertex| vertex.body.is_none() && !vertex.has_errors;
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
    let error = Diagnostic::new(Check::MissingBody, message)
        .label(first.name.span, "has no body")
        .label(
            present.name.span,
            format!("`{}` has one", present.name.text),
        )
        .advise("give every vertex a body with `= ..`, or remove all bodies to get a shape");
    diagnostics.push(error);
}

fn check_function(edge: &Edge, diagnostics: &mut Diagnostics) {
    if let Some(stated) = edge.settings.get(Setting::Routing)
        && let Choice::Routing(Routing::Custom, None) = stated.choice
    {
        let error = Diagnostic::new(
            Check::MissingFunction,
            "`custom` needs a function to route records with",
        )
        .label(stated.key, "has no function")
        .advise("write `custom(|record, n| ..)`, which returns a number below `n`");
        diagnostics.push(error);
    }
}
