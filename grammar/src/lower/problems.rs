//! Turns the runtime's problems into diagnostics with spans.

use super::{Analysis, Diagnostic, Model, Span, fixes};
use crate::Options;
use crate::report::Diagnostics;
use crate::spelling::listed;
use jobgraph_runtime::graph::{Check, Item, Label, Place, Problem, Setting};
use std::collections::HashSet;

/// Reports the problems, except those that an earlier error in the text may have caused.
pub(super) fn report(
    text: &str,
    problems: &[Problem],
    analysis: &Analysis,
    options: &Options,
    diagnostics: &mut Diagnostics,
) {
    let model = &analysis.model;

    // Errors often cause spurious warnings, so only a valid graph gets warnings.
    let is_valid = diagnostics.is_empty() && !problems.iter().any(Problem::is_error);
    let edges_are_valid = model.edges.iter().all(|edge| !edge.settings.has_errors);
    let (has_bodies, is_well_formed) = (model.has_bodies(), diagnostics.is_empty());
    let mut contradictions = HashSet::new();
    for problem in problems {
        let is_reported = match problem.check() {
            // The edges of one arrow share its settings.
            Check::ContradictoryEdge => contradictions.insert(span(model, problem.primary().place)),
            Check::IsolatedVertex => is_valid && !has_bodies,
            _ if !problem.is_error() => is_valid,
            Check::NoVertex => is_well_formed,
            // Only keywords get this far, and they have a message of their own.
            Check::InvalidName => is_well_formed,
            // An edge that is missing could only make a region larger.
            Check::NotEnoughSlots => edges_are_valid && has_valid_settings(problem, model),
            Check::ColocationAcrossRegions | Check::DecisionCycle => {
                edges_are_valid && !model.incomplete && has_valid_settings(problem, model)
            }
            Check::ParallelismOutOfBounds
            | Check::ForwardMismatch
            | Check::ColocationAcrossSlotGroups => has_valid_settings(problem, model),
            Check::MinWithoutAuto => items(problem).all(|item| {
                let settings = model.settings(item);
                settings.is_some_and(|settings| settings.get(Setting::Parallelism).is_some())
                    || is_parallelism_valid(item, analysis)
            }),
            Check::UndecidableAuto => {
                items(problem).all(|item| is_parallelism_valid(item, analysis))
            }
            _ => true,
        };
        if is_reported && !diagnostics.is_full() {
            diagnostics.push(diagnostic(text, problem, analysis, options));
        }
    }
}

/// Whether the items that a problem points at have no invalid settings.
fn has_valid_settings(problem: &Problem, model: &Model) -> bool {
    items(problem)
        .filter_map(|item| model.settings(item))
        .all(|settings| !settings.has_errors)
}

/// Whether the settings and edges that determine an item's parallelism have no errors.
fn is_parallelism_valid(item: Item, Analysis { model, graph, .. }: &Analysis) -> bool {
    let vertex = match item {
        Item::Job => return true,
        Item::Vertex(id) => graph.vertex(id),
        Item::Edge(id) => graph.edge(id).target(),
    };
    let declared = &model.vertices[vertex.id().index()];
    let inherits_errors = model
        .job
        .as_ref()
        .is_some_and(|job| job.settings.has_errors)
        && declared.settings.get(Setting::Parallelism).is_none();
    !declared.settings.has_errors && !declared.has_edge_errors && !inherits_errors
}

fn diagnostic(text: &str, problem: &Problem, analysis: &Analysis, options: &Options) -> Diagnostic {
    let is_overridden = |label: &Label| {
        let place = label.place;
        place
            .setting
            .is_some_and(|setting| analysis.overridden.contains(&(place.item, setting)))
    };
    let mut diagnostic = Diagnostic::from(problem);
    for label in labels(problem) {
        if let Some(span) = span(&analysis.model, label.place) {
            diagnostic = diagnostic.label(span, &label.text);
        }
    }
    if labels(problem).any(is_overridden) {
        let overrides = listed(&options.overrides, "and");
        return diagnostic.note(format!("the source is overridden by {overrides}"));
    }
    let edits = fixes::replacements(text, &analysis.model, problem.fix()).unwrap_or_default();
    edits
        .into_iter()
        .fold(diagnostic, |diagnostic, (span, text)| {
            diagnostic.edit(span, text)
        })
}

fn labels(problem: &Problem) -> impl Iterator<Item = &Label> {
    std::iter::once(problem.primary()).chain(problem.secondary())
}

fn items(problem: &Problem) -> impl Iterator<Item = Item> {
    labels(problem).map(|label| label.place.item)
}

/// The value of a setting, or else the name or arrow of its item.
fn span(model: &Model, place: Place) -> Option<Span> {
    let stated = place
        .setting
        .and_then(|setting| model.settings(place.item)?.get(setting));
    stated.map(|stated| stated.value).or(match place.item {
        Item::Job => model.job.as_ref().map(|job| job.head()),
        Item::Vertex(id) => Some(model.vertices[id.index()].name.span),
        Item::Edge(id) => Some(model.edges[id.index()].arrow),
    })
}
