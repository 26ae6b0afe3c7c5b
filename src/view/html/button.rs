//! The buttons for subtasks and regions.

use super::data::Restarts;
use super::markup::{text, text_width};
use super::run::Attempts;
use crate::plan::{ExecutionGraph, ExecutionJobVertex, ExecutionVertexId};
use crate::view::fold::{Band, Cell};
use crate::view::words;
use std::fmt::{self, Display, Formatter};

pub const BUTTON_GAP: i32 = 3;

/// A cell or a band of regions.
#[derive(Default)]
pub struct Button {
    caption: String,
    name: String,
    facts: Vec<String>,
    classes: Vec<&'static str>,
    hue: Option<u32>,
    /// The `data-` attributes that the script reads.
    data: Vec<(&'static str, String)>,
}

impl Button {
    pub fn for_band(plan: &ExecutionGraph, band: &Band, restarts: &mut Restarts<'_>) -> Self {
        let first = band.first(plan);
        let mut button = Button {
            caption: format!("R{}", words::range(&band.regions)),
            name: words::numbered("Region", &band.regions),
            facts: vec![format!("Needs {}", words::slots(band.regions(plan)))],
            ..Button::shaded("region", Some(band))
        };
        if band.regions.len() == 1 {
            button.facts.push(format!("Holds {first}"));
        }
        button.set("fails", format_args!("region {}", band.regions.start));
        if let Some(subtask) = first.subtasks().next() {
            button.set_restart(subtask.id(), restarts);
        }
        button
    }

    /// A range stands for its first subtask when it is selected.
    pub fn for_cell(
        plan: &ExecutionGraph,
        vertex: ExecutionJobVertex<'_>,
        cell: &Cell,
        restarts: &mut Restarts<'_>,
    ) -> Self {
        let mut button = Button {
            caption: cell.text(),
            name: cell.name(vertex),
            ..Button::shaded("cell", cell.band.as_ref())
        };
        button.facts.push(match &cell.band {
            Some(band) => format!("In {}", band.summary(plan)),
            None => "Its region depends on a decision".to_owned(),
        });
        if let Some(memory) = vertex.network_memory().map(words::size) {
            button.facts.push(format!("Network memory: {memory} each"));
        }

        let start = cell.indices.as_ref().map_or(0, |indices| indices.start);
        button.set("start", start);
        if let Some(indices) = &cell.indices {
            button.set("end", indices.end);
        }
        button.set("fails", format_args!("{vertex}[{start}]"));
        button.set_restart(ExecutionVertexId::new(vertex.id(), start), restarts);
        button
    }

    pub fn add_attempts(&mut self, attempts: Attempts<'_>) {
        self.facts.splice(..0, attempts.facts());
        self.classes.extend(attempts.mark());
    }

    pub fn is_one_region(&self) -> bool {
        self.hue.is_some()
    }

    fn shaded(class: &'static str, band: Option<&Band>) -> Self {
        let mut button = Button::default();
        button.classes.push(class);
        match band {
            None => button.classes.push("undecided"),
            Some(band) if band.regions.len() > 1 => button.classes.push("many"),
            // Steps of the golden ratio keep neighbours apart. The reds are left for restarts.
            Some(band) => button.hue = Some(60 + (band.ordinal % 280 * 173 + 190) % 280),
        }
        button
    }

    fn set(&mut self, key: &'static str, value: impl Display) {
        self.data.push((key, value.to_string()));
    }

    fn set_restart(&mut self, failed: ExecutionVertexId, restarts: &mut Restarts<'_>) {
        if let Some(number) = restarts.number(failed) {
            self.set("restart", number);
        }
    }

    fn width(&self) -> i32 {
        (text_width(&self.caption, 6.7) + 10).max(22)
    }
}

impl Display for Button {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let (name, facts) = (text(&self.name), text(self.facts.join("\n")));
        write!(out, r#"<button class="{}""#, self.classes.join(" "))?;
        write!(out, r#" aria-label="{name}" title="{facts}""#)?;
        for (key, value) in &self.data {
            write!(out, r#" data-{key}="{}""#, text(value))?;
        }
        write!(out, r#" style="width:{}px"#, self.width())?;
        if let Some(hue) = self.hue {
            write!(out, ";--hue:{hue}")?;
        }
        write!(out, r#"">{}</button>"#, self.caption)
    }
}

pub fn write_rows(out: &mut Formatter<'_>, buttons: &[Button], per_row: usize) -> fmt::Result {
    buttons.chunks(per_row).try_for_each(|row| {
        write!(out, r#"<div class="row">"#)?;
        row.iter().try_for_each(|button| button.fmt(out))?;
        write!(out, "</div>")
    })
}

pub fn row_width(buttons: &[Button]) -> i32 {
    let widths = buttons.iter().map(|button| button.width() + BUTTON_GAP);
    widths.sum::<i32>() - BUTTON_GAP
}
