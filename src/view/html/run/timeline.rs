//! A row for each cell of the picture, with a bar for each attempt and for the waits between them.

use super::Run;
use super::attempts::{Attempts, is_delayed, outcome};
use crate::view::fold::Fold;
use crate::view::html::markup::{key, percent, text};
use crate::view::words::{counted, duration};
use std::collections::BTreeMap;
use std::fmt::{self, Formatter};
use std::time::Duration;

const KEY: [(&str, &str); 5] = [
    ("finished", "Finished"),
    ("failed", "Failed"),
    ("cancelled", "Cancelled"),
    ("running", "Running"),
    ("down", "Waiting to restart"),
];

impl Run<'_> {
    pub fn write_timeline(&self, out: &mut Formatter<'_>, fold: Fold) -> fmt::Result {
        let elapsed = self.report.elapsed();
        let (half, whole) = (duration(elapsed / 2), duration(elapsed));
        writeln!(
            out,
            r#"<section id="timeline"><h2>Timeline</h2><div class="scroll"><table>
<thead><tr><th>Subtasks<th><div class="axis"><span>0</span><span>{half}</span><span>{whole}</span></div><tbody>"#
        )?;
        for vertex in self.report.plan().vertices() {
            for cell in fold.cells(vertex) {
                let name = text(cell.name(vertex));
                write!(out, r#"<tr><th scope="row">{name}<td><div class="track">"#)?;
                write_bars(out, self.attempts(vertex, &cell), elapsed)?;
                writeln!(out, "</div>")?;
            }
        }
        write!(out, "</table></div>")?;
        key(out, KEY.into_iter())?;
        writeln!(out, "</section>")
    }
}

/// Attempts with the same number and outcome share a bar, from the first start to the last end.
fn write_bars(out: &mut Formatter<'_>, attempts: Attempts<'_>, elapsed: Duration) -> fmt::Result {
    let mut bars = BTreeMap::new();
    let mut add = |number: u32, class, from: Duration, to: Duration| {
        let bar = bars.entry((number, class));
        let (start, end, subtasks) = bar.or_insert((from, to, 0_u32));
        (*start, *end, *subtasks) = (from.min(*start), to.max(*end), *subtasks + 1);
    };
    for subtask in attempts.by_subtask() {
        for [earlier, next] in subtask.array_windows() {
            // The output of one that had finished served until some later failure.
            if let Some(ended) = earlier.ended.filter(|_| outcome(earlier) != "finished") {
                add(next.number, "down", ended, next.started);
            }
        }
        for attempt in subtask.iter().filter(|attempt| !is_delayed(attempt)) {
            let end = attempt.ended.unwrap_or(elapsed);
            add(attempt.number, outcome(attempt), attempt.started, end);
        }
    }
    for ((number, class), (start, end, subtasks)) in bars {
        let [left, width] = [start, end.saturating_sub(start)].map(|time| percent(time, elapsed));
        let (subtasks, start, end) = (counted(subtasks, "subtask"), duration(start), duration(end));
        let state = if class == "down" { "waiting" } else { class };
        write!(
            out,
            r#"<span class="bar {class}" role="img" style="left:{left};width:{width}""#
        )?;
        write!(
            out,
            r#" title="Attempt {number}, {subtasks}: {state}, {start} to {end}"></span>"#
        )?;
    }
    Ok(())
}
