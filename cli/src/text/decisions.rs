//! What each `auto` vertex became, and why.

use std::io;

use jobgraph::JobGraph;
use jobgraph::plan::{Basis, Decision, ExecutionGraph, ExecutionJobVertex, Limit};
use jobgraph_runtime::wording::Column::{Left, Right};

use super::Screen;
use super::words::{counted, listed, number, size};

impl Screen<'_> {
    pub(super) fn decisions(&mut self, plan: &ExecutionGraph) -> io::Result<()> {
        let (graph, all) = (plan.job_graph(), self.all);
        let vertices = graph
            .topological_order()
            .map(|vertex| plan.vertex(vertex.id()));
        let decided: Vec<_> = vertices
            .filter_map(|vertex| Some((vertex, vertex.decision()?)))
            .collect();
        let columns = [
            Left("auto"),
            Right("becomes"),
            Left("why"),
            Left("subpartitions read"),
        ];
        self.table(columns, decided.into_iter(), |(vertex, decision)| {
            let why = if decision.leader == vertex.id() {
                basis(decision, graph) + &limit(decision, graph)
            } else {
                format!(
                    "follows {} in their forward group",
                    graph.vertex(decision.leader)
                )
            };
            [
                vertex.name().to_owned(),
                number(decision.parallelism),
                why,
                reads(vertex, all),
            ]
        })
    }
}

fn basis(decision: &Decision, graph: &JobGraph) -> String {
    match decision.basis {
        Basis::Bytes { total: 0, .. } => "`--sizes` gives it no input".to_owned(),
        Basis::Bytes { total, ranges, .. } => format!(
            "{} of input packs into {} at {} a task",
            size(total),
            counted(ranges, "range"),
            size(graph.bytes_per_task()),
        ),
        Basis::Splits(0) => "`--sizes` gives it no input splits".to_owned(),
        Basis::Splits(splits) => format!("it has {}", counted(splits, "input split")),
        Basis::OnlyBroadcasts => "it reads only broadcasts".to_owned(),
        _ => "its input".to_owned(),
    }
}

fn limit(decision: &Decision, graph: &JobGraph) -> String {
    let of = |owner| {
        if owner == decision.leader {
            String::new()
        } else {
            format!(" of {}", graph.vertex(owner))
        }
    };
    match decision.limit {
        Some(Limit::MinParallelism(owner)) => format!("; raised to min_parallelism{}", of(owner)),
        Some(Limit::MaxParallelism(owner)) => format!("; held to max_parallelism{}", of(owner)),
        _ => String::new(),
    }
}

/// All inputs that have several subpartitions are cut at the same places.
fn reads(vertex: ExecutionJobVertex<'_>, all: bool) -> String {
    let cut = vertex
        .inputs()
        .find(|input| input.subpartition_count() > Some(1));
    let ranges = cut.map(|input| input.reads().map(|range| format!("{range:?}")));
    ranges.map(|ranges| listed(ranges, all)).unwrap_or_default()
}
