//! The tables of vertices, edges and slot groups.

use std::io;

use jobgraph::plan::{ExecutionGraph, ExecutionJobVertex};
use jobgraph_runtime::wording::Column::{Left, Right};

use super::Screen;
use super::words::{listed, number, short_label, size};

impl Screen<'_> {
    pub(super) fn vertices(&mut self, plan: &ExecutionGraph) -> io::Result<()> {
        let all = self.all;
        let columns = [
            Left("vertex"),
            Right("parallelism"),
            Right("max"),
            Left("co-location"),
            Left("label"),
        ];
        self.table(columns, plan.job_graph().topological_order(), |vertex| {
            [
                vertex.name().to_owned(),
                parallelism(plan.vertex(vertex.id())),
                number(vertex.max_parallelism()),
                vertex.colocation_group().unwrap_or_default().to_owned(),
                short_label(vertex.label().unwrap_or_default(), all),
            ]
        })
    }

    /// Lists the edges in topological order, like the vertices.
    pub(super) fn edges(&mut self, plan: &ExecutionGraph) -> io::Result<()> {
        let edges: Vec<_> = plan
            .job_graph()
            .topological_order()
            .flat_map(|v| v.inputs())
            .collect();
        let columns = [
            Left("edge"),
            Left("routing"),
            Left("exchange"),
            Right("groups"),
        ];
        self.table(columns, edges.into_iter(), |edge| {
            let groups = match plan.result(edge.id()).groups().len() {
                0 => "?".to_owned(),
                count => number(count),
            };
            [
                edge.to_string(),
                edge.routing().to_string(),
                edge.exchange().to_string(),
                groups,
            ]
        })
    }

    /// Skipped for a single slot group, which the summary covers.
    pub(super) fn slot_groups(&mut self, plan: &ExecutionGraph) -> io::Result<()> {
        let (groups, all) = (plan.slot_groups(), self.all);
        if groups.len() == 1 {
            return Ok(());
        }
        let columns = [
            Left("slot group"),
            Right("network memory"),
            Left("vertices"),
        ];
        self.table(columns, groups.into_iter(), |group| {
            [
                group.name.to_owned(),
                group.network_memory.map_or("?".to_owned(), size),
                listed(group.vertices.iter().map(|&id| plan.vertex(id)), all),
            ]
        })
    }
}

fn parallelism(vertex: ExecutionJobVertex<'_>) -> String {
    match vertex.parallelism() {
        Some(decided) if vertex.job_vertex().is_auto() => format!("auto: {}", number(decided)),
        Some(fixed) => number(fixed),
        None => "auto".to_owned(),
    }
}
