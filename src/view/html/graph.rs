//! Draws the graph: a box for each stage, a card for each vertex, and a button for each subtask
//! and region. The sizes here are those of graph.css.

use super::button::{BUTTON_GAP, Button, row_width, write_rows};
use super::data::Restarts;
use super::layout::{Diagram, Layout, Point, Rect, Size};
use super::markup::{text, text_width};
use super::run::Run;
use crate::graph::JobEdge;
use crate::plan::{ExecutionGraph, ExecutionJobVertex, Stage};
use crate::view::fold::Fold;
use crate::view::words;
use std::fmt::{self, Display, Formatter};

const CELLS_PER_ROW: usize = 8;
const REGIONS_PER_ROW: usize = 3;
const LINE_HEIGHT: i32 = 16;
const CARD_PADDING: i32 = 8;
const MIN_CARD_WIDTH: i32 = 104;
/// A card with many edges grows, so that their labels fit side by side.
const PORT_WIDTH: i32 = 44;
/// Longer names and labels are cut off on the card, and shown whole beside the graph.
const MAX_TEXT_WIDTH: i32 = 280;
const MAX_LABEL_WIDTH: i32 = 150;
const ARROW_LENGTH: i32 = 7;

/// The graph, folded and ready to be measured and written.
pub struct Picture<'a> {
    plan: &'a ExecutionGraph,
    captions: Vec<Caption>,
    cards: Vec<Card>,
}

/// The caption at the left side of a stage's box.
struct Caption {
    title: String,
    slots: String,
    regions: Vec<Button>,
}

struct Card {
    lines: Vec<String>,
    cells: Vec<Button>,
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
        let mut cards = Vec::new();
        for vertex in plan.vertices() {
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
            cards.push(Card { lines, cells });
        }
        Picture {
            plan,
            captions,
            cards,
        }
    }

    fn layout(&self) -> Layout {
        let vertices = self.plan.vertices().zip(&self.cards);
        let ends = |edge: JobEdge<'_>| (edge.source().id().index(), edge.target().id().index());
        let diagram = Diagram {
            captions: self.captions.iter().map(Caption::size).collect(),
            vertices: vertices
                .map(|(vertex, card)| (vertex.stage().id().index(), card.size(vertex)))
                .collect(),
            edges: self.plan.job_graph().edges().map(ends).collect(),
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
            r#"<svg width="{width}" height="{height}" aria-label="Edges">{ARROW}"#
        )?;
        let edges = self.plan.job_graph().edges();
        for (edge, route) in edges.clone().zip(&layout.edges) {
            write_edge(out, edge, route)?;
        }
        writeln!(out, "</svg>")?;
        for (edge, label) in edges.zip(&layout.labels) {
            if let Some(Point { x, y }) = label {
                let routing = edge.routing();
                writeln!(
                    out,
                    r#"<span class="routing" style="left:{x}px;top:{y}px">{routing}</span>"#
                )?;
            }
        }
        for ((vertex, card), &place) in self.plan.vertices().zip(&self.cards).zip(&layout.vertices)
        {
            card.write(out, vertex, place)?;
        }
        writeln!(out, "</div>")
    }
}

const ARROW: &str = r#"<marker id="arrow" markerUnits="userSpaceOnUse" markerWidth="8" markerHeight="8" refX="4"><path d="M0 0H8L4 7Z"/></marker>"#;

fn write_edge(out: &mut Formatter<'_>, edge: JobEdge<'_>, route: &[Point]) -> fmt::Result {
    let ends = format_args!("{} → {}", edge.source(), edge.target());
    let name = text(words::with_stream_name(ends, edge));
    let (exchange, routing) = (edge.exchange(), edge.routing());
    write!(
        out,
        r#"<path class="edge {exchange}" data-name="{name}" d="M{} {}"#,
        route[0].x, route[0].y
    )?;
    let arrow_base = route[route.len() - 1].y - ARROW_LENGTH;
    for &[from, Point { x, y }] in route.array_windows() {
        let y = y.min(arrow_base);
        let middle = from.y.midpoint(y);
        if from.x == x {
            write!(out, "V{y}")?;
        } else {
            write!(out, "C{} {middle} {x} {middle} {x} {y}", from.x)?;
        }
    }
    writeln!(
        out,
        r#""><title>{name}: {routing}, {exchange}</title></path>"#
    )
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

impl Card {
    /// Rows are equally long, or nearly.
    fn per_row(&self) -> usize {
        let rows = self.cells.len().div_ceil(CELLS_PER_ROW);
        self.cells.len().div_ceil(rows)
    }

    fn size(&self, vertex: ExecutionJobVertex<'_>) -> Size {
        let label = vertex.job_vertex().label();
        let label_width = label.map(|label| text_width(label, 6.2).min(MAX_LABEL_WIDTH));
        let lines = self
            .lines
            .iter()
            .map(|line| text_width(line, 6.2))
            .chain(label_width);
        let text = lines
            .clone()
            .fold(text_width(vertex.name(), 7.9), i32::max)
            .min(MAX_TEXT_WIDTH);
        let rows = self.cells.chunks(self.per_row());
        let width = rows.clone().map(row_width).fold(text, i32::max) + 2 * CARD_PADDING;
        let height =
            18 + lines.count() as i32 * LINE_HEIGHT + rows.len() as i32 * (24 + BUTTON_GAP);
        let ports = vertex.inputs().len().max(vertex.outputs().len());
        let least = (ports.min(10) as i32 * PORT_WIDTH).max(MIN_CARD_WIDTH);
        Size::new(width.max(least), height + 2 * CARD_PADDING)
    }

    fn write(
        &self,
        out: &mut Formatter<'_>,
        vertex: ExecutionJobVertex<'_>,
        place: Rect,
    ) -> fmt::Result {
        let name = text(vertex);
        write!(
            out,
            r#"<div class="vertex" data-name="{name}" {}><h3>{name}</h3>"#,
            position(place)
        )?;
        if let Some(label) = vertex.job_vertex().label() {
            write!(out, r#"<p class="label">{}</p>"#, text(label))?;
        }
        for line in &self.lines {
            write!(out, "<p>{}</p>", text(line))?;
        }
        write_rows(out, &self.cells, self.per_row())?;
        writeln!(out, "</div>")
    }
}

fn position(
    Rect {
        origin: Point { x, y },
        size: Size { width, height },
    }: Rect,
) -> String {
    format!(r#"style="left:{x}px;top:{y}px;width:{width}px;height:{height}px""#)
}
