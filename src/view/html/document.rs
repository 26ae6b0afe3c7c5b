//! The HTML document that holds the other parts of the page.

use super::data::Restarts;
use super::graph::Picture;
use super::markup::text;
use super::waves::Waves;
use super::{Page, assets, panels};
use crate::view::fold::Fold;
use std::fmt::{self, Display, Formatter};

const HEAD: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">"#;

pub struct Document<'a> {
    pub page: &'a Page<'a>,
    pub fold: Fold,
    pub picture: Picture<'a>,
    pub restarts: Restarts<'a>,
    pub waves: Waves,
}

impl Display for Document<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let Document { page, picture, .. } = self;
        let run = page.run.as_ref();
        self.write_top(out)?;

        writeln!(out, "<main>")?;
        if let Some(run) = run {
            run.write_outcome(out)?;
        }
        writeln!(out, r#"<section id="graph" aria-label="Graph">"#)?;
        panels::write_controls(out, self.waves.step_count())?;
        write!(out, r#"<div class="explorer">"#)?;
        writeln!(out, r#"<div id="viewport" tabindex="-1">{picture}</div>"#)?;
        panels::write_aside(out, run.is_some())?;
        writeln!(out, "</div></section>")?;
        if let Some(run) = run {
            run.write_timeline(out, self.fold)?;
            run.write_table(out)?;
        }
        panels::write_slot_groups(out, page.plan)?;
        writeln!(out, "</main>")?;

        let (restarts, waves) = (self.restarts.json(), self.waves.json_fields());
        let failures = run.map(|run| run.failures_json()).unwrap_or_default();
        write!(out, r#"<script id="data" type="application/json">"#)?;
        write!(
            out,
            r#"{{"restarts":{restarts},{waves},"failures":[{failures}]}}"#
        )?;
        writeln!(out, "</script>\n<script type=\"module\">")?;
        assets::write_script(out)?;
        writeln!(out, "</script>")
    }
}

impl Document<'_> {
    fn write_top(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let page = self.page;
        let title = text(page.plan.job_graph().name().unwrap_or("Job graph"));
        let run_style = page.run.as_ref().map_or("", |_| assets::RUN_STYLE);
        writeln!(out, "{HEAD}\n<title>{title}</title>")?;
        writeln!(out, "<style>\n{}{run_style}</style>", assets::STYLE)?;

        write!(out, "<header><h1>{title}</h1><dl>")?;
        let figures = page.run.iter().flat_map(|run| run.figures());
        let slots = page.simulation.map(|_| self.waves.figure());
        for (name, value) in figures.chain(panels::figures(page.plan)).chain(slots) {
            write!(out, "<div><dt>{name}<dd>{value}</div>")?;
        }
        writeln!(out, "</dl></header>")?;
        let mut notes = page.notes.iter();
        notes.try_for_each(|note| writeln!(out, r#"<p class="note">{}</p>"#, text(note)))
    }
}
