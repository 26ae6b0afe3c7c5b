//! What a run's report adds to the page: records, bytes, attempts and a timeline.

use super::markup::{table, text};
use crate::plan::{ExecutionJobVertex, ExecutionState};
use crate::report::{Attempt, Counters, Report, VertexReport};
use crate::view::fold::{Cell, Fold};
use crate::view::words;
use std::collections::BTreeMap;
use std::fmt::{self, Formatter};
use std::time::Duration;

pub const LEGEND: &str = r#"
<p><span class="swatch retried"></span>Failed or restarted in this run"#;

const TIMELINE_LEGEND: &str = r#"<p class="key"><span class="bar finished"></span>Finished
<span class="bar failed"></span>Failed <span class="bar cancelled"></span>Cancelled
<span class="bar running"></span>Running</p>"#;

/// A report, with its vertices indexed by id.
#[derive(Clone, Debug)]
pub struct Run<'a> {
    report: &'a Report,
    vertices: Vec<VertexReport<'a>>,
}

/// The attempts of the subtasks in one cell, by subtask and then oldest first.
#[derive(Clone, Copy)]
pub struct Attempts<'a>(&'a [Attempt]);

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
            ("Time", duration(self.report.elapsed())),
            ("Restarts", words::number(self.report.restarts())),
        ]
    }

    /// For the card of a vertex.
    pub fn card_lines(
        &self,
        vertex: ExecutionJobVertex<'_>,
    ) -> impl Iterator<Item = String> + use<> {
        traffic(self.vertices[vertex.id().index()].counters())
    }

    pub fn attempts(&self, vertex: ExecutionJobVertex<'_>, cell: &Cell) -> Attempts<'a> {
        let all = self.vertices[vertex.id().index()].attempts();
        let indices = cell.indices.clone().unwrap_or_default();
        let [start, end] = [indices.start, indices.end]
            .map(|index| all.partition_point(|attempt| attempt.subtask < index));
        Attempts(&all[start..end])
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
            "Time",
        ];
        let rows = self.vertices.iter().map(|vertex| {
            let counters = vertex.counters();
            vec![
                vertex.name().to_owned(),
                words::number(Attempts(vertex.attempts()).count()),
                words::number(counters.records_in),
                words::number(counters.records_out),
                words::size(counters.bytes_in),
                words::size(counters.bytes_out),
                words::size(counters.bytes_spilled),
                duration(vertex.elapsed()),
            ]
        });
        table(out, "Vertices", &columns, rows)
    }

    pub fn write_timeline(&self, out: &mut Formatter<'_>, fold: Fold) -> fmt::Result {
        let elapsed = self.report.elapsed();
        write!(
            out,
            r#"<section id="timeline"><h2>Timeline</h2><div class="scroll"><table>"#
        )?;
        write!(
            out,
            r#"<thead><tr><th>Subtasks<th><div class="axis"><span>0</span>"#
        )?;
        writeln!(
            out,
            "<span>{}</span><span>{}</span></div><tbody>",
            duration(elapsed / 2),
            duration(elapsed)
        )?;
        for vertex in self.report.plan().vertices() {
            for cell in fold.cells(vertex) {
                write!(
                    out,
                    r#"<tr><th scope="row">{}<td><div class="track">"#,
                    text(cell.name(vertex))
                )?;
                self.attempts(vertex, &cell).write_bars(out, elapsed)?;
                writeln!(out, "</div>")?;
            }
        }
        writeln!(out, "</table></div>{TIMELINE_LEGEND}</section>")
    }
}

impl<'a> Attempts<'a> {
    pub fn failed_or_restarted(self) -> bool {
        self.0
            .iter()
            .any(|attempt| attempt.number > 0 || attempt.failure.is_some())
    }

    /// For the panel beside the graph.
    pub fn facts(self) -> Vec<String> {
        let mut facts = vec![words::counted(self.count(), "attempt")];
        facts.extend(traffic(self.latest().map(|attempt| attempt.counters).sum()));
        facts.extend(self.0.iter().rev().find_map(|attempt| {
            let Attempt {
                subtask,
                number,
                failure,
                ..
            } = attempt;
            Some(format!(
                "Attempt {number} of subtask {subtask} failed: {}",
                failure.as_ref()?
            ))
        }));
        facts
    }

    /// Counted by their numbers, since a report keeps only the last few of each subtask.
    fn count(self) -> u64 {
        self.latest()
            .map(|attempt| u64::from(attempt.number) + 1)
            .sum()
    }

    fn latest(self) -> impl Iterator<Item = &'a Attempt> {
        self.0
            .chunk_by(|a, b| a.subtask == b.subtask)
            .filter_map(<[Attempt]>::last)
    }

    /// Attempts with the same number and outcome share a bar, from the first start to the last end.
    fn write_bars(self, out: &mut Formatter<'_>, elapsed: Duration) -> fmt::Result {
        let mut bars = BTreeMap::new();
        for attempt in self.0 {
            let outcome = match attempt.state {
                ExecutionState::Finished => "finished",
                ExecutionState::Failed => "failed",
                ExecutionState::Cancelling | ExecutionState::Cancelled => "cancelled",
                _ => "running",
            };
            let bar = bars.entry((attempt.number, outcome));
            let (start, end, subtasks) = bar.or_insert((Duration::MAX, Duration::ZERO, 0_u32));
            *start = attempt.started.min(*start);
            *end = attempt.ended.unwrap_or(elapsed).max(*end);
            *subtasks += 1;
        }
        let percent =
            |time: Duration| 100.0 * time.div_duration_f64(elapsed.max(Duration::from_nanos(1)));
        for ((number, outcome), (start, end, subtasks)) in bars {
            let (left, width) = (percent(start), percent(end.saturating_sub(start)));
            let (subtasks, start, end) = (
                words::counted(subtasks, "subtask"),
                duration(start),
                duration(end),
            );
            write!(
                out,
                r#"<span class="bar {outcome}" role="img" style="left:{left:.2}%;width:{width:.2}%""#
            )?;
            write!(
                out,
                r#" title="Attempt {number} of {subtasks}: {outcome}, {start} to {end}"></span>"#
            )?;
        }
        Ok(())
    }
}

/// `in: 12 records, 96 B`, and the same for what went out. A side with no records is left out.
fn traffic(counters: Counters) -> impl Iterator<Item = String> {
    let sides = [
        ("in", counters.records_in, counters.bytes_in),
        ("out", counters.records_out, counters.bytes_out),
    ];
    let used = sides.into_iter().filter(|&(_, records, _)| records > 0);
    used.map(|(side, records, bytes)| {
        format!(
            "{side}: {}, {}",
            words::counted(records, "record"),
            words::size(bytes)
        )
    })
}

fn duration(time: Duration) -> String {
    format!("{time:.1?}")
}
