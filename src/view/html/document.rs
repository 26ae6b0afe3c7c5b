//! The HTML document that holds the other parts of the page.

use super::data::Restarts;
use super::graph::Picture;
use super::markup::text;
use super::{Page, panels, run};
use crate::view::fold::Fold;
use std::fmt::{self, Display, Formatter};

const HEAD: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">"#;
const STYLE: &str = concat!(include_str!("page.css"), include_str!("graph.css"));
const SCRIPT: &str = include_str!("page.js");

pub struct Document<'a> {
    pub page: &'a Page<'a>,
    pub fold: Fold,
    pub picture: Picture<'a>,
    pub restarts: Restarts<'a>,
    pub steps: Vec<String>,
}

impl Display for Document<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let Document { page, picture, .. } = self;
        let title = text(page.plan.job_graph().name().unwrap_or("Job graph"));
        writeln!(out, "{HEAD}\n<title>{title}</title>")?;
        writeln!(out, "<style>\n{STYLE}</style>")?;

        write!(out, "<header><h1>{title}</h1><dl>")?;
        let run_figures = page.run.iter().flat_map(|run| run.figures());
        for (name, value) in panels::figures(page.plan).into_iter().chain(run_figures) {
            write!(out, "<div><dt>{name}<dd>{value}</div>")?;
        }
        writeln!(out, "</dl></header>")?;
        for note in &page.notes {
            writeln!(out, r#"<p class="note">{}</p>"#, text(note))?;
        }

        writeln!(out, r#"<main><div><section id="graph" aria-label="Graph">"#)?;
        panels::write_controls(out, self.steps.len())?;
        writeln!(out, r#"<div id="viewport">{picture}</div></section>"#)?;
        if let Some(run) = &page.run {
            run.write_timeline(out, self.fold)?;
            run.write_table(out)?;
        }
        panels::write_slot_groups(out, page.plan)?;

        write!(out, r#"</div><aside><div id="details" aria-live="polite">"#)?;
        writeln!(out, "{}</div>", panels::HINT)?;
        write!(out, r#"<div class="legend">{}"#, panels::LEGEND)?;
        if page.run.is_some() {
            out.write_str(run::LEGEND)?;
        }
        writeln!(out, "</div></aside></main>")?;

        let (restarts, steps) = (self.restarts.json(), self.steps.join(","));
        write!(out, r#"<script id="data" type="application/json">"#)?;
        write!(out, r#"{{"restarts":{restarts},"steps":[{steps}]}}"#)?;
        writeln!(
            out,
            "</script>\n<script type=\"module\">\n{SCRIPT}</script>"
        )
    }
}
