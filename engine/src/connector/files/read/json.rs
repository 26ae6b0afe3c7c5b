//! Files as JSON Lines.

use memchr::memchr_iter;
use serde::de::DeserializeOwned;

use super::bad_record::{BadRecord, Fault, excerpt};
use super::chunks::{Chunk, column_after, valid_start};
use super::duplicate_keys::{KeyScan, UniqueKeys};
use super::framing::Framing;
use super::outcome::Outcome;
use super::paths::Paths;
use super::reader::{Decode, Files};
use super::shape::Shape;
use super::splits::Split;
use crate::base::{BoxError, Subtask};
use crate::connector::files::{FileError, FileErrorKind};
use crate::stream::source::{Reading, Source, SplitHint, SplitReader, read};
use crate::stream::{Bounded, Emitter, Stream};

/// The lines of files that hold one JSON value a line, each read into a `T`. Needs the `json` feature.
///
/// Blank lines are skipped. A line that does not fit fails the job, unless you keep it as a
/// [`BadRecord`] with `keep_bad_records`. Files are found, shared and decompressed as for
/// [`read_lines`](super::read_lines).
///
/// ```
/// use jobgraph::prelude::*;
///
/// #[derive(serde::Deserialize)]
/// struct Event { user: String }
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("events.jsonl");
/// std::fs::write(&path, r#"{"user": "ada", "page": "/"}"#)?;
/// let job = job_graph! {
///     vertex users = read_json_lines::<Event>(&path).map(|event| event.user).collect();
/// };
/// assert_eq!(job.run()?.users, ["ada"]);
/// # Ok::<(), jobgraph::BoxError>(())
/// ```
pub fn read_json_lines<T: DeserializeOwned>(paths: impl Paths) -> Stream<Reading<JsonLines<T>>> {
    read(JsonLines {
        files: Files::new(&paths, Framing::Lines),
        outcome: Outcome::FAIL,
    })
}

/// The source behind [`read_json_lines`]. It reads lines into a `T`, and emits an `R` for each.
#[derive(Debug)]
pub struct JsonLines<T, R = T> {
    files: Files,
    outcome: Outcome<T, R>,
}

impl<T> JsonLines<T> {
    pub(crate) fn keep_bad_records(self) -> JsonLines<T, Result<T, BadRecord>> {
        JsonLines {
            files: self.files,
            outcome: Outcome::KEEP,
        }
    }
}

impl<T: DeserializeOwned, R> Source for JsonLines<T, R> {
    type Item = R;
    type Split = Split;
    type Extent = Bounded;

    fn identity(&self) -> Option<String> {
        self.files.identity()
    }

    fn splits(&self, hint: &SplitHint) -> Result<Vec<Split>, BoxError> {
        self.files.splits(hint)
    }

    fn open(&self, split: Split, _: &Subtask) -> Result<impl SplitReader<Self>, BoxError> {
        Ok(self.files.reader(split, move |_| Ok(self)))
    }
}

impl<T: DeserializeOwned, R> Decode<R> for &JsonLines<T, R> {
    fn decode(&mut self, chunk: Chunk<'_>, out: &mut Emitter<'_, R>) -> Result<(), FileError> {
        let Chunk { bytes, origin } = chunk;
        let mut keys = KeyScan::new(matches!(Shape::of::<T>(), Shape::Struct(_)));
        let (valid, mut start) = (valid_start(&bytes), 0);
        self.outcome.scope(out, |records| {
            for end in memchr_iter(b'\n', &bytes).chain([bytes.len()]) {
                let (before, line) = bytes[..end].split_at(start);
                let line = line.trim_ascii_end();
                let text = valid.get(start..start + line.len());
                start = end + 1;
                if line.is_empty() {
                    continue;
                }
                let text = text.map_or_else(|| as_text(line), Ok);
                match text.and_then(|text| parse(text, &mut keys)) {
                    Ok(record) => records.good(record),
                    Err(fault) => {
                        records.bad(fault.locate(&origin, before, line)?, &origin.file.path)?
                    }
                }
            }
            Ok(())
        })
    }
}

fn as_text(line: &[u8]) -> Result<&str, Fault> {
    str::from_utf8(line).map_err(|error| Fault {
        field: None,
        column: Some(column_after(&line[..error.valid_up_to()])),
        reason: FileErrorKind::NotUtf8.to_string(),
    })
}

#[inline]
fn parse<'t, T: DeserializeOwned>(text: &'t str, keys: &mut KeyScan<'t>) -> Result<T, Fault> {
    let record = serde_json::from_str(text).map_err(|error| explain::<T>(text, &error))?;
    if keys.suspects(text.as_bytes())
        && let Err(error) = serde_json::from_str::<UniqueKeys>(text)
        && error.is_data()
    {
        return Err(explain::<UniqueKeys>(text, &error));
    }
    Ok(record)
}

/// Reads the line again to find the field: following the path all the time would slow every line.
#[cold]
fn explain<T: DeserializeOwned>(line: &str, error: &serde_json::Error) -> Fault {
    let mut again = serde_json::Deserializer::from_str(line);
    let traced = serde_path_to_error::deserialize::<_, T>(&mut again).err();
    let field = traced
        .filter(|traced| error.is_data() && traced.path().iter().len() > 0)
        .map(|traced| traced.path().to_string());

    let message = error.to_string();
    let place = format!(" at line {} column {}", error.line(), error.column());
    let mut reason = message.strip_suffix(&place).unwrap_or(&message).to_owned();
    let (before, rest) = line.split_at(line.floor_char_boundary(error.column().saturating_sub(1)));
    if error.is_syntax() {
        reason = format!("invalid JSON at `{}`: {reason}", excerpt(rest));
    }
    let opening = line.trim_start();
    let lists_objects = |items: &str| items.trim_start().starts_with('{');
    if matches!(opening, "[" | "{") || opening.strip_prefix('[').is_some_and(lists_objects) {
        reason += "; in JSON Lines, each record is one whole line";
    } else if before.ends_with('\r') {
        reason += "; lines must end in `\\n`, not in `\\r` alone";
    }
    Fault {
        field,
        column: (error.line() > 0).then(|| column_after(before.as_bytes())),
        reason,
    }
}
