//! Writes a drawing in Graphviz's DOT language.

use super::drawing::{Drawing, Kind, Level};
use crate::plan::ExecutionGraph;
use std::fmt;

/// Boxes are filled and lines are mid-grey, so the picture suits a light or a dark background.
const STYLE: &str = r##"  graph [rankdir=LR, bgcolor=transparent, fontname=Helvetica, fontsize=11, nodesep=0.3, ranksep=0.35]
  graph [style="rounded,filled", fillcolor="#e9f0fa", pencolor="#a9bddb", fontcolor="#39475c", labeljust=l]
  node [shape=box, style="rounded,filled", fillcolor=white, color="#5f6b7c", fontname=Helvetica, fontsize=12]
  edge [color="#707c8d", fontcolor="#707c8d", fontname=Helvetica, fontsize=11, arrowsize=0.7, penwidth=1.3]
"##;

/// Draws a plan for [Graphviz](https://graphviz.org). Pipelined edges are solid, and blocking ones
/// dashed.
pub fn dot(plan: &ExecutionGraph, level: Level) -> String {
    let drawing = Drawing::new(plan, level);
    fmt::from_fn(|out| write_graph(out, &drawing)).to_string()
}

fn write_graph(out: &mut fmt::Formatter<'_>, drawing: &Drawing) -> fmt::Result {
    writeln!(out, "digraph plan {{\n{STYLE}")?;
    for (id, cluster) in drawing.clusters.iter().enumerate() {
        writeln!(out, "  subgraph cluster_{id} {{")?;
        writeln!(out, "    label={}", quoted(&cluster.title))?;
        write_nodes(out, "    ", drawing, &cluster.nodes)?;
        writeln!(out, "  }}")?;
    }
    write_nodes(out, "  ", drawing, &drawing.unclustered)?;
    for link in &drawing.links {
        let style = if link.is_dashed { "dashed" } else { "solid" };
        write!(out, "  n{} -> n{} [style={style}", link.from, link.to)?;
        if let Some(label) = &link.label {
            // Pad the label, which Graphviz would place right against its line.
            write!(out, ", label={}", quoted(&format!(" {label} ")))?;
        } else if link.is_dashed {
            // Without a label to stretch it, a line between two boxes is too short to show dashes.
            write!(out, ", minlen=2")?;
        }
        writeln!(out, "]")?;
    }
    writeln!(out, "}}")
}

fn write_nodes(
    out: &mut fmt::Formatter<'_>,
    indent: &str,
    drawing: &Drawing,
    ids: &[usize],
) -> fmt::Result {
    ids.iter().try_for_each(|&id| {
        let node = &drawing.nodes[id];
        let style = match node.kind {
            Kind::Task => "",
            Kind::Undecided => r#", style="rounded,filled,dotted""#,
            Kind::Partition => r##", style=filled, fillcolor="#fdf3d7", fontsize=10, height=0.25"##,
            Kind::Group => r##", style=filled, fillcolor="#ddf3e4", fontsize=10, height=0.25"##,
        };
        let label = quoted(&node.lines.join("\n"));
        writeln!(out, "{indent}n{id} [label={label}{style}]")
    })
}

/// Inside quotes, Graphviz reads both backslash escapes and HTML entities.
fn quoted(text: &str) -> String {
    let text = text.replace('\\', r"\\").replace('"', r#"\""#);
    format!(r#""{}""#, text.replace('&', "&amp;").replace('\n', r"\n"))
}
