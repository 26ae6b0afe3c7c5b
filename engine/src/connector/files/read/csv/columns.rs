//! The first row of a file, which sets the columns, and the advice when it does not fit.

use csv::StringRecord;

use super::Options;
use super::rows::{Row, Rows};
use super::shape::Shape;
use crate::connector::files::read::bad_record::excerpt;
use crate::connector::files::read::chunks::Chunk;
use crate::connector::files::{FileError, FileErrorKind};

const USUAL_DELIMITERS: [u8; 4] = *b",;\t|";
/// How far below the first row the true header is looked for.
const SEARCHED_LINES: usize = 20;

pub(super) struct Columns {
    /// The first row as it is written.
    pub(super) first_row: StringRecord,
    pub(super) line: u64,
    /// The header, with each name spelled as its field is.
    pub(super) names: Option<StringRecord>,
    /// Rows that start before this offset are no records.
    pub(super) records_start: u64,
    pub(super) trims: bool,
}

impl Columns {
    /// Looks for the first row in `chunk`. No earlier chunk of the file has it.
    pub(super) fn find(chunk: &Chunk<'_>, options: &Options) -> Result<Option<Self>, FileError> {
        let (mut rows, mut fields) = (
            Rows::new(&chunk.bytes, options.dialect),
            StringRecord::new(),
        );
        // The caller counts the chunk's lines from its start again.
        let origin = chunk.origin.clone();
        while let Some(row) = rows.next(&mut fields) {
            let line = origin.line_after(row.before)?;
            if !row.is_blank && line > options.skip_lines {
                let columns = Columns::new(fields, &row, line, chunk, options);
                let fail = |kind| origin.error_in_line(row.before, kind);
                return columns.map(Some).map_err(fail);
            }
        }
        Ok(None)
    }

    fn new(
        mut first_row: StringRecord,
        row: &Row<'_>,
        line: u64,
        chunk: &Chunk<'_>,
        options: &Options,
    ) -> Result<Self, FileErrorKind> {
        if row.invalid_field.is_some() {
            return Err(FileErrorKind::NotUtf8);
        }
        let is_padded = options.has_header && first_row.iter().any(|name| name != name.trim());
        let trims = options.trim.unwrap_or(is_padded);
        if trims {
            first_row.trim();
        }
        let from_header = &chunk.bytes[row.before.len()..];
        let names = options
            .has_header
            .then(|| names(&first_row, from_header, line, options));
        Ok(Columns {
            names: names.transpose().map_err(FileErrorKind::Header)?,
            first_row,
            line,
            records_start: chunk.origin.offset
                + row.before.len() as u64
                + u64::from(options.has_header),
            trims,
        })
    }

    /// How a message refers to a field: by its column's name, or else by its number from 1.
    pub(super) fn label(&self, index: usize) -> String {
        match self.first_row.get(index).map(str::trim) {
            Some(name) if self.names.is_some() && !name.is_empty() => name.to_owned(),
            _ => (index + 1).to_string(),
        }
    }
}

fn names(
    header: &StringRecord,
    from_header: &[u8],
    line: u64,
    options: &Options,
) -> Result<StringRecord, String> {
    let Shape::Struct(fields @ [_, ..]) = options.shape else {
        return delimiter_advice(header, options).map_or_else(|| Ok(header.clone()), Err);
    };
    let keys: Vec<String> = fields.iter().map(|field| key(field)).collect();
    let spell = |name| {
        let (is_exact, key) = (fields.contains(&name), key(name));
        let is_free = |field: &str| header.iter().all(|name| name != field);
        let mut candidates = fields.iter().zip(&keys).filter(|_| !is_exact);
        let found = candidates.find(|(field, other)| **other == key && is_free(field));
        found.map_or(name, |(field, _)| field)
    };
    let names: StringRecord = header.iter().map(spell).collect();
    let is_named = |field: &&&str| names.iter().any(|name| name == **field);
    if fields.iter().all(|field| is_named(&field)) {
        return Ok(names);
    }
    let matches = fields.iter().filter(is_named).count();
    match better_header(from_header, &keys, matches, line, options) {
        Some(advice) => Err(advice),
        None if matches > 0 => Ok(names),
        None => Err(format!(
            "the header names none of the fields `{}`, but reads `{}`; \
             if the file has no header, set `.header(false)`",
            fields.join("`, `"),
            excerpt(&Vec::from_iter(header).join(", ")),
        )),
    }
}

/// What is left of a name without its case, spaces and punctuation, or all of it if nothing would be.
fn key(name: &str) -> String {
    let letters = name.chars().filter(|letter| letter.is_alphanumeric());
    let key: String = letters.flat_map(char::to_lowercase).collect();
    if key.is_empty() { name.to_owned() } else { key }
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
pub(super) fn delimiter_advice(row: &StringRecord, options: &Options) -> Option<String> {
    let only_field = row.get(0).filter(|_| row.len() == 1)?;
    let mut others = USUAL_DELIMITERS.into_iter();
    let is_used =
        |&other: &u8| other != options.dialect.delimiter && only_field.contains(char::from(other));
    others.find(is_used).map(separated_by)
}

fn separated_by(delimiter: u8) -> String {
    let shown = delimiter.escape_ascii();
    format!("the fields are separated by `{shown}`: set `.delimiter(b'{shown}')`")
}
