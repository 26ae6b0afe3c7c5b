//! The parts of the page around the graph.

use super::markup::table;
use crate::plan::ExecutionGraph;
use crate::view::words;
use std::fmt::{self, Formatter};

const UNDECIDED: &str = "undecided";

const PLAN_HINT: &str = "<h2>What restarts?</h2>\
    <p>Select a subtask or a region to see what its failure restarts, or a vertex or an edge to read \
    all of it. Ranges exclude their end.";
const RUN_HINT: &str = "<h2>Look closer</h2>\
    <p>Select a subtask to see its attempts, or a vertex or an edge to read all of it. Ranges \
    exclude their end.";
const KEYS: &str = r#"<p class="keys">In the graph, the arrow keys move, <kbd>Enter</kbd> selects and <kbd>Esc</kbd> clears."#;

const LEGEND: &str = r#"
<p><svg aria-hidden="true"><path class="edge" d="M0 8H36"/></svg>Pipelined edge
<p><svg aria-hidden="true"><path class="edge blocking" d="M0 8H36"/></svg>Blocking edge
<p class="of-regions"><span class="swatch"></span>Subtask, in its region's colour
<p class="of-regions"><span class="swatch many"></span>Subtasks of many regions
<p class="of-restarts"><span class="swatch restarts"></span>Fails or restarts
<p class="of-restarts"><span class="swatch part-restarts"></span>Part of the range restarts
<p class="of-waves"><svg aria-hidden="true"><path class="edge blocking released" d="M0 8H36"/></svg>Released after this wave
<p class="of-waves"><span class="swatch running"></span>Runs in this wave
<p class="of-waves"><span class="swatch finished"></span>Ran in an earlier wave
<p class="of-waves"><span class="swatch gauge"></span>Shares of a range that ran, run and wait"#;
const RUN_LEGEND: &str = r#"
<p><span class="swatch faulty"></span>Failed in this run
<p><span class="swatch retried"></span>Restarted in this run
<p id="wave-note" hidden>A simulation with unlimited slots. The timeline shows the run."#;

/// The figures at the top of the page.
pub fn figures(plan: &ExecutionGraph) -> Vec<(&'static str, String)> {
    let known = |number: u32| match (plan.is_complete(), words::number(number)) {
        (true, exact) => exact,
        (false, least) => format!("≥ {least}"),
    };
    let least_regions = plan
        .stages()
        .map(|stage| stage.regions().len().max(1) as u32);
    let groups = plan.slot_groups();
    let memory: Option<Vec<u64>> = groups.iter().map(|group| group.network_memory).collect();
    let memory = memory
        .and_then(|bytes| bytes.into_iter().max())
        .map(words::size);
    let memory_name = match groups.len() {
        1 => "Network memory per slot",
        _ => "Most network memory per slot",
    };
    vec![
        ("Vertices", words::number(plan.vertices().len())),
        ("Subtasks", known(least_subtasks(plan))),
        ("Regions", known(least_regions.sum())),
        ("Slots needed", known(plan.min_slots_bound())),
        (memory_name, memory.unwrap_or(UNDECIDED.to_owned())),
    ]
}

/// How many subtasks there will be, whatever is decided.
pub fn least_subtasks(plan: &ExecutionGraph) -> u32 {
    let least = plan.vertices().map(|vertex| {
        vertex
            .parallelism()
            .unwrap_or(*vertex.job_vertex().parallelism_range().start())
    });
    least.fold(0, u32::saturating_add)
}

pub fn write_controls(out: &mut Formatter<'_>, steps: usize) -> fmt::Result {
    writeln!(
        out,
        r#"<div class="controls"><div>
<button data-step="-1" aria-label="Previous wave">‹</button>
<input id="wave" type="range" min="0" max="{steps}" value="0" aria-label="Wave" autocomplete="off">
<button data-step="1" aria-label="Next wave">›</button>
<span id="wave-title"></span>
</div><div>
<span class="search"><input id="search" type="search" placeholder="Find a vertex" aria-label="Find a vertex" autocomplete="off" autocapitalize="off" spellcheck="false" enterkeyhint="next"><span id="found" role="status"></span></span>
<button data-zoom="0.8" aria-label="Zoom out">−</button>
<button data-zoom="1.25" aria-label="Zoom in">+</button>
<button id="fit">Fit</button>
</div></div>"#
    )
}

/// The answer to a selection, and the legend.
pub fn write_aside(out: &mut Formatter<'_>, is_run: bool) -> fmt::Result {
    let (hint, more) = match is_run {
        true => (RUN_HINT, RUN_LEGEND),
        false => (PLAN_HINT, ""),
    };
    writeln!(
        out,
        r#"<aside><div id="answer">
<div id="details" role="region" aria-label="Selection" aria-live="polite" tabindex="0">{hint}{KEYS}</div>
<button id="clear" aria-label="Clear the selection">×</button>
</div><div class="legend">{LEGEND}{more}</div></aside>"#
    )
}

pub fn write_slot_groups(out: &mut Formatter<'_>, plan: &ExecutionGraph) -> fmt::Result {
    let rows = plan.slot_groups().into_iter().map(|group| {
        let memory = group
            .network_memory
            .map_or(UNDECIDED.to_owned(), words::size);
        vec![
            group.name.to_owned(),
            words::number(group.vertices.len()),
            memory,
        ]
    });
    table(
        out,
        "Slot groups",
        &["Name", "Vertices", "Network memory per slot"],
        rows,
    )
}
