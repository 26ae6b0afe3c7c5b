//! Where the time of a run went. A vertex takes as long as its busiest subtask, so that stands for it.

use super::attempts::Attempts;
use crate::plan::ExecutionState;
use crate::report::{Attempt, Report, VertexReport};
use crate::view::html::markup::{key, percent, text};
use crate::view::words::{counted, duration};
use std::cmp::Reverse;
use std::fmt::{self, Formatter};
use std::time::Duration;

/// The table of vertices has the others.
const MAX_ROWS: usize = 8;

/// The class and the name of each part of [`Spent`].
const PARTS: [(&str, &str); 4] = [
    ("working", "Working"),
    ("repeated", "Working, in attempts that failed or restarted"),
    ("blocked", "Waiting for a consumer"),
    ("idle", "Waiting for input"),
];

/// The time of one subtask, over all its attempts.
#[derive(Clone, Copy, Default)]
pub(super) struct Spent {
    subtask: u32,
    parts: [Duration; PARTS.len()],
}

impl Spent {
    fn of(attempts: &[Attempt]) -> Self {
        let mut spent = Spent::default();
        for (age, attempt) in attempts.iter().rev().enumerate() {
            let [working, repeated, blocked, idle] = &mut spent.parts;
            let counts = age == 0 && attempt.state != ExecutionState::Failed;
            *(if counts { working } else { repeated }) += attempt.counters.busy;
            *blocked += attempt.counters.back_pressured;
            *idle += attempt.counters.idle;
            spent.subtask = attempt.subtask;
        }
        spent
    }

    pub(super) fn busy(self) -> Duration {
        self.parts[0] + self.parts[1]
    }

    fn total(self) -> Duration {
        self.parts.iter().sum()
    }
}

pub(super) fn busiest(vertex: VertexReport<'_>) -> Option<Spent> {
    let subtasks = Attempts(vertex.attempts()).by_subtask();
    subtasks.map(Spent::of).max_by_key(|spent| spent.busy())
}

pub(super) fn write(out: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    let rows = (report.vertices()).filter_map(|vertex| Some((vertex.name(), busiest(vertex)?)));
    let mut rows = Vec::from_iter(rows.filter(|(_, spent)| !spent.total().is_zero()));
    rows.sort_by_key(|(_, spent)| Reverse(spent.busy()));

    write!(out, r#"<section id="time"><h2>Where the time went</h2><p>"#)?;
    match rows.first() {
        None => write!(out, "No subtask has reported any time.")?,
        Some((name, spent)) => write!(
            out,
            "<code>{}</code> worked the longest, for {}.",
            text(name),
            duration(spent.busy())
        )?,
    }
    if report.restarts() > 0 {
        let (restarts, downtime) = (counted(report.restarts(), "restart"), report.downtime());
        write!(out, " {restarts} took {}.", duration(downtime))?;
    }
    if !rows.is_empty() {
        write!(
            out,
            "<p>The busiest subtask of each vertex, and how long it worked:</p>"
        )?;
        write_bars(out, &rows[..rows.len().min(MAX_ROWS)])?;
    }
    if let more @ 1.. = rows.len().saturating_sub(MAX_ROWS) {
        write!(out, "<p>{} worked less.", counted(more, "vertex"))?;
    }
    writeln!(out, "</section>")
}

fn write_bars(out: &mut Formatter<'_>, rows: &[(&str, Spent)]) -> fmt::Result {
    let longest = rows.iter().map(|(_, spent)| spent.total()).max();
    let share = |time| percent(time, longest.unwrap_or_default());
    write!(out, "<table>")?;
    for (name, spent) in rows {
        write!(
            out,
            r#"<tr><th scope="row">{}[{}]"#,
            text(name),
            spent.subtask
        )?;
        write!(out, r#"<td><div class="track">"#)?;
        let mut start = Duration::ZERO;
        for ((class, name), time) in PARTS.into_iter().zip(spent.parts) {
            let (left, width, amount) = (share(start), share(time), duration(time));
            if !time.is_zero() {
                write!(
                    out,
                    r#"<span class="bar {class}" role="img" style="left:{left};width:{width}" title="{name}: {amount}"></span>"#
                )?;
            }
            start += time;
        }
        writeln!(out, "</div><td>{}", duration(spent.busy()))?;
    }
    write!(out, "</table>")?;
    let is_used = |&(part, _): &(usize, _)| rows.iter().any(|row| !row.1.parts[part].is_zero());
    key(
        out,
        PARTS
            .into_iter()
            .enumerate()
            .filter(is_used)
            .map(|(_, part)| part),
    )
}
