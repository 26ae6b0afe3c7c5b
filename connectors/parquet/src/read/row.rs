//! Reads a record from one row of a batch.

use jobgraph_engine::source::FormatError;
use serde::de::{DeserializeOwned, Deserializer, Visitor};

use super::column::{Fields, Values};
use super::misfit::Misfit;
use super::value::{Members, Value};

#[inline(always)]
pub(super) fn read<T: DeserializeOwned>(fields: &Fields, row: usize) -> Result<T, FormatError> {
    T::deserialize(Row::<true> { fields, row }).or_else(|_| read_by_name(fields, row))
}

/// A struct that implements `Deserialize` by hand may take its fields only with their names.
#[cold]
fn read_by_name<T: DeserializeOwned>(fields: &Fields, row: usize) -> Result<T, FormatError> {
    T::deserialize(Row::<false> { fields, row }).map_err(|Misfit(misfit)| {
        let field = misfit.path.strip_prefix('.').map(str::to_owned);
        match (misfit.is_about_columns, field) {
            (true, None) => FormatError::file(misfit.reason),
            (true, Some(field)) => FormatError::file(format!("field `{field}`: {}", misfit.reason)),
            (false, field) => {
                let text = Members::new(fields, row).to_string();
                let error = FormatError::record(misfit.reason).text(text);
                match field {
                    Some(field) => error.field(field),
                    None => error,
                }
            }
        }
    })
}

/// For a struct, `fields` are in its order. With `OMITS_NAMES`, it gets them as a tuple if it has all.
struct Row<'b, const OMITS_NAMES: bool> {
    fields: &'b Fields,
    row: usize,
}

impl<'b, const OMITS_NAMES: bool> Row<'b, OMITS_NAMES> {
    fn members(&self) -> Members<'b> {
        Members::new(self.fields, self.row)
    }

    /// Reads a record that is the value of the only column.
    fn only<T>(self, read: impl FnOnce(Value<'b>) -> Result<T, Misfit>) -> Result<T, Misfit> {
        let (row, count) = (self.row, self.fields.len());
        match &self.fields[..] {
            [(name, column)] => read(Value { column, row }).map_err(|misfit| misfit.in_field(name)),
            _ => Err(Misfit::about_columns(format_args!(
                "the file has {count} columns, but the type takes one; read it into a struct"
            ))),
        }
    }

    fn only_values(&self) -> Option<&Values> {
        self.fields
            .first()
            .filter(|_| self.fields.len() == 1)
            .map(|(_, column)| &column.values)
    }
}

macro_rules! from_only_column {
    ($($method:ident($($argument:ident: $type:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $($argument: $type,)* visitor: V) -> Result<V::Value, Misfit> {
            self.only(|value| value.$method($($argument,)* visitor))
        }
    )*};
}

impl<'de, const OMITS_NAMES: bool> Deserializer<'de> for Row<'_, OMITS_NAMES> {
    type Error = Misfit;

    #[inline(always)]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        match OMITS_NAMES && names.len() == self.fields.len() {
            true => visitor.visit_seq(self.members()),
            false => visitor.visit_map(self.members()),
        }
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        visitor.visit_map(self.members())
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        match self.only_values() {
            Some(Values::Map(..)) => self.only(|value| value.deserialize_map(visitor)),
            _ => visitor.visit_map(self.members()),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        match self.only_values() {
            Some(Values::List(..) | Values::Bytes(_)) => {
                self.only(|value| value.deserialize_seq(visitor))
            }
            _ => visitor.visit_seq(self.members()),
        }
    }

    fn deserialize_tuple<V: Visitor<'de>>(
        self,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        self.members().visit_as_tuple(length, visitor)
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
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        visitor.visit_unit()
    }

    from_only_column! {
        deserialize_bool() deserialize_char() deserialize_f32() deserialize_f64()
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
        deserialize_str() deserialize_string() deserialize_bytes() deserialize_byte_buf()
        deserialize_option() deserialize_unit() deserialize_identifier()
        deserialize_unit_struct(name: &'static str)
        deserialize_enum(name: &'static str, variants: &'static [&'static str])
    }
}
