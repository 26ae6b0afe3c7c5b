//! Hands the fields of a row to a type, by name or in order.

use serde::de::value::StrDeserializer;
use serde::de::{DeserializeSeed, Deserializer, Error as _, MapAccess, SeqAccess, Visitor};

use super::rows::Field;
use super::value::{Misfit, boolean, double, exact, float, infer};

pub(super) struct Cursor<'r> {
    fields: &'r [Field<'r>],
    /// The header, with each name spelled as its field is.
    names: Option<&'r [Field<'r>]>,
    next: usize,
    /// Whether the fields are being handed to a struct or a map by name.
    is_in_named: bool,
    /// Whether no tuple or list has shared out the fields.
    is_whole_row: bool,
    /// Whether a number or a `bool` may have white space around it, inside its quotes.
    pub(super) trims: bool,
    /// Whether quotes mark a field as text, also where the type does not say what it expects.
    pub(super) quotes_mean_text: bool,
    /// Refuses every type that wants a value, to find out whether any does.
    pub(super) is_absent: bool,
}

impl<'r> Cursor<'r> {
    pub(super) fn new(fields: &'r [Field<'r>], names: Option<&'r [Field<'r>]>) -> Self {
        Cursor {
            fields,
            names,
            next: 0,
            is_in_named: false,
            is_whole_row: true,
            trims: false,
            quotes_mean_text: false,
            is_absent: false,
        }
    }

    fn take(&mut self) -> Result<&'r Field<'r>, Misfit> {
        let field = self.fields.get(self.next).filter(|_| !self.is_absent);
        self.next += 1;
        field.ok_or_else(|| Misfit::custom("the row has too few fields"))
    }

    fn take_number(&mut self) -> Result<&'r str, Misfit> {
        let text = &*self.take()?.text;
        Ok(if self.trims { text.trim() } else { text })
    }

    /// Reads one value, and blames its field if it has taken just one.
    pub(super) fn value<'de, S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<S::Value, Misfit> {
        let start = self.next;
        seed.deserialize(&mut *self).map_err(|mut misfit| {
            if self.next == start + 1 && start < self.fields.len() && !misfit.is_about_names {
                misfit.index.get_or_insert(start);
            }
            misfit
        })
    }

    fn by_name<'de, V: Visitor<'de>>(
        &mut self,
        end: usize,
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        if std::mem::replace(&mut self.is_in_named, true) {
            let reason = "a column cannot hold a struct or a map; use `#[serde(flatten)]`";
            return Err(Misfit::custom(reason));
        }
        let value = visitor.visit_map(Named { cursor: self, end });
        self.is_in_named = false;
        value
    }
}

macro_rules! convert {
    ($($method:ident $visit:ident $convert:ident,)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
            visitor.$visit($convert(self.take_number()?)?)
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut Cursor<'_> {
    type Error = Misfit;

    convert! {
        deserialize_bool visit_bool boolean,
        deserialize_i8 visit_i8 exact,
        deserialize_i16 visit_i16 exact,
        deserialize_i32 visit_i32 exact,
        deserialize_i64 visit_i64 exact,
        deserialize_i128 visit_i128 exact,
        deserialize_u8 visit_u8 exact,
        deserialize_u16 visit_u16 exact,
        deserialize_u32 visit_u32 exact,
        deserialize_u64 visit_u64 exact,
        deserialize_u128 visit_u128 exact,
        deserialize_f32 visit_f32 float,
        deserialize_f64 visit_f64 double,
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        if self.is_whole_row && !self.is_in_named && self.fields.len() > 1 {
            return match self.names {
                Some(names) => self.by_name(names.len(), visitor),
                None => Err(Misfit::custom(
                    "the type does not say what its columns are; read a tuple or a list",
                )),
            };
        }
        if self.is_absent && self.quotes_mean_text {
            return self.deserialize_unit(visitor);
        }
        match self.take()? {
            field if !self.quotes_mean_text => infer(&field.text, visitor),
            field if field.is_quoted => visitor.visit_str(&field.text),
            field if field.text.is_empty() => visitor.visit_unit(),
            field => infer(&field.text, visitor),
        }
    }

    fn deserialize_char<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        visitor.visit_char(exact(&self.take()?.text)?)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        visitor.visit_str(&self.take()?.text)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        self.deserialize_str(visitor)
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        self.deserialize_str(visitor)
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        visitor.visit_bytes(self.take()?.text.as_bytes())
    }

    fn deserialize_byte_buf<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        self.deserialize_bytes(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        match self.fields.get(self.next) {
            Some(field) if !self.is_absent && (field.is_quoted || !field.text.is_empty()) => {
                visitor.visit_some(self)
            }
            _ => {
                self.next += 1;
                visitor.visit_none()
            }
        }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        self.next += 1;
        visitor.visit_unit()
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        self.deserialize_unit(visitor)
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        self.deserialize_unit(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        visitor.visit_seq(self)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Misfit> {
        visitor.visit_seq(self)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: usize,
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        visitor.visit_seq(self)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        match self.names {
            Some(names) => self.by_name(names.len(), visitor),
            None => Err(Misfit::custom("a map needs a header; set `.header(true)`")),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        let Some(names) = self.names else {
            return visitor.visit_seq(self);
        };
        if self.is_whole_row || self.is_in_named {
            return self.by_name(names.len(), visitor);
        }
        // Inside a tuple, a struct has the columns that follow, for as long as they name its fields.
        let rest = names.get(self.next..).unwrap_or_default();
        let is_own = |(index, name): &(usize, &Field<'_>)| {
            fields.contains(&&*name.text) && rest[..*index].iter().all(|it| it.text != name.text)
        };
        match rest.iter().enumerate().take_while(is_own).count() {
            0 => visitor.visit_seq(self),
            count => self.by_name(self.next + count, visitor),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        visitor.visit_enum(StrDeserializer::new(&self.take()?.text))
    }
}

impl<'de> SeqAccess<'de> for Cursor<'_> {
    type Error = Misfit;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Misfit> {
        self.is_whole_row = false;
        let has_field = self.next < self.fields.len();
        has_field.then(|| self.value(seed)).transpose()
    }
}

/// The fields up to `end`, with their names.
struct Named<'c, 'r> {
    cursor: &'c mut Cursor<'r>,
    end: usize,
}

impl<'de> MapAccess<'de> for Named<'_, '_> {
    type Error = Misfit;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Misfit> {
        let names = self.cursor.names.unwrap_or_default();
        let Some(name @ [_, ..]) = names.get(self.cursor.next..self.end) else {
            return Ok(None);
        };
        let mut key = Cursor::new(&name[..1], None);
        key.quotes_mean_text = true;
        seed.deserialize(&mut key).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Misfit> {
        self.cursor.value(seed)
    }
}
