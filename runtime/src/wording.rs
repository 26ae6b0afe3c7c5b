//! Formats numbers, sizes, lists and tables for all of jobgraph's crates. Not part of the API.

use std::fmt::Display;

/// The most names in a sentence, and the most secondary labels on a problem.
pub(crate) const MENTIONS: usize = 6;

/// Writes "`a`, `b` and `c`", or "`a`, `b` and 7 more".
pub fn list(items: impl ExactSizeIterator<Item = impl Display>) -> String {
    let count = items.len();
    let shown = if count > MENTIONS {
        MENTIONS - 1
    } else {
        count
    };
    let mut words: Vec<String> = items.take(shown).map(|item| format!("`{item}`")).collect();
    if shown < count {
        words.push(format!("{} more", count - shown));
    }
    match words.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => words.concat(),
    }
}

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

/// Replaces control characters, which a terminal would interpret, with spaces.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// A table column's alignment and heading.
#[derive(Clone, Copy)]
pub enum Column {
    /// Aligned left.
    Left(&'static str),
    /// Aligned right.
    Right(&'static str),
}

/// The lines of a table, headings first. `width_of` measures a cell. Empty columns are left out.
pub fn table<const N: usize>(
    columns: [Column; N],
    rows: &[[String; N]],
    width_of: impl Fn(&str) -> usize,
) -> impl Iterator<Item = String> {
    let headings = columns.map(|(Column::Left(text) | Column::Right(text))| text.to_owned());
    let widths: [usize; N] = std::array::from_fn(|index| {
        let widest = rows.iter().map(|row| width_of(&row[index])).max();
        let widest = widest.filter(|&widest| widest > 0);
        widest.map_or(0, |widest| widest.max(width_of(&headings[index])))
    });
    let line = move |cells: &[String; N]| {
        let mut line = String::new();
        for index in (0..N).filter(|&index| widths[index] > 0) {
            let cell = cells[index].as_str();
            let padding = " ".repeat(widths[index] - width_of(cell));
            line.extend(match columns[index] {
                Column::Left(_) => [cell, &padding, "  "],
                Column::Right(_) => [&padding, cell, "  "],
            });
        }
        line.trim_end().to_owned()
    };
    std::iter::once(line(&headings)).chain(rows.iter().map(line))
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
