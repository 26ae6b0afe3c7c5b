//! Reads a struct from the columns that it names, and never looks at the others.
//!
//! This is a shortcut for rows about which nothing is special. [`Table`](super::table::Table) reads
//! the rest, and alone says what is wrong with a row.

use std::borrow::Cow;
use std::cell::Cell;
use std::str::FromStr;
use std::{fmt, slice};

use serde::de::value::StrDeserializer;
use serde::de::{self, Deserialize, DeserializeOwned, DeserializeSeed, Deserializer};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::forward_to_deserialize_any;

use super::Options;
use super::columns::{Columns, is_blank};
use super::digits::{short_decimal, short_integer};
use super::index::PlainRow;
use super::value::{boolean, float, infer};
use crate::connector::files::read::names::columns_of;
use crate::connector::files::read::shape::Shape;
use crate::connector::files::read::signature::UTF8_MARK;

pub(super) struct Projection {
    /// The index of each column that the struct names, and that name.
    wanted: Vec<(usize, &'static str)>,
    /// Whether there is a column for each field, in their order. Then the names can be left out.
    is_complete: bool,
    /// Whether a row that starts with each byte may be blank, or the start of another file.
    may_be_special: [bool; 256],
}

impl Projection {
    /// Call this once a row has been read with all its columns. That shows that the struct accepts
    /// the header, which it will not see again.
    pub(super) fn new(options: &Options, columns: &Columns) -> Option<Self> {
        let (Shape::Struct(fields @ [_, ..]), Some(names)) = (options.shape, &columns.names) else {
            return None;
        };
        let wanted = columns_of(
            fields,
            &Vec::from_iter(names.iter().map(|name| &*name.text)),
        );
        let is_complete = wanted.iter().map(|(_, name)| name).eq(fields);
        let (dialect, header) = (
            options.dialect,
            columns.first_row.first()?.text.bytes().next(),
        );
        let starts = [Some(dialect.delimiter), dialect.quote, header];
        let may_be_special = |byte: u8| !byte.is_ascii_graphic() || starts.contains(&Some(byte));
        Some(Projection {
            may_be_special: std::array::from_fn(|byte| may_be_special(byte as u8)),
            wanted,
            is_complete,
        })
    }

    #[inline(always)]
    pub(super) fn read<T: DeserializeOwned>(
        &self,
        row: &PlainRow<'_, '_>,
        options: &Options,
        columns: &Columns,
        emit: impl FnOnce(T),
    ) -> Option<()> {
        if row.field_count() != columns.first_row.len()
            || (self.may_be_special[usize::from(*row.text().first()?)]
                && is_special(row, options, columns))
        {
            return None;
        }
        // Apart from the rest, which can then stay in registers.
        let is_special = &Cell::new(false);
        let fields = Wanted {
            row,
            columns,
            left: self.wanted.iter(),
            is_complete: self.is_complete,
            unescaped: None,
            is_special,
        };
        let record = T::deserialize(fields).ok()?;
        (!is_special.get()).then(|| emit(record))
    }
}

fn is_special(row: &PlainRow<'_, '_>, options: &Options, columns: &Columns) -> bool {
    let text = row.text();
    is_blank(text, options) || text.starts_with(UTF8_MARK) || may_repeat_header(row, columns)
}

fn may_repeat_header(row: &PlainRow<'_, '_>, columns: &Columns) -> bool {
    let mut names = columns.first_row.iter().enumerate();
    names.all(|(index, name)| {
        let (text, is_quoted) = row.raw_field(index);
        text == name.text
            || (columns.trims && text.trim() == name.text)
            || (is_quoted && row.has_doubled_quotes && row.field(index).text == name.text)
    })
}

/// The row needs the full rules. It holds no reason, so that results stay small.
#[derive(Debug, thiserror::Error)]
#[error("the row needs a closer look")]
struct Special;

impl de::Error for Special {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Special
    }
}

struct Wanted<'r> {
    row: &'r PlainRow<'r, 'r>,
    columns: &'r Columns,
    left: slice::Iter<'r, (usize, &'static str)>,
    is_complete: bool,
    unescaped: Option<Cow<'r, str>>,
    /// Whether a value was refused. The error alone does not tell, since the type may swallow it.
    is_special: &'r Cell<bool>,
}

impl Wanted<'_> {
    #[inline(always)]
    fn next_field(&mut self) -> Result<Value<'_>, Special> {
        let &(index, _) = self.left.next().ok_or(Special)?;
        let (text, is_quoted) = self.row.raw_field(index);
        let quotes_mean_text = !self.columns.quotes_freely;
        let text = match is_quoted {
            false if self.columns.trims => trim(text),
            // What `""` means depends on the whole row, unless the header settles it.
            true if text.is_empty() && quotes_mean_text => return Err(refuse(self.is_special)),
            true if self.row.has_doubled_quotes => unescape(self.row, index, &mut self.unescaped),
            _ => text,
        };
        Ok(Value {
            text,
            is_quoted,
            quotes_mean_text,
            is_special: self.is_special,
        })
    }
}

