//! Takes a record apart into the text of its fields, and their names.

use std::fmt::Display;

use serde::ser::{self, Error as _, Impossible, Serialize, Serializer};

use super::row::{Cell, Row};
use crate::connector::files::quoting::looks_typed;

/// Why a record does not fit a row.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct Unfit(pub(super) String);

impl ser::Error for Unfit {
    fn custom<T: Display>(reason: T) -> Self {
        Unfit(reason.to_string())
    }
}

type Outcome = Result<(), Unfit>;

fn variant_with_fields(name: &str, variant: &str) -> Unfit {
    Unfit(format!(
        "CSV cannot hold the fields of `{name}::{variant}`; map the record to a struct, or write JSON Lines"
    ))
}

pub(super) fn left_out(name: &str) -> Unfit {
    Unfit(format!(
        "a record leaves out `{name}`, and an empty field may read back as another value; to write \
         one anyway, name all columns with `.columns(..)`, or write JSON Lines"
    ))
}

macro_rules! numbers {
    ($($method:ident $number:ident $buffer:ident,)*) => {$(
        fn $method(self, number: $number) -> Outcome {
            self.push($buffer::Buffer::new().format(number).as_bytes(), false)
        }
    )*};
}

impl<'r> Serializer for &'r mut Row {
    type Ok = ();
    type Error = Unfit;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeStruct = Self;
    type SerializeMap = Entries<'r>;
    type SerializeTupleVariant = Impossible<(), Unfit>;
    type SerializeStructVariant = Impossible<(), Unfit>;

    numbers! {
        serialize_i8 i8 itoa,
        serialize_i16 i16 itoa,
        serialize_i32 i32 itoa,
        serialize_i64 i64 itoa,
        serialize_i128 i128 itoa,
        serialize_u8 u8 itoa,
        serialize_u16 u16 itoa,
        serialize_u32 u32 itoa,
        serialize_u64 u64 itoa,
        serialize_u128 u128 itoa,
        serialize_f32 f32 ryu,
        serialize_f64 f64 ryu,
    }

    fn serialize_bool(self, value: bool) -> Outcome {
        self.push(if value { b"true" } else { b"false" }, false)
    }

    fn serialize_char(self, value: char) -> Outcome {
        self.serialize_str(value.encode_utf8(&mut [0; 4]))
    }

    /// A type that takes any value, such as an untagged enum, knows text only by its quotes.
    fn serialize_str(self, text: &str) -> Outcome {
        let is_marked = (text.is_empty() || looks_typed(text)) && !self.is_read_as_text();
        self.push(text.as_bytes(), true)?;
        let cell = self.last();
        (cell.is_marked, cell.is_some) = (is_marked, is_marked && text.is_empty());
        Ok(())
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Outcome {
        self.push(bytes, true)
    }

    fn serialize_none(self) -> Outcome {
        self.push(b"", false)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Outcome {
        let first = self.cells.len();
        self.containers += usize::from(self.containers == 0);
        self.add(value)?;
        match self.cells.get_mut(first) {
            Some(cell) if !cell.text.is_empty() => {}
            Some(cell) if cell.is_text => (cell.is_marked, cell.is_some) = (true, true),
            _ => {
                return Err(Unfit::custom(
                    "a `Some` that starts with no value would read back as `None`; write JSON Lines",
                ));
            }
        }
        Ok(())
    }

    fn serialize_unit(self) -> Outcome {
        self.serialize_none()
    }

    fn serialize_unit_struct(self, name: &'static str) -> Outcome {
        self.serialize_str(name)
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &'static str) -> Outcome {
        self.serialize_str(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Outcome {
        self.add(value)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        name: &str,
        _: u32,
        variant: &str,
        _: &T,
    ) -> Outcome {
        Err(variant_with_fields(name, variant))
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Self, Unfit> {
        self.nest()
    }

    fn serialize_tuple(self, _: usize) -> Result<Self, Unfit> {
        self.nest()
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<Self, Unfit> {
        self.nest()
    }

    fn serialize_struct(self, _: &str, _: usize) -> Result<Self, Unfit> {
        self.nest()
    }

    /// Only `#[serde(flatten)]` and iterators give no length.
    fn serialize_map(self, length: Option<usize>) -> Result<Entries<'r>, Unfit> {
        let row = self.nest()?;
        (row.has_map, row.is_flattened) = (true, length.is_none());
        let first = row.cells.len();
        Ok(Entries { row, first })
    }

    fn serialize_tuple_variant(
        self,
        name: &str,
        _: u32,
        variant: &str,
        _: usize,
    ) -> Result<Impossible<(), Unfit>, Unfit> {
        Err(variant_with_fields(name, variant))
    }

    fn serialize_struct_variant(
        self,
        name: &str,
        _: u32,
        variant: &str,
        _: usize,
    ) -> Result<Impossible<(), Unfit>, Unfit> {
        Err(variant_with_fields(name, variant))
    }
}

macro_rules! in_order {
    ($($trait:ident $method:ident $is_list:literal,)*) => {$(
        impl ser::$trait for &mut Row {
            type Ok = ();
            type Error = Unfit;

            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Outcome {
                self.add(value)
            }

            fn end(self) -> Outcome {
                if $is_list {
                    self.list_end.get_or_insert(self.cells.len());
                }
                Ok(())
            }
        }
    )*};
}

in_order! {
    SerializeSeq serialize_element true,
    SerializeTuple serialize_element false,
    SerializeTupleStruct serialize_field false,
}

impl ser::SerializeStruct for &mut Row {
    type Ok = ();
    type Error = Unfit;

    fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Outcome {
        let outer = self.name.replace(name.into());
        self.add(value)?;
        self.name = outer;
        Ok(())
    }

    /// An empty cell would read back as `None` or `""`, and only a missing column as the default.
    fn skip_field(&mut self, name: &'static str) -> Outcome {
        if self.fills_gaps {
            return self.serialize_field(name, &());
        }
        self.skipped.get_or_insert(name);
        Ok(())
    }

    fn end(self) -> Outcome {
        Ok(())
    }
}

pub(super) struct Entries<'r> {
    row: &'r mut Row,
    first: usize,
}

impl ser::SerializeMap for Entries<'_> {
    type Ok = ();
    type Error = Unfit;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Outcome {
        let mut name = Row {
            depth: self.row.depth,
            ..Row::default()
        };
        name.add(key)?;
        if name.cells.len() != 1 {
            return Err(Unfit::custom(
                "a map's key must be a single value, to name a column",
            ));
        }
        self.row.name = Some(String::from_utf8_lossy(&name.bytes).into_owned().into());
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Outcome {
        self.row.add(value)
    }

    /// The order of a hash map differs between records and between subtasks.
    fn end(self) -> Outcome {
        if !self.row.is_flattened {
            self.row.cells[self.first..].sort_by(|a: &Cell, b| a.name.cmp(&b.name));
        }
        (self.row.name, self.row.is_flattened) = (None, false);
        Ok(())
    }
}
