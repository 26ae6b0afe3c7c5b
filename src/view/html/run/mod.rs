//! What a run's report adds to the page: its outcome, records and bytes, attempts and a timeline.

mod attempts;
mod outcome;
mod time;
mod timeline;

use super::markup::table;
use crate::plan::ExecutionJobVertex;
use crate::report::{Report, VertexReport};
use crate::view::fold::Cell;
use crate::view::words;
pub use attempts::Attempts;
use std::fmt::{self, Formatter};

/// A report, with its vertices indexed by id.
#[derive(Clone, Debug)]
pub struct Run<'a> {
    report: &'a Report,
    vertices: Vec<VertexReport<'a>>,
}

impl<'a> Run<'a> {
    pub fn new(report: &'a Report) -> Self {
        Run {
            report,
            vertices: report.vertices().collect(),
        }
    }

    /// For the top of the page.
    pub fn figures(&self) -> [(&'static str, String); 2] {
        [
            ("Time", words::duration(self.report.elapsed())),
            ("Restarts", words::number(self.report.restarts())),
        ]
    }

    /// For the card of a vertex.
    pub fn card_lines(
        &self,
        vertex: ExecutionJobVertex<'_>,
    ) -> impl Iterator<Item = String> + use<> {
        attempts::traffic(self.vertices[vertex.id().index()].counters())
    }

    pub fn attempts(&self, vertex: ExecutionJobVertex<'_>, cell: &Cell) -> Attempts<'a> {
        let all = self.vertices[vertex.id().index()].attempts();
        let indices = cell.indices.clone().unwrap_or_default();
        let [start, end] = [indices.start, indices.end]
            .map(|index| all.partition_point(|attempt| attempt.subtask < index));
        Attempts(&all[start..end])
    }

    /// What the page opens with.
    pub fn write_outcome(&self, out: &mut Formatter<'_>) -> fmt::Result {
        writeln!(out, r#"<div id="outcome">"#)?;
        outcome::write(out, self.report)?;
        time::write(out, self.report)?;
        writeln!(out, "</div>")
    }

    pub fn failures_json(&self) -> String {
        Vec::from_iter(self.report.failures().iter().map(outcome::json)).join(",")
    }

    pub fn write_table(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let columns = [
            "Vertex",
            "Attempts",
            "Records in",
            "Records out",
            "Bytes in",
            "Bytes out",
            "Spilled",
            "Running",
            "Busiest subtask",
        ];
        let rows = self.vertices.iter().map(|&vertex| {
            let counters = vertex.counters();
            vec![
                vertex.name().to_owned(),
                words::number(Attempts(vertex.attempts()).count()),
                words::number(counters.records_in),
                words::number(counters.records_out),
                words::size(counters.bytes_in),
                words::size(counters.bytes_out),
                words::size(counters.bytes_spilled),
                words::duration(vertex.elapsed()),
                words::duration(time::busiest(vertex).unwrap_or_default().busy()),
            ]
        });
        table(out, "Vertices", &columns, rows)
    }
}
