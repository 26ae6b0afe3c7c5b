//! Flink's plan JSON as a graph.

use jobgraph::JobGraph;
use jobgraph::flink::{JobPlan, PlanError};
use jobgraph::language::Source;

use super::Loaded;
use crate::args::Selection;
use crate::diagnostic::{Diagnostic, Level, Message};

pub fn load(source: &Source, selection: &Selection) -> Result<Loaded, Vec<Diagnostic>> {
    let located = |message: Message| Diagnostic::from(message.file(source.name()));
    let (plan, graph) = import(source, selection).map_err(|error| vec![located(*error)])?;
    let problems = graph.check();
    let notes = plan
        .notes()
        .into_iter()
        .map(|note| Message::new(Level::Note, "flink_plan", note));
    let remarks: Vec<_> = problems
        .iter()
        .map(Message::from)
        .chain(notes)
        .map(located)
        .collect();
    if remarks.iter().any(Diagnostic::is_error) {
        return Err(remarks);
    }
    Ok(Loaded { graph, remarks })
}

fn import(source: &Source, selection: &Selection) -> Result<(JobPlan, JobGraph), Box<Message>> {
    let mut plan = JobPlan::from_json(source.text()).map_err(|error| invalid_plan(&error))?;
    // The plan rescales as Flink does, where a graph would refuse to split a forward group.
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
            .map_err(|error| Message::error("invalid_override", error))?;
    }
    if let Some(job) = selection
        .job
        .as_deref()
        .filter(|&job| Some(job) != graph.name())
    {
        let error = Message::error("unknown_job", format!("no job is named `{job}`"));
        return Err(error
            .help("a Flink plan holds one job: leave out `--job`")
            .into());
    }
    Ok((plan, graph))
}

fn invalid_plan(error: &PlanError) -> Message {
    let mut message = Message::error("invalid_flink_plan", error);
    message.help = error.help().map(str::to_owned);
    if let &PlanError::Json { line, column, .. } = error {
        message.position = Some((line, column.max(1)));
    }
    message
}
