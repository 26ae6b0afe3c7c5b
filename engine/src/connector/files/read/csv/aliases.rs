//! Tells an alias from another field, which the names that a struct lists do not.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde::de::value::{Error, MapAccessDeserializer, StrDeserializer};
use serde::de::{DeserializeOwned, DeserializeSeed, Error as _, MapAccess};

/// Whether two names of the struct `T` fill the same field.
pub(super) fn are_aliases<T: DeserializeOwned>(first: &str, second: &str) -> bool {
    let field_of = |name| {
        let mut field = DefaultHasher::new();
        _ = T::deserialize(MapAccessDeserializer::new(Key(name, &mut field)));
        field.finish()
    };
    field_of(first) == field_of(second)
}

/// Offers one name, and notes what the struct makes of it: a derived one has a variant for each field.
struct Key<'k>(&'k str, &'k mut DefaultHasher);

impl<'de> MapAccess<'de> for Key<'_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let key = seed.deserialize(StrDeserializer::new(self.0))?;
        std::mem::discriminant(&key).hash(self.1);
        Err(Error::custom("a probe has no data"))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, _: S) -> Result<S::Value, Error> {
        Err(Error::custom("a probe has no data"))
    }
}
