//! Gives one value of a column to a type, as the kind of value that the type asks for.

use std::fmt::{self, Display};
use std::ops::Range;
use std::slice;

use arrow_buffer::OffsetBuffer;
use serde::de::value::{SeqDeserializer, StrDeserializer};
use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, Error as _, MapAccess, SeqAccess, Visitor,
};
use serde::forward_to_deserialize_any;

use super::column::{Column, Fields, Values};
use super::misfit::Misfit;
use super::scalar::Scalar;

#[derive(Clone, Copy)]
pub(super) struct Value<'b> {
    pub(super) column: &'b Column,
    pub(super) row: usize,
}

impl<'b> Value<'b> {
    #[inline(always)]
    fn is_null(self) -> bool {
        self.column.is_null(self.row)
    }

    fn scalar(self) -> Option<Scalar<'b>> {
        self.column.scalar(self.row)
    }

    /// The values of the column, unless this one is null.
    fn values(self) -> Option<&'b Values> {
        (!self.is_null()).then_some(&self.column.values)
    }

    fn elements(self, offsets: &OffsetBuffer<i32>, columns: &'b [Column]) -> Elements<'b> {
        let start = offsets[self.row] as usize;
        let rows = start..offsets[self.row + 1] as usize;
        Elements {
            columns,
            start,
            rows,
        }
    }

    #[inline(never)]
    fn visit_integer<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        let Some(number) = self.scalar().and_then(Scalar::to_integer) else {
            return self.deserialize_any(visitor);
        };
        match (i64::try_from(number), u64::try_from(number)) {
            (Ok(number), _) => visitor.visit_i64(number),
            (_, Ok(number)) => visitor.visit_u64(number),
            _ => visitor.visit_i128(number),
        }
    }

    #[inline(never)]
    fn visit_double<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        match self.scalar().and_then(Scalar::to_double) {
            Some(number) => visitor.visit_f64(number),
            None => self.deserialize_any(visitor),
        }
    }

    /// Any scalar is text, as it is in CSV, where null is an empty field.
    #[inline(never)]
    fn visit_text<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        match self.scalar() {
            Some(Scalar::Null) => visitor.visit_str(""),
            Some(Scalar::Text(text)) => visitor.visit_str(text),
            Some(Scalar::Bytes(bytes)) => match str::from_utf8(bytes) {
                Ok(text) => visitor.visit_str(text),
                Err(_) => Err(Misfit::custom("the text is not UTF-8")),
            },
            Some(time) if time.is_out_of_range() => Err(Misfit::custom(time)),
            Some(other) => visitor.visit_string(other.to_string()),
            None => self.deserialize_any(visitor),
        }
    }
}

macro_rules! integers {
    ($($method:ident)*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
            match self.column.integers.get(self.row) {
                Some(&number) if !self.is_null() => visitor.visit_i64(number),
                _ => self.visit_integer(visitor),
            }
        }
    )*};
}

macro_rules! same_as {
    ($other:ident: $($method:ident)*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
            self.$other(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Value<'_> {
    type Error = Misfit;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        match (self.scalar(), &self.column.values) {
            (Some(Scalar::Null), _) => visitor.visit_unit(),
            (Some(Scalar::Bool(value)), _) => visitor.visit_bool(value),
            (Some(Scalar::Signed(number)), _) => visitor.visit_i64(number),
            (Some(Scalar::Unsigned(number)), _) => visitor.visit_u64(number),
            (Some(Scalar::Float(_) | Scalar::Double(_) | Scalar::Decimal(..)), _) => {
                self.visit_double(visitor)
            }
            (Some(Scalar::Bytes(bytes)), _) => visitor.visit_bytes(bytes),
            (Some(_), _) => self.visit_text(visitor),
            (_, Values::List(offsets, items)) => {
                visitor.visit_seq(self.elements(offsets, slice::from_ref(items)))
            }
            (_, Values::Map(offsets, entries)) => {
                visitor.visit_map(self.elements(offsets, &**entries))
            }
            (_, Values::Struct(fields)) => visitor.visit_map(Members::new(fields, self.row)),
            _ => Err(Misfit::about_columns(format_args!("cannot read {self}"))),
        }
    }

    integers! {
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128
    }

    #[inline(always)]
    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        match self.column.doubles.get(self.row) {
            Some(&number) if !self.is_null() => visitor.visit_f64(number),
            _ => self.visit_double(visitor),
        }
    }

    #[inline(always)]
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        match &self.column.texts {
            Some(texts) if !self.is_null() => visitor.visit_str(texts.value(self.row)),
            _ => self.visit_text(visitor),
        }
    }

    same_as!(deserialize_f64: deserialize_f32);
    same_as!(deserialize_str: deserialize_char deserialize_string deserialize_identifier);
    same_as!(deserialize_bytes: deserialize_byte_buf);

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        match self.scalar() {
            Some(Scalar::Uuid(bytes)) => visitor.visit_bytes(bytes),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        let bytes = match self.scalar() {
            Some(Scalar::Bytes(bytes)) => bytes,
            Some(Scalar::Uuid(bytes)) => bytes,
            _ => return self.deserialize_any(visitor),
        };
        SeqDeserializer::new(bytes.iter().copied()).deserialize_any(visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(
        self,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        match self.values() {
            Some(Values::Struct(fields)) => {
                Members::new(fields, self.row).visit_as_tuple(length, visitor)
            }
            Some(Values::List(offsets, _))
                if let count = self.elements(offsets, &[]).rows.len()
                    && count > length =>
            {
                Err(Misfit::invalid_length(count, &visitor))
            }
            _ => self.deserialize_seq(visitor),
        }
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        self.deserialize_tuple(length, visitor)
    }

    #[inline(always)]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        match self.is_null() {
            true => visitor.visit_none(),
            false => visitor.visit_some(self),
        }
    }

    #[inline(always)]
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        match self.scalar() {
            Some(Scalar::Text(variant)) => visitor.visit_enum(StrDeserializer::new(variant)),
            // The library gives Parquet's ENUM as bytes.
            Some(Scalar::Bytes(bytes)) if let Ok(variant) = str::from_utf8(bytes) => {
                visitor.visit_enum(StrDeserializer::new(variant))
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        visitor.visit_unit()
    }

    forward_to_deserialize_any!(bool unit unit_struct map struct);
}

