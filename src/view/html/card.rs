//! The card of a vertex, with a button for its name and for each subtask. The sizes are those of
//! picture.css.

use super::button::{BUTTON_GAP, Button, row_width, write_rows};
use super::data::Restarts;
use super::edge::label_size;
use super::layout::{Rect, Size};
use super::markup::{position, text, text_width};
use super::run::Run;
use crate::graph::JobEdge;
use crate::plan::{ExecutionGraph, ExecutionJobVertex};
use crate::view::fold::Fold;
use crate::view::words;
use std::fmt::{self, Formatter};

pub const LINE_HEIGHT: i32 = 16;

const CELLS_PER_ROW: usize = 8;
const PADDING: i32 = 8;
const MIN_WIDTH: i32 = 104;
/// The room for an edge that has only its routing to show.
const PORT_WIDTH: i32 = 44;
const MAX_WIDENING_EDGES: usize = 10;
/// Longer names and labels are cut off on the card, and shown whole beside the graph.
const MAX_TEXT_WIDTH: i32 = 280;
const MAX_LABEL_WIDTH: i32 = 150;

pub struct Card<'a> {
    vertex: ExecutionJobVertex<'a>,
    lines: Vec<String>,
    cells: Vec<Button>,
}

impl<'a> Card<'a> {
    pub fn new(
        plan: &ExecutionGraph,
        vertex: ExecutionJobVertex<'a>,
        run: Option<&Run<'_>>,
        fold: Fold,
        restarts: &mut Restarts<'_>,
    ) -> Self {
        let mut lines = words::settings(vertex);
        lines.extend(run.iter().flat_map(|run| run.card_lines(vertex)));
        let mut cells = Vec::new();
        for cell in fold.cells(vertex) {
            let mut button = Button::for_cell(plan, vertex, &cell, restarts);
            if let Some(run) = run {
                button.add_attempts(run.attempts(vertex, &cell));
            }
            cells.push(button);
        }
        Card {
            vertex,
            lines,
            cells,
        }
    }

    pub fn size(&self) -> Size {
        let stated = self.vertex.job_vertex();
        let label = stated
            .label()
            .map(|label| text_width(label, 6.2).min(MAX_LABEL_WIDTH));
        let lines = self.lines.iter().map(|line| text_width(line, 6.2));
        let lines = lines.chain(label);
        let text = lines.clone().fold(text_width(stated.name(), 7.9), i32::max);
        let rows = self.cells.chunks(self.per_row());
        let width = (rows.clone().map(row_width)).fold(text.min(MAX_TEXT_WIDTH), i32::max);
        let height =
            18 + lines.count() as i32 * LINE_HEIGHT + rows.len() as i32 * (24 + BUTTON_GAP);
        let ports = ports_width(stated.inputs()).max(ports_width(stated.outputs()));
        let width = (width + 2 * PADDING).max(ports).max(MIN_WIDTH);
        Size::new(width, height + 2 * PADDING)
    }

    pub fn write(&self, out: &mut Formatter<'_>, place: Rect) -> fmt::Result {
        let (name, facts) = (text(self.vertex), text(self.lines.join("\n")));
        let place = position(place);
        write!(out, r#"<div class="vertex" data-name="{name}" {place}>"#)?;
        write!(
            out,
            r#"<button class="name" aria-label="{name}" title="{facts}">{name}</button>"#
        )?;
        if let Some(label) = self.vertex.job_vertex().label() {
            write!(out, r#"<p class="label">{}</p>"#, text(label))?;
        }
        for line in &self.lines {
            write!(out, "<p>{}</p>", text(line))?;
        }
        write_rows(out, &self.cells, self.per_row())?;
        writeln!(out, "</div>")
    }

    /// Rows are equally long, or nearly.
    fn per_row(&self) -> usize {
        let rows = self.cells.len().div_ceil(CELLS_PER_ROW);
        self.cells.len().div_ceil(rows)
    }
}

/// A card grows with its edges, so that their labels fit side by side. Edges between the same vertices
/// never part, and one of them always has a name.
fn ports_width<'g>(edges: impl ExactSizeIterator<Item = JobEdge<'g>>) -> i32 {
    let count = edges.len().min(MAX_WIDENING_EDGES) as i32;
    let wordy = edges.filter(|edge| edge.name().or(edge.label()).is_some());
    let widths = wordy.map(|edge| label_size(edge).width + 6);
    count * widths.fold(PORT_WIDTH, i32::max)
}
