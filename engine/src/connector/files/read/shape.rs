//! Asks a type how it wants to be deserialized, before any row is read.

use serde::de::value::Error;
use serde::de::{DeserializeOwned, DeserializeSeed, Deserializer, Error as _};
use serde::de::{MapAccess, Visitor};
use serde::forward_to_deserialize_any;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    /// With the names of its fields, and their aliases.
    Struct(&'static [&'static str]),
    /// A struct with `#[serde(flatten)]`, which tells neither its names nor all its types.
    Flattened,
    Map,
    /// Takes rows of any length.
    List,
    /// A tuple, a single value, or a type that takes whatever it is given, as `serde_json::Value` does.
    Other,
}

impl Shape {
    pub(super) fn of<T: DeserializeOwned>() -> Self {
        let mut shape = Shape::Other;
        _ = T::deserialize(Probe(&mut shape));
        shape
    }
}

/// Notes the first request, and refuses it.
struct Probe<'s>(&'s mut Shape);

impl Probe<'_> {
    fn found<T>(self, shape: Shape) -> Result<T, Error> {
        *self.0 = shape;
        Err(Error::custom("a probe has no data"))
    }
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        self.found(Shape::Other)
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        self.found(Shape::Flattened)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        _: V,
    ) -> Result<V::Value, Error> {
        self.found(Shape::Struct(fields))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let mut key = Shape::Other;
        _ = visitor.visit_map(Probe(&mut key));
        self.found(if key == Shape::Flattened {
            key
        } else {
            Shape::Map
        })
    }

    fn deserialize_seq<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        self.found(Shape::List)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option
        unit unit_struct tuple tuple_struct enum ignored_any
    }
}

impl<'de> MapAccess<'de> for Probe<'_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        seed.deserialize(Probe(self.0)).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(Probe(self.0))
    }
}