#[inline(never)]
fn unescape<'u, 'r>(
    row: &PlainRow<'r, 'r>,
    index: usize,
    into: &'u mut Option<Cow<'r, str>>,
) -> &'u str {
    into.insert(row.field(index).text)
}

#[inline(always)]
fn refuse(is_special: &Cell<bool>) -> Special {
    is_special.set(true);
    Special
}

#[inline(never)]
fn trim(text: &str) -> &str {
    text.trim()
}

impl<'de> Deserializer<'de> for Wanted<'_> {
    type Error = Special;

    #[inline(always)]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Special> {
        match self.is_complete {
            true => visitor.visit_seq(self),
            false => visitor.visit_map(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Special> {
        visitor.visit_newtype_struct(self)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option
        unit unit_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

impl<'de> SeqAccess<'de> for Wanted<'_> {
    type Error = Special;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Special> {
        self.next_value_seed(seed).map(Some)
    }

    /// Serde's own would not be inlined.
    #[inline(always)]
    fn next_element<T: Deserialize<'de>>(&mut self) -> Result<Option<T>, Special> {
        T::deserialize(self.next_field()?).map(Some)
    }
}

impl<'de> MapAccess<'de> for Wanted<'_> {
    type Error = Special;

    #[inline(always)]
    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Special> {
        let name = self.left.as_slice().first().map(|(_, name)| *name);
        name.map(|name| seed.deserialize(StrDeserializer::new(name)))
            .transpose()
    }

    #[inline(always)]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Special> {
        seed.deserialize(self.next_field()?)
    }
}

/// One field, read as [`Cursor`](super::record::Cursor) reads it.
struct Value<'r> {
    text: &'r str,
    is_quoted: bool,
    quotes_mean_text: bool,
    is_special: &'r Cell<bool>,
}

macro_rules! convert {
    ($($method:ident $visit:ident $convert:ident,)*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Special> {
            visitor.$visit($convert(self.text).map_err(|_| refuse(self.is_special))?)
        }
    )*};
}

macro_rules! pass {
    ($($($method:ident)* => |$text:pat_param| $visit:ident $value:tt,)*) => {$($(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Special> {
            let $text = self.text;
            visitor.$visit $value
        }
    )*)*};
}

macro_rules! refuse {
    ($($method:ident($($argument:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $(_: $argument,)* _: V) -> Result<V::Value, Special> {
            Err(refuse(self.is_special))
        }
    )*};
}

#[inline(never)]
fn parse<T: FromStr>(text: &str) -> Result<T, Special> {
    text.parse().map_err(|_| Special)
}

#[inline(always)]
fn integer<T: FromStr + TryFrom<u32>>(text: &str) -> Result<T, Special> {
    match short_integer(text.as_bytes()) {
        Some(number) => number.try_into().map_err(|_| Special),
        None => parse(text),
    }
}

/// Inlined, it would make serde's `f64::deserialize` too large to be inlined itself.
#[inline(never)]
fn double(text: &str) -> Result<f64, Special> {
    #[cold]
    fn long(text: &str) -> Result<f64, Special> {
        float(text).map_err(|_| Special)
    }
    short_decimal(text.as_bytes()).map_or_else(|| long(text), Ok)
}

impl<'de> Deserializer<'de> for Value<'_> {
    type Error = Special;

    convert! {
        deserialize_bool visit_bool boolean,
        deserialize_i8 visit_i8 integer,
        deserialize_i16 visit_i16 integer,
        deserialize_i32 visit_i32 integer,
        deserialize_i64 visit_i64 integer,
        deserialize_i128 visit_i128 integer,
        deserialize_u8 visit_u8 integer,
        deserialize_u16 visit_u16 integer,
        deserialize_u32 visit_u32 integer,
        deserialize_u64 visit_u64 integer,
        deserialize_u128 visit_u128 integer,
        deserialize_f32 visit_f32 float,
        deserialize_f64 visit_f64 double,
        deserialize_char visit_char parse,
    }

    pass! {
        deserialize_str deserialize_string deserialize_identifier => |text| visit_str(text),
        deserialize_bytes deserialize_byte_buf => |text| visit_bytes(text.as_bytes()),
        deserialize_unit deserialize_ignored_any => |_| visit_unit(),
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Special> {
        match self.text {
            text if self.quotes_mean_text && self.is_quoted => visitor.visit_str(text),
            "" if self.quotes_mean_text => visitor.visit_unit(),
            text => infer(text, visitor),
        }
    }

    #[inline(always)]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Special> {
        match self.text {
            "" => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    #[inline(always)]
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Special> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Special> {
        visitor.visit_enum(StrDeserializer::new(self.text))
    }

    // These may take further columns.
    refuse! {
        deserialize_unit_struct(&str)
        deserialize_seq()
        deserialize_tuple(usize)
        deserialize_tuple_struct(&str, usize)
        deserialize_map()
        deserialize_struct(&str, &'static [&'static str])
    }
}
