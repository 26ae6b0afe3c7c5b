//! Finds a key that a JSON object has twice. A struct refuses that itself, but a map keeps the last.

use std::collections::HashSet;
use std::fmt;

use memchr::{memchr, memchr2};
use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use super::bad_record::excerpt;

/// A scan that spares nearly all lines a second parse.
pub(super) struct KeyScan<'t> {
    /// The keys of the open objects, and where those of each start.
    keys: Vec<&'t [u8]>,
    starts: Vec<usize>,
    /// Whether the outermost object refuses a doubled key itself.
    is_struct: bool,
}

impl<'t> KeyScan<'t> {
    pub(super) fn new(is_struct: bool) -> Self {
        KeyScan {
            keys: Vec::new(),
            starts: Vec::new(),
            is_struct,
        }
    }

    /// Whether valid JSON may have a key twice in one object.
    pub(super) fn suspects(&mut self, json: &'t [u8]) -> bool {
        let trusted = usize::from(self.is_struct && json.starts_with(b"{"));
        if memchr(b'{', &json[trusted..]).is_none() {
            return false;
        }
        self.keys.clear();
        self.starts.clear();
        let (mut at, mut text, mut has_escape) = (0, &json[..0], false);
        while let Some(&byte) = json.get(at) {
            at += 1;
            match byte {
                b'"' => (text, has_escape, at) = string_at(json, at),
                // An escape is another spelling of a key.
                b':' if self.starts.len() > trusted && has_escape => return true,
                b':' if self.starts.len() > trusted => self.keys.push(text),
                b'{' => self.starts.push(self.keys.len()),
                b'}' => {
                    let start = self.starts.pop().unwrap_or_default();
                    let keys = &mut self.keys[start..];
                    keys.sort_unstable_by_key(|key| (key.len(), *key));
                    if keys.windows(2).any(|pair| pair[0] == pair[1]) {
                        return true;
                    }
                    self.keys.truncate(start);
                }
                _ => {}
            }
        }
        false
    }
}

/// The text from `start` to its closing quote, whether it has an escape, and the index after it.
fn string_at(json: &[u8], start: usize) -> (&[u8], bool, usize) {
    let mut at = start;
    while let Some(found) = json.get(at..).and_then(|rest| memchr2(b'"', b'\\', rest)) {
        if json[at + found] == b'"' {
            return (&json[start..at + found], at > start, at + found + 1);
        }
        at += found + 2;
    }
    (&[], false, json.len())
}

/// Any value whose objects have each key once.
pub(super) struct UniqueKeys;

impl<'de> Deserialize<'de> for UniqueKeys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(UniqueKeys)
    }
}

macro_rules! accept {
    ($($method:ident($($value:ty)?))*) => {$(
        fn $method<E>(self $(, _: $value)?) -> Result<Self, E> {
            Ok(self)
        }
    )*};
}

impl<'de> Visitor<'de> for UniqueKeys {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("any value")
    }

    accept!(visit_unit() visit_bool(bool) visit_i64(i64) visit_u64(u64) visit_f64(f64) visit_str(&str));

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self, A::Error> {
        let mut keys = HashSet::new();
        while let Some(key) = entries.next_key::<String>()? {
            if let Some(key) = keys.replace(key) {
                return Err(Error::custom(format!("duplicate key `{}`", excerpt(&key))));
            }
            entries.next_value::<Self>()?;
        }
        Ok(self)
    }
}
