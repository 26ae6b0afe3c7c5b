//! The phrases that all views share.

use crate::graph::JobEdge;
use crate::plan::{ExecutionJobVertex, SchedulingRegion};
use std::ops::Range;
use std::time::Duration;

pub use jobgraph_runtime::wording::{counted, number, size};

/// `3` or `0..4`
pub fn range(range: &Range<u32>) -> String {
    match range.len() {
        1 => range.start.to_string(),
        _ => format!("{}..{}", range.start, range.end),
    }
}

/// `region 3` or `regions 0..4`
pub fn numbered(noun: &str, numbers: &Range<u32>) -> String {
    let plural = if numbers.len() == 1 { "" } else { "s" };
    format!("{noun}{plural} {}", range(numbers))
}

/// `4 slots`, `1 slot each` or `1–2 slots each`
pub fn slots<'a>(regions: impl ExactSizeIterator<Item = SchedulingRegion<'a>>) -> String {
    let each = if regions.len() == 1 { "" } else { " each" };
    let slots = regions.map(SchedulingRegion::slots);
    let (least, most) = slots.fold((u32::MAX, 0), |(a, b), slots| (a.min(slots), b.max(slots)));
    if least < most {
        format!("{least}–{}{each}", counted(most, "slot"))
    } else {
        format!("{}{each}", counted(most, "slot"))
    }
}

/// A vertex's parallelism, and the groups that it was put in.
pub fn settings(vertex: ExecutionJobVertex<'_>) -> Vec<String> {
    let stated = vertex.job_vertex();
    let (least, most) = stated.parallelism_range().into_inner();
    let parallelism = match vertex.parallelism() {
        None => format!("auto, {least} to {}", number(most)),
        Some(decided) if stated.is_auto() => format!("auto: {}", counted(decided, "subtask")),
        Some(fixed) => counted(fixed, "subtask"),
    };
    let slot_group = stated
        .stated_slot_group()
        .map(|name| format!("slot group {name}"));
    let colocation = stated
        .colocation_group()
        .map(|name| format!("colocate {name}"));
    [Some(parallelism), slot_group, colocation]
        .into_iter()
        .flatten()
        .collect()
}

/// `hash`, or `hash by customer` for an edge with that label
pub fn routing(edge: JobEdge<'_>) -> String {
    match edge.label() {
        Some(label) => format!("{} {label}", edge.routing()),
        None => edge.routing().to_string(),
    }
}

/// `0.25 ms`, `12.5 ms`, `3.2 s` or `2 h 5 min`
pub fn duration(time: Duration) -> String {
    let (seconds, milliseconds) = (time.as_secs(), time.as_secs_f64() * 1e3);
    match seconds {
        _ if time.is_zero() => "0 ms".to_owned(),
        0 if milliseconds < 1.0 => format!("{milliseconds:.2} ms"),
        0 => format!("{milliseconds:.1} ms"),
        1..120 => format!("{:.1} s", time.as_secs_f64()),
        120..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        _ => format!("{} h {} min", number(seconds / 3600), seconds / 60 % 60),
    }
}

/// The start of a text, with `…` if there is more.
pub fn cut(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// `hash` or `hash as left`, where `subject` is `hash`
pub fn with_stream_name(subject: impl std::fmt::Display, edge: JobEdge<'_>) -> String {
    match edge.name() {
        Some(name) => format!("{subject} as {name}"),
        None => subject.to_string(),
    }
}
