//! Tells an alias from another field, which the names that a struct lists do not.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde::de::value::{Error, StrDeserializer};
use serde::de::{DeserializeOwned, DeserializeSeed, Deserializer, Error as _};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::forward_to_deserialize_any;

/// Ends the search for a struct in a type that holds itself.
const MAX_WRAPPERS: u8 = 32;

/// Whether two names of the struct `T` fill the same field.
pub(super) fn are_aliases<T: DeserializeOwned>(first: &str, second: &str) -> bool {
    offer::<T>(first).field.finish() == offer::<T>(second).field.finish()
}

/// The names of each field of the struct that `T` starts with, as in a tuple, a list or an `Option`.
#[cfg(feature = "csv")]
pub(super) fn leading_fields<T: DeserializeOwned>() -> Vec<Vec<&'static str>> {
    let fields = offer::<T>("").names.chunk_by(|a, b| are_aliases::<T>(a, b));
    fields.map(Vec::from).collect()
}

fn offer<T: DeserializeOwned>(name: &str) -> Key<'_> {
    let mut key = Key {
        name,
        ..Key::default()
    };
    _ = T::deserialize(&mut key);
    key
}

/// Offers one name to the first struct, and notes what that makes of it: a derived one has a variant
/// for each field.
#[derive(Default)]
struct Key<'k> {
    name: &'k str,
    names: &'static [&'static str],
    field: DefaultHasher,
    wrappers: u8,
}

impl Key<'_> {
    fn inner(&mut self) -> Result<&mut Self, Error> {
        if self.wrappers == MAX_WRAPPERS {
            return no_data();
        }
        self.wrappers += 1;
        Ok(self)
    }
}

fn no_data<T>() -> Result<T, Error> {
    Err(Error::custom("a probe has no data"))
}

macro_rules! enter {
    ($($method:ident($($argument:ty),*) $visit:ident,)*) => {$(
        fn $method<V: Visitor<'de>>(self, $(_: $argument,)* visitor: V) -> Result<V::Value, Error> {
            visitor.$visit(self.inner()?)
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut Key<'_> {
    type Error = Error;

    enter! {
        deserialize_option() visit_some,
        deserialize_newtype_struct(&'static str) visit_newtype_struct,
        deserialize_seq() visit_seq,
        deserialize_tuple(usize) visit_seq,
        deserialize_tuple_struct(&'static str, usize) visit_seq,
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.names = names;
        visitor.visit_map(self)
    }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        no_data()
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf
        unit unit_struct map enum identifier ignored_any
    }
}

impl<'de> SeqAccess<'de> for Key<'_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        _ = seed.deserialize(self);
        no_data()
    }
}

impl<'de> MapAccess<'de> for Key<'_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let key = seed.deserialize(StrDeserializer::new(self.name))?;
        std::mem::discriminant(&key).hash(&mut self.field);
        no_data()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, _: S) -> Result<S::Value, Error> {
        no_data()
    }
}
