//! The parts of the picture that can be selected: subtasks and regions.

use super::data::Restarts;
use super::markup::{text, text_width};
use super::run::Run;
use crate::plan::{ExecutionGraph, ExecutionJobVertex, ExecutionVertexId};
use crate::view::fold::{Band, Cell};
use crate::view::words;
use std::fmt::{self, Formatter};

pub const BUTTON_GAP: i32 = 3;

/// A cell or a band of regions.
pub struct Button {
    face: String,
    name: String,
    facts: Vec<String>,
    classes: Vec<&'static str>,
    hue: Option<u32>,
    restart: Option<usize>,
    /// What else the script needs to know, as attributes.
    data: String,
}

impl Button {
    pub fn for_regions(plan: &ExecutionGraph, band: &Band, restarts: &mut Restarts<'_>) -> Button {
        let first = band.first(plan);
        let mut button = Button::new("region", words::range(&band.regions), Some(band));
        button.name = words::numbered("Region", &band.regions);
        button.facts.push(words::slots(band.regions(plan)));
        if band.regions.len() == 1 {
            button.facts.push(format!("Holds {first}"));
        } else {
            button.data = format!(r#" data-fails="region {}""#, band.regions.start);
        }
        button.restart = first
            .subtasks()
            .next()
            .and_then(|subtask| restarts.number(subtask.id()));
        button
    }

    pub fn for_cell(
        plan: &ExecutionGraph,
        run: Option<Run<'_>>,
        vertex: ExecutionJobVertex<'_>,
        cell: &Cell,
        restarts: &mut Restarts<'_>,
    ) -> Button {
        let mut button = Button::new("cell", cell.text(), cell.band.as_ref());
        button.name = cell.name(vertex);
        let start = cell.indices.as_ref().map_or(0, |indices| indices.start);
        button.data = format!(r#" data-start="{start}""#);
        if let Some(indices) = &cell.indices {
            button.data += &format!(r#" data-end="{}""#, indices.end);
        }
        if cell
            .indices
            .as_ref()
            .is_none_or(|indices| indices.len() > 1)
        {
            button.data += &format!(r#" data-fails="{}[{start}]""#, text(vertex));
        }
        button.restart = restarts.number(ExecutionVertexId::new(vertex.id(), start));

        button.facts.extend(
            cell.band
                .iter()
                .map(|band| format!("In {}", band.summary(plan))),
        );
        let memory = vertex.network_memory().map(words::bytes);
        button
            .facts
            .extend(memory.map(|bytes| format!("{bytes} of network memory per subtask")));
        if let Some((run, indices)) = run.zip(cell.indices.clone()) {
            let totals = run.totals(vertex, indices);
            button
                .classes
                .extend(totals.has_restarted().then_some("retried"));
            button.facts.extend(totals.facts());
        }
        button
    }

    pub fn is_one_region(&self) -> bool {
        self.hue.is_some()
    }

    fn new(class: &'static str, face: String, band: Option<&Band>) -> Self {
        let (shade, hue) = match band {
            None => (Some("undecided"), None),
            Some(band) if band.regions.len() > 1 => (Some("many"), None),
            // Steps of the golden ratio keep neighbours apart. The reds are left for restarts.
            Some(band) => (
                None,
                Some(60 + (band.regions.start % 280 * 173 + 190) % 280),
            ),
        };
        let classes = [class].into_iter().chain(shade).collect();
        Button {
            face,
            name: String::new(),
            facts: Vec::new(),
            classes,
            hue,
            restart: None,
            data: String::new(),
        }
    }

    fn width(&self) -> i32 {
        (text_width(&self.face, 6.7) + 8).max(22)
    }
}

pub fn write_rows(out: &mut Formatter<'_>, buttons: &[Button], per_row: usize) -> fmt::Result {
    for row in buttons.chunks(per_row) {
        write!(out, r#"<div class="row">"#)?;
        for button in row {
            let Button { face, data, .. } = button;
            let (classes, name) = (button.classes.join(" "), text(&button.name));
            let facts = text(button.facts.join("\n"));
            write!(
                out,
                r#"<button class="{classes}" aria-label="{name}" title="{facts}"{data}"#
            )?;
            if let Some(restart) = button.restart {
                write!(out, r#" data-restart="{restart}""#)?;
            }
            write!(out, r#" style="width:{}px"#, button.width())?;
            if let Some(hue) = button.hue {
                write!(out, ";--hue:{hue}")?;
            }
            write!(out, r#"">{face}</button>"#)?;
        }
        write!(out, "</div>")?;
    }
    Ok(())
}

pub fn row_width(buttons: &[Button]) -> i32 {
    buttons
        .iter()
        .map(|button| button.width() + BUTTON_GAP)
        .sum::<i32>()
        - BUTTON_GAP
}
