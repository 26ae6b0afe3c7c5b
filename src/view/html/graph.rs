//! Draws the graph: a box for each stage, and in them the cards and the edges. The sizes are those of
//! picture.css.

use super::button::{BUTTON_GAP, Button, row_width, write_rows};
use super::card::{Card, LINE_HEIGHT};
use super::data::Restarts;
use super::edge::{self, ARROW};
use super::layout::{Diagram, Layout, Rect, Size};
use super::markup::{position, text_width};
use super::run::Run;
use crate::graph::JobEdge;
use crate::plan::{ExecutionGraph, Stage};
use crate::view::fold::Fold;
use crate::view::words;
use std::fmt::{self, Display, Formatter};

const REGIONS_PER_ROW: usize = 3;

/// The graph, folded and ready to be measured and written.
pub struct Picture<'a> {
    plan: &'a ExecutionGraph,
    captions: Vec<Caption>,
    cards: Vec<Card<'a>>,
}

/// The caption at the left side of a stage's box.
struct Caption {
    title: String,
    slots: String,
    regions: Vec<Button>,
}

impl<'a> Picture<'a> {
    pub fn new(
        plan: &'a ExecutionGraph,
        run: Option<&Run<'_>>,
        fold: Fold,
        restarts: &mut Restarts<'_>,
    ) -> Self {
        let mut captions = Vec::new();
        for stage in plan.stages() {
            let bands = fold.bands(stage).into_iter();
            let regions = bands.map(|band| Button::for_band(plan, &band, restarts));
            captions.push(Caption::new(stage, regions.collect()));
        }
        let cards = (plan.vertices()).map(|vertex| Card::new(plan, vertex, run, fold, restarts));
        Picture {
            plan,
            captions,
            cards: cards.collect(),
        }
    }

    fn layout(&self) -> Layout {
        let vertices = self.plan.vertices().zip(&self.cards);
        let ends = |edge: JobEdge<'_>| (edge.source().id().index(), edge.target().id().index());
        let edges = self.plan.job_graph().edges();
        let diagram = Diagram {
            captions: self.captions.iter().map(Caption::size).collect(),
            vertices: vertices
                .map(|(vertex, card)| (vertex.stage().id().index(), card.size()))
                .collect(),
            edges: edges.clone().map(ends).collect(),
            labels: edges.map(edge::label_size).collect(),
        };
        diagram.layout()
    }
}

impl Display for Picture<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let layout = self.layout();
        let Size { width, height } = layout.size;
        writeln!(
            out,
            r#"<div id="canvas" style="width:{width}px;height:{height}px">"#
        )?;
        for (caption, &place) in self.captions.iter().zip(&layout.stages) {
            caption.write(out, place)?;
        }
        writeln!(
            out,
            r#"<svg width="{width}" height="{height}" aria-hidden="true">{ARROW}"#
        )?;
        for (edge, route) in self.plan.job_graph().edges().zip(&layout.edges) {
            edge::write_line(out, edge, route)?;
        }
        writeln!(out, "</svg>")?;
        // The arrow keys go in this order: a vertex, its subtasks, and the edges that leave it.
        let cards = self.cards.iter().zip(&layout.vertices);
        for (vertex, (card, &place)) in self.plan.vertices().zip(cards) {
            card.write(out, place)?;
            for result in vertex.outputs() {
                edge::write_label(out, result, layout.labels[result.id().index()])?;
            }
        }
        writeln!(out, "</div>")
    }
}

impl Caption {
    fn new(stage: Stage<'_>, regions: Vec<Button>) -> Self {
        let (title, slots) = match stage.regions().len() as u32 {
            0 => (
                "Undecided".to_owned(),
                format!("≥ {}", words::counted(stage.min_slots_bound(), "slot")),
            ),
            count => (
                words::counted(count, "region"),
                words::slots(stage.regions()),
            ),
        };
        Caption {
            title,
            slots,
            regions,
        }
    }

    /// Folded regions have long names, so each gets a row.
    fn per_row(&self) -> usize {
        if self.regions.iter().all(Button::is_one_region) {
            REGIONS_PER_ROW
        } else {
            1
        }
    }

    fn size(&self) -> Size {
        let rows = self.regions.chunks(self.per_row());
        let text = text_width(&self.title, 7.9).max(text_width(&self.slots, 6.2));
        let width = rows.clone().map(row_width).fold(text, i32::max);
        Size::new(
            width + 20,
            24 + 2 * LINE_HEIGHT + rows.len() as i32 * (20 + BUTTON_GAP),
        )
    }

    fn write(&self, out: &mut Formatter<'_>, place: Rect) -> fmt::Result {
        let Caption {
            title,
            slots,
            regions,
        } = self;
        let class = if regions.is_empty() {
            "stage undecided"
        } else {
            "stage"
        };
        write!(
            out,
            r#"<div class="{class}" {}><p><b>{title}</b><p>{slots}</p>"#,
            position(place)
        )?;
        write_rows(out, regions, self.per_row())?;
        writeln!(out, "</div>")
    }
}
