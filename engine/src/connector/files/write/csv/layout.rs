//! The columns of a file, which every record must fit.

use super::CsvFormat;
use super::cells::{Unfit, left_out};
use super::row::Row;

pub(super) struct Layout {
    /// The name of each column, if they have any.
    names: Option<Vec<String>>,
    length: usize,
    /// A field that the first record left out.
    skipped: Option<&'static str>,
    pub(super) header: Option<Row>,
}

impl Layout {
    pub(super) fn new(format: &CsvFormat, first: &Row) -> Result<Self, Unfit> {
        let names = match &format.columns {
            Some(columns) => Some(columns.clone()),
            None => first.names().filter(|_| first.nested.is_none()),
        };
        let header = names.as_deref().filter(|_| format.has_header);
        Ok(Layout {
            header: header.map(Row::of_names).transpose()?,
            length: names.as_ref().map_or(first.cells.len(), Vec::len),
            skipped: first.skipped,
            names,
        })
    }

    /// Refuses a row that a reader could not share out among the record's fields again. Who names
    /// the columns has chosen their meaning.
    pub(super) fn check(&self, format: &CsvFormat, row: &Row) -> Result<(), Unfit> {
        let is_one_level = row.containers == 1;
        let is_by_name = format.has_header && is_one_level && row.cells.len() == self.length;
        let reason = match (&row.nested, row.skipped.or(self.skipped)) {
            _ if format.columns.is_some() => return Ok(()),
            (Some(name), _) if format.has_header => {
                return Err(Unfit(format!(
                    "`{name}` holds a struct, a map or a list, which one column cannot; use \
                     `#[serde(flatten)]`, name all columns with `.columns(..)`, or write JSON Lines"
                )));
            }
            (_, Some(name)) if !is_by_name || row.skipped != self.skipped => {
                return Err(left_out(name));
            }
            _ if row.has_map && !is_one_level && format.has_header => {
                "a map's keys would be lost, since the map is not the whole record"
            }
            _ if row.list_end.is_some_and(|end| end < row.cells.len()) => {
                "a list would read back with the fields that follow it"
            }
            _ => return Ok(()),
        };
        Err(Unfit(format!(
            "{reason}; name all columns with `.columns(..)`, or write JSON Lines"
        )))
    }

    /// Puts each named field of `row` into its column.
    pub(super) fn arrange(&self, row: &mut Row) -> Result<(), Unfit> {
        if let Some(names) = self.names.as_ref().filter(|_| row.nested.is_none()) {
            let is_in_place = |row: &Row, index: usize| {
                let name = row.cells[index].name.as_deref();
                name.is_none() || name == names.get(index).map(String::as_str)
            };
            for index in 0..row.cells.len() {
                if is_in_place(row, index) {
                    continue;
                }
                let wanted = names.get(index).map(String::as_str);
                let mut later = row.cells[index..].iter();
                match later.position(|cell| wanted.is_some() && cell.name.as_deref() == wanted) {
                    Some(distance) => row.cells.swap(index, index + distance),
                    None => return Err(other_names(row, names)),
                }
            }
        }
        if row.cells.len() != self.length {
            let (found, expected) = (row.cells.len(), self.length);
            return Err(Unfit(format!(
                "the file has {expected} columns, but a record has {found}; for records of \
                 different shapes, write JSON Lines"
            )));
        }
        Ok(())
    }
}

fn other_names(row: &Row, columns: &[String]) -> Unfit {
    let names = row
        .cells
        .iter()
        .map(|cell| cell.name.as_deref().unwrap_or("_"));
    Unfit(format!(
        "the file has the columns `{}`, but a record has `{}`; for records of different shapes, \
         write JSON Lines",
        columns.join(", "),
        Vec::from_iter(names).join(", "),
    ))
}
