//! Flink's plan JSON as a graph.

use jobgraph::JobGraph;
use jobgraph::flink::{JobPlan, PlanError};
use jobgraph::language::{Diagnostic, Severity, Source};

use super::Loaded;
use crate::args::Selection;
use crate::failure;

pub fn load(source: &Source, selection: &Selection) -> Result<Loaded, Vec<Diagnostic>> {
    let located = |diagnostic: Diagnostic| diagnostic.in_file(source.name(), None);
    let mut plan =
        JobPlan::from_json(source.text()).map_err(|error| vec![invalid_plan(source, &error)])?;
    let graph = apply(selection, &mut plan).map_err(|error| vec![located(*error)])?;
    let problems = graph.check();
    let notes = plan
        .notes()
        .into_iter()
        .map(|note| Diagnostic::plain(Severity::Note, "flink_plan", note));
    let diagnostics: Vec<_> = problems
        .iter()
        .map(Diagnostic::from)
        .chain(notes)
        .map(located)
        .collect();
    if diagnostics.iter().any(Diagnostic::is_error) {
        return Err(diagnostics);
    }
    Ok(Loaded { graph, diagnostics })
}

fn apply(selection: &Selection, plan: &mut JobPlan) -> Result<JobGraph, Box<Diagnostic>> {
    // Set parallelism on the plan: like Flink, it allows unequal ends on a forward edge.
    let mut others = selection.overrides.clone();
    others.retain(|change| {
        change
            .parallelism()
            .is_none_or(|(name, to)| plan.rescale(name, to).is_err())
    });

    let mut graph = plan.graph();
    for change in others {
        graph = change
            .apply(&graph)
            .map_err(|error| failure::error("invalid_override", error))?;
    }
    if let Some(job) = selection
        .job
        .as_deref()
        .filter(|&job| Some(job) != graph.name())
    {
        let error = failure::error("unknown_job", format!("no job is named `{job}`"));
        return Err(error
            .advise("a Flink plan holds one job: leave out `--job`")
            .into());
    }
    Ok(graph)
}

fn invalid_plan(source: &Source, error: &PlanError) -> Diagnostic {
    let position = match *error {
        PlanError::Json { line, column, .. } => Some((line, column.max(1))),
        _ => None,
    };
    failure::error("invalid_flink_plan", error)
        .advise(error.help().unwrap_or_default())
        .in_file(source.name(), position)
}
