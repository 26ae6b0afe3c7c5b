//! The names of partition folders, as Hive writes them: `date=2026-01-31`.

use std::fmt::{self, Display, Write};
use std::io;

use super::parts::Layout;

/// What Hive and Spark write for an empty value. They and DuckDB read it as null.
const EMPTY_VALUE: &str = "__HIVE_DEFAULT_PARTITION__";
/// The longest name that the usual file systems take.
const MAX_NAME_BYTES: usize = 255;

/// Writes the value of one level for a record.
type Value<'a, T> = Box<dyn Fn(&T, &mut Escaped<'_>) -> fmt::Result + Send + Sync + 'a>;

/// The levels of folders, outermost first.
pub(super) struct Partitioning<'a, T>(Vec<(String, Value<'a, T>)>);

impl<'a, T> Partitioning<'a, T> {
    pub(super) fn none() -> Self {
        Partitioning(Vec::new())
    }

    pub(super) fn add<V: Display>(
        &mut self,
        column: String,
        value: impl Fn(&T) -> V + Send + Sync + 'a,
    ) {
        let write = move |record: &T, out: &mut Escaped<'_>| write!(out, "{}", value(record));
        self.0.push((column, Box::new(write)));
    }

    pub(super) fn layout(&self) -> Layout {
        match self.0.is_empty() {
            true => Layout::Flat,
            false => Layout::Partitioned,
        }
    }

    pub(super) fn check(&self) -> io::Result<()> {
        for (index, (column, _)) in self.0.iter().enumerate() {
            // Readers pass over names that start with these.
            if column.is_empty() || column.starts_with(['.', '_']) || column.contains(is_special) {
                return Err(invalid(format!(
                    "invalid partition column {column:?}: start it with a letter, \
                     and use only letters, digits and `_`"
                )));
            }
            if self.0[..index].iter().any(|(outer, _)| outer == column) {
                return Err(invalid(format!("duplicate partition column `{column}`")));
            }
        }
        Ok(())
    }

    /// Sets `path` to the record's folders, each followed by a `/`.
    #[inline]
    pub(super) fn locate(&self, record: &T, path: &mut String) -> io::Result<()> {
        path.clear();
        for (column, value) in &self.0 {
            let start = path.len();
            path.extend([column, "="]);
            value(record, &mut Escaped(path)).map_err(io::Error::other)?;
            if path.ends_with('=') {
                path.push_str(EMPTY_VALUE);
            }
            if path.len() - start > MAX_NAME_BYTES {
                let name = &path[start..path.floor_char_boundary(start + 60)];
                return Err(invalid(format!(
                    "the name of the partition `{name}…` is longer than {MAX_NAME_BYTES} bytes"
                )));
            }
            path.push('/');
        }
        Ok(())
    }
}

impl<T> fmt::Debug for Partitioning<'_, T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns = self.0.iter().map(|(column, _)| column);
        formatter.debug_list().entries(columns).finish()
    }
}

/// Whether a folder may be a partition.
pub(super) fn is_partition(name: &str) -> bool {
    name.contains('=') && !name.starts_with(['.', '_', '='])
}

fn invalid(reason: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, reason)
}

/// What Hive escapes, on Windows too.
fn is_special(character: char) -> bool {
    character.is_ascii_control()
        || matches!(
            character,
            '"' | '#' | '%' | '\'' | '*' | '/' | ':' | '<' | '=' | '>'
        )
        || matches!(character, '?' | '[' | '\\' | ']' | '^' | '{' | '|')
}

/// Appends text with each special character as `%` and its code.
struct Escaped<'p>(&'p mut String);

impl Write for Escaped<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.chars().try_for_each(|it| match is_special(it) {
            true => write!(self.0, "%{:02X}", u32::from(it)),
            false => self.0.write_char(it),
        })
    }
}
