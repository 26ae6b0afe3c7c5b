//! `--format json`. Lists are streamed, since a plan can have millions of regions.

mod checkpoint;
mod diagnostics;
mod plan;

use std::fmt::Display;
use std::io::{self, Write};

use serde::{Serialize, Serializer};
use serde_json::ser::Formatter;

pub use checkpoint::checkpoint;
pub use diagnostics::diagnostics;
pub use plan::{failover, plan, simulation};

use crate::console::Output;

fn write(out: &mut Output, value: &impl Serialize) -> io::Result<()> {
    let layout = ItemPerLine {
        depth: 0,
        is_empty: true,
    };
    value.serialize(&mut serde_json::Serializer::with_formatter(
        &mut *out, layout,
    ))?;
    writeln!(out)
}

/// Serializes as a list without collecting.
struct List<I>(I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for List<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

/// Serializes as a string without allocating.
struct Text<T>(T);

impl<T: Display> Serialize for Text<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

/// Puts each key of the document and each item of its lists on a line, for `grep` and `diff`.
struct ItemPerLine {
    depth: usize,
    /// Whether the list or object that opened last has no item yet.
    is_empty: bool,
}

impl ItemPerLine {
    fn open<W: ?Sized + Write>(&mut self, out: &mut W, bracket: &[u8]) -> io::Result<()> {
        (self.depth, self.is_empty) = (self.depth + 1, true);
        out.write_all(bracket)
    }

    fn item<W: ?Sized + Write>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.is_empty = false;
        match (self.depth, first) {
            (1, true) => out.write_all(b"\n  "),
            (1, false) => out.write_all(b",\n  "),
            (2, true) => out.write_all(b"\n    "),
            (2, false) => out.write_all(b",\n    "),
            (_, true) => Ok(()),
            (_, false) => out.write_all(b", "),
        }
    }

    fn close<W: ?Sized + Write>(&mut self, out: &mut W, bracket: &[u8]) -> io::Result<()> {
        match (self.depth, self.is_empty) {
            (1, false) => out.write_all(b"\n")?,
            (2, false) => out.write_all(b"\n  ")?,
            _ => {}
        }
        (self.depth, self.is_empty) = (self.depth - 1, false);
        out.write_all(bracket)
    }
}

impl Formatter for ItemPerLine {
    fn begin_array<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.open(out, b"[")
    }

    fn begin_array_value<W: ?Sized + Write>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.item(out, first)
    }

    fn end_array<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.close(out, b"]")
    }

    fn begin_object<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.open(out, b"{")
    }

    fn begin_object_key<W: ?Sized + Write>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.item(out, first)
    }

    fn begin_object_value<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        out.write_all(b": ")
    }

    fn end_object<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.close(out, b"}")
    }
}