impl Display for Value<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.scalar(), &self.column.values) {
            (Some(scalar), _) => scalar.fmt(out),
            (_, Values::List(offsets, items)) => {
                write!(out, "[{}]", self.elements(offsets, slice::from_ref(items)))
            }
            (_, Values::Map(offsets, entries)) => {
                write!(out, "{{{}}}", self.elements(offsets, &**entries))
            }
            (_, Values::Struct(fields)) => write!(out, "{{{}}}", Members::new(fields, self.row)),
            (_, Values::Unsupported(kind)) => write!(out, "a value of the type `{kind}`"),
            _ => Ok(()),
        }
    }
}

/// Serde would call a null that the type refuses a unit.
#[cold]
fn explain(misfit: Misfit, value: Value<'_>) -> Misfit {
    match value.is_null() {
        true => Misfit::custom("the value is null; read it into an `Option`"),
        false => misfit,
    }
}

/// The fields of a row or of a struct.
pub(super) struct Members<'b> {
    left: slice::Iter<'b, (String, Column)>,
    row: usize,
}

impl<'b> Members<'b> {
    #[inline(always)]
    pub(super) fn new(fields: &'b Fields, row: usize) -> Self {
        let left = fields.iter();
        Members { left, row }
    }

    #[inline(always)]
    fn read_next<T>(
        &mut self,
        read: impl FnOnce(Value<'b>) -> Result<T, Misfit>,
    ) -> Result<Option<T>, Misfit> {
        let Some((name, column)) = self.left.next() else {
            return Ok(None);
        };
        let value = Value {
            column,
            row: self.row,
        };
        match read(value) {
            Ok(read) => Ok(Some(read)),
            Err(misfit) => Err(explain(misfit, value).in_field(name)),
        }
    }

    pub(super) fn visit_as_tuple<'de, V: Visitor<'de>>(
        self,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        match self.left.len() {
            count if count == length => visitor.visit_seq(self),
            count => Err(Misfit::about_columns(format_args!(
                "there are {count} columns for a tuple of {length}; a struct can take some by name"
            ))),
        }
    }
}

impl<'de> SeqAccess<'de> for Members<'_> {
    type Error = Misfit;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Misfit> {
        self.read_next(|value| seed.deserialize(value))
    }

    /// Serde's own would not be inlined.
    #[inline(always)]
    fn next_element<T: Deserialize<'de>>(&mut self) -> Result<Option<T>, Misfit> {
        self.read_next(T::deserialize)
    }
}

impl<'de> MapAccess<'de> for Members<'_> {
    type Error = Misfit;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Misfit> {
        let next = self.left.as_slice().first();
        next.map(|(name, _)| seed.deserialize(StrDeserializer::new(name)))
            .transpose()
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Misfit> {
        self.next_element_seed(seed)?
            .ok_or_else(|| Misfit::custom("no column is left"))
    }
}

impl Display for Members<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, (name, column)) in self.left.clone().enumerate() {
            let comma = if index > 0 { ", " } else { "" };
            write!(
                out,
                "{comma}{name}: {}",
                Value {
                    column,
                    row: self.row
                }
            )?;
        }
        Ok(())
    }
}

/// The items of a list in one column, or the keys and values of a map in two.
struct Elements<'b> {
    columns: &'b [Column],
    start: usize,
    rows: Range<usize>,
}

impl Elements<'_> {
    fn read<'de, S: DeserializeSeed<'de>>(
        &self,
        seed: S,
        column: usize,
        row: usize,
    ) -> Result<S::Value, Misfit> {
        let column = &self.columns[column];
        let value = Value { column, row };
        (seed.deserialize(value))
            .map_err(|misfit| explain(misfit, value).in_element(row - self.start))
    }
}

impl<'de> SeqAccess<'de> for Elements<'_> {
    type Error = Misfit;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Misfit> {
        self.rows
            .next()
            .map(|row| self.read(seed, 0, row))
            .transpose()
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.rows.len())
    }
}

impl<'de> MapAccess<'de> for Elements<'_> {
    type Error = Misfit;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Misfit> {
        self.next_element_seed(seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Misfit> {
        self.read(seed, 1, self.rows.start - 1)
    }
}

impl Display for Elements<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for row in self.rows.clone() {
            let mut separator = if row > self.start { ", " } else { "" };
            for column in self.columns {
                write!(out, "{separator}{}", Value { column, row })?;
                separator = ": ";
            }
        }
        Ok(())
    }
}
