//! The fields of one record, and their text as a row that reads back the same.

use std::any::type_name;
use std::borrow::Cow;
use std::io::{self, Write};
use std::ops::Range;

use serde::Serialize;

use super::cells::{Unfit, left_out};
use crate::connector::files::quoting::needs_quotes;
use crate::connector::files::write::{MAX_DEPTH, TOO_DEEP};

#[derive(Default)]
pub(super) struct Row {
    pub(super) bytes: Vec<u8>,
    pub(super) cells: Vec<Cell>,
    /// The name of the struct's field or the map's entry that is being taken apart.
    pub(super) name: Option<Cow<'static, str>>,
    /// The first named field that holds a struct, a map or a list.
    pub(super) nested: Option<String>,
    pub(super) has_map: bool,
    pub(super) is_flattened: bool,
    /// How many structs, maps, tuples and lists there are, and `Option`s around the first of them.
    pub(super) containers: usize,
    /// How many cells there were when the first list ended.
    pub(super) list_end: Option<usize>,
    /// The first field that `skip_serializing_if` left out.
    pub(super) skipped: Option<&'static str>,
    /// Whether such a field gets an empty cell.
    pub(super) fills_gaps: bool,
    /// The type of the value that is being taken apart.
    pub(super) value_type: &'static str,
    pub(super) depth: u32,
}

pub(super) struct Cell {
    pub(super) name: Option<Cow<'static, str>>,
    /// In the row's bytes.
    pub(super) text: Range<usize>,
    /// Whether it is a string, which may be empty and still be a value.
    pub(super) is_text: bool,
    /// Whether it is an empty string that only its quotes tell from no value, as `Some("")` is.
    pub(super) is_some: bool,
    /// Whether it needs quotes for more than its bytes.
    pub(super) is_marked: bool,
}

impl Row {
    pub(super) fn fill(&mut self, record: &impl Serialize) -> Result<(), Unfit> {
        self.bytes.clear();
        self.cells.clear();
        (self.name, self.nested, self.has_map) = (None, None, false);
        (self.containers, self.list_end, self.skipped) = (0, None, None);
        self.add(record)?;
        let reason = match &self.cells[..] {
            [] if let Some(name) = self.skipped => return Err(left_out(name)),
            [] => "a record without fields makes no row",
            [only] if only.is_some => "alone in a row, this empty string would read back as `None`",
            _ => return Ok(()),
        };
        Err(Unfit(format!("{reason}; write JSON Lines")))
    }

    /// Takes a value apart, one level further down.
    #[inline]
    pub(super) fn add<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Unfit> {
        if self.depth > MAX_DEPTH {
            return Err(Unfit(TOO_DEEP.to_owned()));
        }
        (self.value_type, self.depth) = (type_name::<T>(), self.depth + 1);
        let added = value.serialize(&mut *self);
        self.depth -= 1;
        added
    }

    /// Whether the reader of the present value will ask for text. If a type is not known here, that
    /// costs only quotes.
    pub(super) fn is_read_as_text(&self) -> bool {
        let texts = [
            type_name::<String>(),
            type_name::<str>(),
            type_name::<char>(),
            type_name::<Box<str>>(),
            type_name::<Cow<'_, str>>(),
        ];
        !self.is_flattened && texts.contains(&self.value_type.trim_start_matches('&'))
    }

    /// A header. A reader takes white space around a bare name for padding.
    pub(super) fn of_names(names: &[String]) -> Result<Self, Unfit> {
        let mut row = Row::default();
        row.fill(&names)?;
        for (cell, name) in row.cells.iter_mut().zip(names) {
            // And it takes a lone name with another delimiter in it for several.
            let looks_split = names.len() == 1 && name.contains([',', ';', '\t', '|']);
            cell.is_marked = name != name.trim() || looks_split;
        }
        row.keep_if_blank();
        Ok(row)
    }

    pub(super) fn push(&mut self, text: &[u8], is_text: bool) -> Result<(), Unfit> {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(text);
        self.cells.push(Cell {
            name: self.name.clone(),
            text: start..self.bytes.len(),
            is_text,
            is_some: false,
            is_marked: false,
        });
        Ok(())
    }

    pub(super) fn last(&mut self) -> &mut Cell {
        self.cells.last_mut().expect("a cell was just pushed")
    }

    pub(super) fn nest(&mut self) -> Result<&mut Self, Unfit> {
        self.containers += 1;
        if let (None, Some(name)) = (&self.nested, &self.name) {
            self.nested = Some(name.to_string());
        }
        Ok(self)
    }

    /// The names of the fields, if the first has one. A field without one gets its number.
    pub(super) fn names(&self) -> Option<Vec<String>> {
        self.cells.first()?.name.as_ref()?;
        let name = |(cell, number): (&Cell, usize)| match &cell.name {
            Some(name) => name.to_string(),
            None => number.to_string(),
        };
        Some(self.cells.iter().zip(1..).map(name).collect())
    }

    fn text(&self, cell: &Cell) -> &[u8] {
        &self.bytes[cell.text.clone()]
    }

    fn is_quoted(&self, cell: &Cell, delimiter: u8) -> bool {
        cell.is_marked || needs_quotes(self.text(cell), delimiter, b'"')
    }

    /// Quotes one field more than the header has, if a reader would take the row for a second header.
    pub(super) fn set_apart(&mut self, header: &Row, delimiter: u8) -> Result<(), Unfit> {
        let pairs = || self.cells.iter().zip(&header.cells);
        if self.cells.len() == 1 || pairs().any(|(own, name)| self.text(own) != header.text(name)) {
            return Ok(());
        }
        let is_bare = |name| !header.is_quoted(name, delimiter);
        let added = pairs().filter(|(own, name)| own.is_marked && is_bare(name));
        match (added.count(), header.cells.iter().position(is_bare)) {
            (1, _) => {}
            (0, Some(index)) => self.cells[index].is_marked = true,
            _ => {
                let reason = "the record would read back as a second header; rename a column";
                return Err(Unfit(reason.to_owned()));
            }
        }
        Ok(())
    }

    /// Quotes the strings of a row that a reader would skip as blank.
    pub(super) fn keep_if_blank(&mut self) {
        if self.bytes.iter().all(u8::is_ascii_whitespace) {
            let is_alone = self.cells.len() == 1;
            for cell in &mut self.cells {
                cell.is_marked |= cell.is_text || is_alone;
            }
        }
    }

    pub(super) fn write(&self, delimiter: u8, out: &mut impl Write) -> io::Result<()> {
        for (index, cell) in self.cells.iter().enumerate() {
            if index > 0 {
                out.write_all(&[delimiter])?;
            }
            if !self.is_quoted(cell, delimiter) {
                out.write_all(self.text(cell))?;
                continue;
            }
            out.write_all(b"\"")?;
            for part in self.text(cell).split_inclusive(|&byte| byte == b'"') {
                out.write_all(part)?;
                if part.ends_with(b"\"") {
                    out.write_all(b"\"")?;
                }
            }
            out.write_all(b"\"")?;
        }
        out.write_all(b"\n")
    }
}
