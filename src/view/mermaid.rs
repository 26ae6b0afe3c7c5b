//! Writes a drawing as a Mermaid flowchart.

use super::drawing::{Drawing, Kind, Level};
use crate::plan::ExecutionGraph;
use std::fmt::{self, Write};

/// Draws a plan as a [Mermaid](https://mermaid.js.org) flowchart, which GitHub renders in Markdown.
/// Pipelined edges are solid, and blocking ones dotted.
pub fn mermaid(plan: &ExecutionGraph, level: Level) -> String {
    let drawing = Drawing::new(plan, level);
    fmt::from_fn(|out| write_flowchart(out, &drawing)).to_string()
}

fn write_flowchart(out: &mut fmt::Formatter<'_>, drawing: &Drawing) -> fmt::Result {
    writeln!(out, "flowchart LR")?;
    for (id, cluster) in drawing.clusters.iter().enumerate() {
        writeln!(out, r#"  subgraph s{id} ["{}"]"#, escaped(&cluster.title))?;
        // Without this, a box that no arrow leaves would be drawn from the top down.
        writeln!(out, "    direction LR")?;
        for &node in &cluster.nodes {
            writeln!(out, "    {}", declaration(drawing, node))?;
        }
        writeln!(out, "  end")?;
    }
    for &node in &drawing.unclustered {
        writeln!(out, "  {}", declaration(drawing, node))?;
    }
    for link in &drawing.links {
        let arrow = if link.is_dashed { "-.->" } else { "-->" };
        write!(out, "  n{} {arrow}", link.from)?;
        if let Some(label) = &link.label {
            write!(out, r#"|"{}"|"#, escaped(label))?;
        }
        writeln!(out, " n{}", link.to)?;
    }
    Ok(())
}

fn declaration(drawing: &Drawing, id: usize) -> String {
    let node = &drawing.nodes[id];
    let (open, close) = match node.kind {
        Kind::Task => ("(", ")"),
        Kind::Undecided => ("{{", "}}"),
        Kind::Partition => ("[", "]"),
        Kind::Group => ("[[", "]]"),
    };
    let lines: Vec<String> = node
        .lines
        .iter()
        .map(|line| escaped(line).to_string())
        .collect();
    format!(r#"n{id}{open}"{}"{close}"#, lines.join("<br>"))
}

/// Even in quotes, Mermaid reads HTML, Markdown, formulas, icons and some of its own statements.
/// So only characters that are known to be harmless are written as they are.
fn escaped(text: &str) -> impl fmt::Display {
    fmt::from_fn(move |out| {
        text.char_indices().try_for_each(|(at, character)| {
            let before = &text[..at];
            let is_harmless = match character {
                ',' | '.' | '=' | '[' | ']' | '→' | '…' | '–' => true,
                ' ' => !before.ends_with("direction"),
                '_' => before.ends_with(char::is_alphanumeric),
                _ => character.is_alphanumeric(),
            };
            if is_harmless {
                out.write_char(character)
            } else {
                write!(out, "#{};", u32::from(character))
            }
        })
    })
}
