//! Numbers, sizes and lists as people read them.

use std::fmt::Display;

use jobgraph::JobGraph;
use jobgraph::plan::SubtaskRun;
pub use jobgraph_runtime::wording::{counted, number, printable, size};

/// A list in a table stops once it is about this wide.
const LIST_WIDTH: usize = 48;
const LABEL_WIDTH: usize = 56;

/// `6 of 8 subtasks (75%)`, or `all 8 subtasks`.
pub fn share(part: u32, whole: u32) -> String {
    let subtasks = counted(whole, "subtask");
    match u64::from(part) * 100 / u64::from(whole) {
        100 if whole == 1 => "the only subtask".to_owned(),
        100 => format!("all {subtasks}"),
        0 => format!("{} of {subtasks} (under 1%)", number(part)),
        percent => format!("{} of {subtasks} ({percent}%)", number(part)),
    }
}

/// The items with commas between them. Unless `all`, those that do not fit are only counted.
pub fn listed(mut items: impl ExactSizeIterator<Item: Display>, all: bool) -> String {
    let mut list = items
        .next()
        .map(|item| item.to_string())
        .unwrap_or_default();
    while let Some(item) = items.next() {
        let item = item.to_string();
        if !all && items.len() > 0 && list.len() + item.len() > LIST_WIDTH {
            return format!("{list} and {} more", number(items.len() + 1));
        }
        list.extend([", ", &item]);
    }
    list
}

/// `Source[0], Map[0..2]`.
pub fn runs(runs: &[SubtaskRun], graph: &JobGraph, all: bool) -> String {
    listed(runs.iter().map(|run| run.display(graph)), all)
}

/// A label on one line. If it is too long, text in parentheses is dropped first: in SQL jobs it
/// would crowd out the operator names.
pub fn short_label(label: &str, all: bool) -> String {
    let lines = label.lines().map(str::trim);
    let whole = printable(&lines.clone().collect::<Vec<_>>().join(" "));
    if all || whole.chars().count() <= LABEL_WIDTH {
        return whole;
    }
    let heads = lines.map(|line| line.split_once('(').map_or(line, |(head, _)| head));
    let mut short = printable(&heads.collect::<Vec<_>>().join(" "));
    if let Some((cut, _)) = short.char_indices().nth(LABEL_WIDTH) {
        short.replace_range(cut.., "...");
    }
    short
}
