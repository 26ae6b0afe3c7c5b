//! Numbers, sizes and lists as people read them.

use std::fmt::Display;

use jobgraph::JobGraph;
use jobgraph::plan::SubtaskRun;

/// A list in a table stops once it is about this wide.
const LIST_WIDTH: usize = 48;
const LABEL_WIDTH: usize = 56;

/// `1,048,576`.
pub fn number(value: impl Display) -> String {
    let mut digits = value.to_string();
    for position in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(position, ',');
    }
    digits
}

/// `1 slot`, `2 slots`, `3 vertices`.
pub fn counted(value: impl Display, noun: &str) -> String {
    match (number(value), noun) {
        (one, _) if one == "1" => format!("1 {noun}"),
        (many, "vertex") => format!("{many} vertices"),
        (many, _) => format!("{many} {noun}s"),
    }
}

/// `512 B`, `16 MiB`, `17.6 MiB`.
pub fn size(bytes: u64) -> String {
    let power = bytes.checked_ilog(1024).unwrap_or(0);
    let unit = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][power as usize];
    let amount = format!("{:.1}", bytes as f64 / 1024_u64.pow(power) as f64);
    format!("{} {unit}", amount.trim_end_matches(".0"))
}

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

/// Text from a file, without the control characters that a terminal would obey.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// A label on one line. If that is too long, what is in parentheses goes first: in the labels of
/// SQL jobs it would crowd out the names of the operators.
pub fn headline(label: &str, all: bool) -> String {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_group_their_digits() {
        assert_eq!(
            [0, 999, 1000, 100_000, 1_048_576].map(number),
            ["0", "999", "1,000", "100,000", "1,048,576"]
        );
    }

    #[test]
    fn sizes_take_the_largest_unit() {
        assert_eq!(
            [0, 100, 1024, 18_481_152, u64::MAX].map(size),
            ["0 B", "100 B", "1 KiB", "17.6 MiB", "16 EiB"]
        );
    }
}
