//! A report as text.

use std::fmt::{self, Display, Formatter};

use jobgraph_runtime::plan::{Basis, Decision};
use jobgraph_runtime::wording::Column::{self, Left, Right};
use jobgraph_runtime::wording::{size, table};

use super::{CheckpointStats, Report, VertexReport};

/// How many failures are spelled out, which are the last.
const MAX_FAILURES: usize = 5;

const COLUMNS: [Column; 8] = [
    Left("vertex"),
    Right("subtasks"),
    Right("attempts"),
    Right("records in"),
    Right("records out"),
    Right("bytes out"),
    Right("spilled"),
    Right("time"),
];

impl Display for Report {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let rows: Vec<_> = self.vertices().map(row).collect();
        for line in table(COLUMNS, &rows, |cell| cell.chars().count()) {
            writeln!(out, "{line}")?;
        }
        for vertex in self.plan.vertices() {
            if let Some(decision) = vertex.decision() {
                let reason = match self.plan.vertex(decision.leader) {
                    leader if leader.id() == vertex.id() => basis(decision),
                    leader => format!("like `{leader}`"),
                };
                writeln!(
                    out,
                    "`{vertex}` was decided at parallelism {}, {reason}",
                    decision.parallelism
                )?;
            }
        }
        for line in self.vertices().filter_map(VertexReport::describe_time) {
            writeln!(out, "{line}")?;
        }
        for (name, sum) in self.user_counters() {
            writeln!(out, "counter {name}: {sum}")?;
        }
        if let Some(latest) = self.checkpoints.latest {
            let CheckpointStats {
                completed, failed, ..
            } = self.checkpoints;
            let (bytes, duration) = (size(latest.bytes), latest.duration);
            writeln!(
                out,
                "checkpoints: {completed} complete, {failed} failed; the last has {bytes} and took {duration:.2?}"
            )?;
        }
        for failure in &self.failures[self.failures.len().saturating_sub(MAX_FAILURES)..] {
            writeln!(out, "{}", failure.display(self.plan.job_graph()))?;
        }
        self.notes
            .iter()
            .try_for_each(|note| writeln!(out, "note: {note}"))?;
        write!(
            out,
            "{:.2?} in all, restarts: {}",
            self.elapsed, self.restarts
        )
    }
}

fn row(vertex: VertexReport<'_>) -> [String; COLUMNS.len()] {
    let counters = vertex.counters();
    [
        vertex.name().to_owned(),
        vertex
            .parallelism()
            .map_or("auto".to_owned(), |parallelism| parallelism.to_string()),
        vertex
            .current_attempts()
            .map(|attempt| u64::from(attempt.number) + 1)
            .sum::<u64>()
            .to_string(),
        counters.records_in.to_string(),
        counters.records_out.to_string(),
        size(counters.bytes_out),
        size(counters.bytes_spilled),
        format!("{:.2?}", vertex.elapsed()),
    ]
}

fn basis(decision: &Decision) -> String {
    let basis = match decision.basis {
        Basis::Bytes { total, .. } => format!("for {} of input", size(total)),
        Basis::Splits(splits) => format!("for its number of splits, {splits}"),
        _ => "since it reads only broadcasts".to_owned(),
    };
    if decision.limit.is_some() {
        format!("{basis} and within its limits")
    } else {
        basis
    }
}
