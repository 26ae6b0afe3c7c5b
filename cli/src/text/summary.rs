//! The summary at the top of a plan.

use std::io;

use jobgraph::plan::ExecutionGraph;

use super::Screen;
use super::words::{counted, listed, number, runs, share, size};

const UNDECIDED: &str = "known once `auto` is decided";

impl Screen<'_> {
    pub(super) fn summary(&mut self, plan: &ExecutionGraph) -> io::Result<()> {
        let (graph, bold) = (plan.job_graph(), self.bold);
        let title = graph
            .name()
            .map_or("job".to_owned(), |name| format!("job {name}"));
        let vertices = counted(graph.vertices().len(), "vertex");
        let edges = counted(graph.edges().len(), "edge");
        writeln!(self.out, "{bold}{title}{bold:#}: {vertices}, {edges}\n")?;

        self.fact("subtasks", subtasks(plan))?;
        self.fact("regions", regions(plan))?;
        self.fact("slots", slots(plan))?;
        self.fact("network memory", network_memory(plan))?;
        self.fact("one failure", failure(plan))
    }

    pub(super) fn fact(&mut self, question: &str, answer: String) -> io::Result<()> {
        let bold = self.bold;
        writeln!(self.out, "  {bold}{question:14}{bold:#}  {answer}")
    }
}

fn subtasks(plan: &ExecutionGraph) -> String {
    if plan.is_complete() {
        return number(plan.subtask_count());
    }
    let vertices = plan.job_graph().vertices();
    let ranges = vertices.clone().map(|vertex| vertex.parallelism_range());
    let least: u64 = ranges.clone().map(|range| u64::from(*range.start())).sum();
    let most: u64 = ranges.map(|range| u64::from(*range.end())).sum();
    let undecided: Vec<_> = vertices.filter(|vertex| vertex.is_auto()).collect();
    let undecided = listed(undecided.iter(), false);
    format!(
        "{} to {}, as `auto` is decided for {undecided}",
        number(least),
        number(most)
    )
}

fn regions(plan: &ExecutionGraph) -> String {
    let count = number(plan.regions().len());
    if plan.is_complete() {
        count
    } else {
        format!("{count} at the start, and more with each decision")
    }
}

fn slots(plan: &ExecutionGraph) -> String {
    let needed = plan.min_slots_bound();
    let widest = plan.regions().find(|region| region.slots() == needed);
    match widest {
        Some(_) if plan.is_complete() && plan.regions().len() == 1 => {
            format!(
                "{} needed, since the whole job is one region",
                number(needed)
            )
        }
        Some(region) if plan.is_complete() && needed > 1 => {
            let members = runs(region.runs(), plan.job_graph(), false);
            format!("{} needed, for the region of {members}", number(needed))
        }
        _ if plan.is_complete() => format!("{} needed", number(needed)),
        _ => format!("at least {} needed", number(needed)),
    }
}

fn network_memory(plan: &ExecutionGraph) -> String {
    let groups = plan.slot_groups();
    let known = groups
        .iter()
        .map(|group| Some((group.network_memory?, group.name)));
    match known
        .collect::<Option<Vec<_>>>()
        .and_then(|known| known.into_iter().max())
    {
        None => UNDECIDED.to_owned(),
        Some((bytes, _)) if groups.len() == 1 => format!("{} per slot", size(bytes)),
        Some((bytes, name)) => format!("up to {} per slot, in slot group {name}", size(bytes)),
    }
}

fn failure(plan: &ExecutionGraph) -> String {
    let summary = plan.is_complete().then(|| plan.restart_summary()).flatten();
    let Some((summary, worst)) = summary.and_then(|it| Some((it, plan.subtask(it.worst)?))) else {
        return format!("{UNDECIDED}; `jobgraph simulate` decides it");
    };
    let largest = share(summary.largest, plan.subtask_count());
    if plan.regions().len() == 1 {
        return format!("restarts {largest}");
    }
    let sampled = if summary.exact {
        ""
    } else {
        " (from a sample)"
    };
    format!(
        "restarts up to {largest}, if {worst} fails; typically {}{sampled}",
        number(summary.typical)
    )
}
