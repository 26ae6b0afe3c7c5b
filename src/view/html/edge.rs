//! An edge in the picture: its line, and the label that selects it. The sizes are those of picture.css.

use super::layout::{Label, Point, Size};
use super::markup::{text, text_width};
use crate::graph::{JobEdge, Routing};
use crate::plan::IntermediateResult;
use crate::view::words;
use std::fmt::{self, Formatter};

pub const ARROW: &str = r#"<marker id="arrow" markerUnits="userSpaceOnUse" markerWidth="8" markerHeight="8" refX="4"><path d="M0 0H8L4 7Z"/></marker>"#;

const ARROW_LENGTH: i32 = 7;
const LINE_HEIGHT: i32 = 13;
/// Longer lines are cut off in the picture, and shown whole beside it.
const MAX_LINE_WIDTH: i32 = 120;

fn label_lines(edge: JobEdge<'_>) -> Vec<String> {
    let label = edge.label().map(str::to_owned);
    let name = edge.name().map(|name| format!("as {name}"));
    let lines = [Some(edge.routing().to_string()), label, name];
    lines.into_iter().flatten().collect()
}

pub fn label_size(edge: JobEdge<'_>) -> Size {
    let lines = label_lines(edge);
    let widths = lines.iter().map(|line| text_width(line, 5.9) + 2);
    let width = widths.max().unwrap_or(0).min(MAX_LINE_WIDTH);
    Size::new(width + 10, lines.len() as i32 * LINE_HEIGHT + 4)
}

pub fn write_line(out: &mut Formatter<'_>, edge: JobEdge<'_>, route: &[Point]) -> fmt::Result {
    let path = fmt::from_fn(|out| {
        write!(out, "M{} {}", route[0].x, route[0].y)?;
        let arrow_base = route[route.len() - 1].y - ARROW_LENGTH;
        route
            .array_windows()
            .try_for_each(|&[from, Point { x, y }]| {
                let y = y.min(arrow_base);
                let middle = from.y.midpoint(y);
                match from.x == x {
                    true => write!(out, "V{y}"),
                    false => write!(out, "C{} {middle} {x} {middle} {x} {y}", from.x),
                }
            })
    });
    let exchange = edge.exchange();
    writeln!(
        out,
        r#"<g><path class="edge {exchange}" d="{path}"/><path class="reach" d="{path}"/></g>"#
    )
}

/// Where its text has no room, the label is a dot.
pub fn write_label(
    out: &mut Formatter<'_>,
    result: IntermediateResult<'_>,
    label: Label,
) -> fmt::Result {
    let edge = result.edge();
    let (source, target) = (edge.source(), edge.target());
    let reader = text(words::with_stream_name(target, edge));
    let (id, from, to) = (edge.id().index(), source.id().index(), target.id().index());
    let (routing, facts) = (text(words::routing(edge)), text(facts(result)));
    write!(
        out,
        r#"<button class="routing" aria-label="{} → {reader}" title="{facts}""#,
        text(source)
    )?;
    write!(
        out,
        r#" data-edge="{id}" data-from="{from}" data-to="{to}""#
    )?;
    write!(out, r#" data-reader="{reader}" data-routing="{routing}""#)?;
    let Point { x, y } = label.middle;
    write!(out, r#" style="left:{x}px;top:{y}px"#)?;
    if !label.has_room {
        return writeln!(out, r#""></button>"#);
    }
    write!(out, r#";width:{}px">"#, label_size(edge).width)?;
    for line in label_lines(edge) {
        write!(out, "<span>{}</span>", text(line))?;
    }
    writeln!(out, "</button>")
}

fn facts(result: IntermediateResult<'_>) -> String {
    let edge = result.edge();
    let meaning = match edge.routing() {
        Routing::Forward => "Each subtask sends to the one with its index",
        Routing::Rescale => "Each subtask spreads its records over its own share of the consumers",
        Routing::Rebalance => "Each subtask spreads its records over all consumers",
        Routing::Hash => "Records with equal keys go to the same consumer",
        Routing::Broadcast => "Every record goes to every consumer",
        _ => "A function of each record picks its consumer",
    };
    let exchange = match edge.is_blocking() {
        true => "Blocking: stored, and read once its producers have finished",
        false => "Pipelined: read while its producers run",
    };
    format!("Routing: {}\n{meaning}\n{exchange}", words::routing(edge))
}
