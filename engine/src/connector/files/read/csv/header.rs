//! Matches a header to the names of a type, and gives advice when it does not fit.

use std::collections::HashSet;

use serde::de::DeserializeOwned;

use super::Options;
use super::rows::Field;
use crate::connector::files::read::bad_record::excerpt;
use crate::connector::files::read::names::{key, spell_as_fields};
use crate::connector::files::read::shape::Shape;

pub(super) const USUAL_DELIMITERS: [u8; 4] = *b",;\t|";
/// How far below the first row the true header is looked for.
const SEARCHED_LINES: usize = 20;

/// The header, with each name spelled as its field is.
pub(super) fn names<'h, T: DeserializeOwned>(
    header: &'h [Field<'_>],
    from_header: &[u8],
    line: u64,
    options: &Options,
) -> Result<Vec<&'h str>, String> {
    let names = Vec::from_iter(header.iter().map(|name| &*name.text));
    let Shape::Struct(fields @ [_, ..]) = options.shape else {
        let mut seen = HashSet::new();
        let is_keyed = matches!(options.shape, Shape::Map | Shape::Flattened);
        if let Some(name) = names
            .iter()
            .find(|name| is_keyed && !name.is_empty() && !seen.insert(**name))
        {
            let (name, header) = (excerpt(name), show(header));
            return Err(format!(
                "duplicate column `{name}`; the header reads `{header}`"
            ));
        }
        return delimiter_advice(header, options).map_or(Ok(names), Err);
    };
    let names = spell_as_fields::<T>(&names, fields)?;
    let is_named = |field: &&&str| names.contains(*field);
    if fields.iter().all(|field| is_named(&field)) {
        return Ok(names);
    }
    let matches = fields.iter().filter(is_named).count();
    let keys = Vec::from_iter(fields.iter().map(|field| key(field)));
    match better_header(from_header, &keys, matches, line, options) {
        Some(advice) => Err(advice),
        None if matches > 0 => Ok(names),
        None => Err(format!(
            "the header names none of the fields `{}`, but reads `{}`; \
             if the file has no header, set `.header(false)`",
            fields.join("`, `"),
            show(header),
        )),
    }
}

pub(super) fn show(header: &[Field<'_>]) -> String {
    excerpt(&Vec::from_iter(header.iter().map(|name| &*name.text)).join(", "))
}

/// Advice, if a later line or another delimiter names more fields than the header's `matches`.
fn better_header(
    from_header: &[u8],
    keys: &[String],
    mut matches: usize,
    first_line: u64,
    options: &Options,
) -> Option<String> {
    let set = options.dialect.delimiter;
    let text = String::from_utf8_lossy(from_header);
    let lines = text.lines().flat_map(|line| line.split('\r'));
    let mut best = None;
    for (line, text) in (first_line..).zip(lines).take(SEARCHED_LINES) {
        for delimiter in [set].into_iter().chain(USUAL_DELIMITERS) {
            let names: Vec<String> = text.split(char::from(delimiter)).map(key).collect();
            let count = keys.iter().filter(|key| names.contains(key)).count();
            if count > matches && (line, delimiter) != (first_line, set) {
                (matches, best) = (count, Some((line, delimiter)));
            }
        }
    }
    let (line, delimiter) = best?;
    let title = (line != first_line).then(|| {
        let skipped = line - 1;
        format!("this is a title, and the header is on line {line}: set `.skip_lines({skipped})`")
    });
    let separator = (delimiter != set).then(|| separated_by(delimiter));
    Some(Vec::from_iter(title.into_iter().chain(separator)).join("; "))
}

/// Advice, if a row came out as one field that holds another usual delimiter.
pub(super) fn delimiter_advice(row: &[Field<'_>], options: &Options) -> Option<String> {
    let [
        Field {
            text: only_field,
            is_quoted: false,
        },
    ] = row
    else {
        return None;
    };
    let mut others = USUAL_DELIMITERS.into_iter();
    let is_used =
        |&other: &u8| other != options.dialect.delimiter && only_field.contains(char::from(other));
    others.find(is_used).map(separated_by)
}

pub(super) fn separated_by(delimiter: u8) -> String {
    let shown = delimiter.escape_ascii();
    format!("the fields are separated by `{shown}`: set `.delimiter(b'{shown}')`")
}
