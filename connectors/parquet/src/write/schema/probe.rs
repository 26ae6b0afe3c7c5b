//! Learns the columns of a type by deserializing a made-up value of it.
//!
//! `serde_arrow` has such a probe too, but it fails on aliases, and on types that parse text, such as dates.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::sync::Arc;

use arrow_schema::{DataType, Field, TimeUnit};
use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer};
use serde::de::{EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor};

use super::{ColumnType, Unfit, join};

/// Ends the descent into a type that holds itself.
const MAX_DEPTH: usize = 64;
/// Offered in turn to a type that refuses text.
const TEXTS: [&str; 9] = [
    "1",
    "2000-01-01",
    "2000-01-01T00:00:00",
    "2000-01-01T00:00:00Z",
    "00:00:00",
    "00000000-0000-0000-0000-000000000000",
    "127.0.0.1",
    "::1",
    "http://localhost/",
];

/// The type as a field named `value`.
pub(super) fn field_of<T: DeserializeOwned>(
    types: &BTreeMap<String, ColumnType>,
) -> Result<Field, Unfit> {
    let mut search = Search {
        types: types.clone(),
        ..Search::default()
    };
    loop {
        search.last_text = None;
        let probed = probe(&mut search, "", 0, "value", std::marker::PhantomData::<T>);
        match probed {
            Ok(_) if search.variant + 1 < search.most_variants => search.variant += 1,
            Ok((_, field)) => {
                let unused = types.keys().find(|path| !search.typed.contains(*path));
                return unused.map_or(Ok(field), |path| Err(Unfit::UnusedColumnType(path.clone())));
            }
            Err(Refusal::Unfit(unfit)) => return Err(unfit),
            Err(Refusal::FoundAlias) => {}
            Err(refusal) => search.try_other_text(refusal)?,
        }
    }
}

/// What earlier rounds have shown.
#[derive(Default)]
struct Search {
    types: BTreeMap<String, ColumnType>,
    /// The paths in `types` that were used.
    typed: BTreeSet<String>,
    /// The index of the text to offer at each path.
    texts: BTreeMap<String, usize>,
    /// The path of the last value, and that again if it was text.
    last_path: String,
    last_text: Option<String>,
    aliases: BTreeSet<String>,
    /// Each round tries the next variant of all enums.
    variant: usize,
    most_variants: usize,
}

impl Search {
    fn try_other_text(&mut self, refusal: Refusal) -> Result<(), Unfit> {
        if let Some(path) = self.last_text.take() {
            let index = self.texts.entry(path).or_default();
            *index += 1;
            if *index < TEXTS.len() {
                return Ok(());
            }
        }
        Err(Unfit::Type {
            path: self.last_path.clone(),
            reason: format!(
                "its columns cannot be learned, since it refuses made-up values ({refusal})"
            ),
        })
    }
}

#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error(transparent)]
    Unfit(Unfit),
    #[error("{0}")]
    Value(String),
    #[error("duplicate field `{0}`")]
    Duplicate(&'static str),
    #[error("a field has an alias")]
    FoundAlias,
}

impl de::Error for Refusal {
    fn custom<T: Display>(reason: T) -> Self {
        Refusal::Value(reason.to_string())
    }

    fn duplicate_field(field: &'static str) -> Self {
        Refusal::Duplicate(field)
    }
}

fn unfit<T>(path: &str, reason: &str) -> Result<T, Refusal> {
    let (path, reason) = (path.to_owned(), reason.to_owned());
    Err(Refusal::Unfit(Unfit::Type { path, reason }))
}

/// Makes up a value for `seed`, and says which field it needs.
fn probe<'de, S: DeserializeSeed<'de>>(
    search: &mut Search,
    path: &str,
    depth: usize,
    name: &str,
    seed: S,
) -> Result<(S::Value, Field), Refusal> {
    (search.last_path, search.last_text) = (path.to_owned(), None);
    let mut probe = Probe {
        search,
        path,
        depth,
        field: Field::new(name, DataType::Null, false),
    };
    let value = seed.deserialize(probe.deeper()?)?;
    Ok((value, probe.field))
}

struct Probe<'s> {
    search: &'s mut Search,
    path: &'s str,
    depth: usize,
    field: Field,
}

impl<'s> Probe<'s> {
    fn deeper(&mut self) -> Result<&mut Self, Refusal> {
        self.depth += 1;
        match self.depth > MAX_DEPTH {
            true => unfit(
                self.path.split('.').next().unwrap_or_default(),
                "its type holds itself",
            ),
            false => Ok(self),
        }
    }

    /// Sets the type, or the one that the user has chosen in its place.
    fn found(&mut self, plain: DataType) {
        let path = if self.path.is_empty() {
            "value"
        } else {
            self.path
        };
        let unit = match plain {
            DataType::Int64 => TimeUnit::Millisecond,
            _ => TimeUnit::Microsecond,
        };
        let chosen = match (self.search.types.get(path), &plain) {
            (Some(ColumnType::Date), DataType::Utf8) => DataType::Date32,
            (Some(ColumnType::Timestamp), DataType::Utf8 | DataType::Int64) => {
                DataType::Timestamp(unit, Some("UTC".into()))
            }
            (Some(ColumnType::LocalTimestamp), DataType::Utf8 | DataType::Int64) => {
                DataType::Timestamp(unit, None)
            }
            _ => return self.field.set_data_type(plain),
        };
        self.search.typed.insert(path.to_owned());
        self.field.set_data_type(chosen);
    }

    /// Prepares to probe the values inside this one. They have paths of their own if they are `named`.
    fn children(&mut self, names: Vec<String>, are_named: bool) -> Children<'_, 's> {
        Children {
            parent: self,
            names,
            are_named,
            fields: Vec::new(),
        }
    }

    fn found_struct(&mut self, fields: Vec<Field>) -> Result<(), Refusal> {
        if fields.is_empty() {
            return unfit(self.path, "it has no value");
        }
        self.found(DataType::Struct(fields.into()));
        Ok(())
    }
}

macro_rules! scalars {
    ($($($method:ident)+ => $data_type:ident $visit:ident($value:expr),)*) => {$($(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Refusal> {
            self.found(DataType::$data_type);
            visitor.$visit($value)
        }
    )+)*};
}

macro_rules! refuse {
    ($($($method:ident($($argument:ty),*))+ => $reason:literal,)*) => {$($(
        fn $method<V: Visitor<'de>>(self, $(_: $argument,)* _: V) -> Result<V::Value, Refusal> {
            unfit(self.path, $reason)
        }
    )+)*};
}

impl<'de> Deserializer<'de> for &mut Probe<'_> {
    type Error = Refusal;

    scalars! {
        deserialize_bool => Boolean visit_bool(true),
        deserialize_i8 => Int8 visit_i8(1),
        deserialize_i16 => Int16 visit_i16(1),
        deserialize_i32 => Int32 visit_i32(1),
        deserialize_i64 => Int64 visit_i64(1),
        deserialize_u8 => UInt8 visit_u8(1),
        deserialize_u16 => UInt16 visit_u16(1),
        deserialize_u32 => UInt32 visit_u32(1),
        deserialize_u64 => UInt64 visit_u64(1),
        deserialize_f32 => Float32 visit_f32(1.0),
        deserialize_f64 => Float64 visit_f64(1.0),
        deserialize_char => Utf8 visit_char('1'),
        deserialize_bytes deserialize_byte_buf => Binary visit_bytes(&[1]),
    }

    refuse! {
        deserialize_i128() deserialize_u128() => "it has no integers of 128 bits",
        deserialize_unit() deserialize_unit_struct(&'static str) => "it has no value",
        deserialize_any() deserialize_ignored_any() => "its type takes any value, but a column has one type",
        deserialize_identifier() => "`#[serde(flatten)]` hides its fields; nest the struct instead",
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Refusal> {
        self.found(DataType::Utf8);
        let place = format!("{} {}", self.path, self.field.name());
        let index = self.search.texts.get(&place).copied();
        self.search.last_text = Some(place);
        visitor.visit_str(TEXTS[index.unwrap_or(0)])
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Refusal> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Refusal> {
        if self.field.is_nullable() {
            return unfit(self.path, "`Some(None)` would read back as `None`");
        }
        self.field.set_nullable(true);
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Refusal> {
        visitor.visit_newtype_struct(self.deeper()?)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Refusal> {
        let mut children = self.children(vec!["element".to_owned()], false);
        let value = visitor.visit_seq(&mut children)?;
        match children.fields.pop() {
            Some(element) => self.found(DataType::List(element.into())),
            None => return unfit(self.path, "its items have no type"),
        }
        Ok(value)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Refusal> {
        let mut children = self.children(vec!["key".to_owned(), "value".to_owned()], false);
        let (value, entries) = (visitor.visit_map(&mut children)?, children.fields);
        if entries.len() != 2 || entries[0].is_nullable() {
            return unfit(self.path, "the keys of a map cannot be optional");
        }
        let entries = Field::new_struct("key_value", entries, false);
        self.found(DataType::Map(Arc::new(entries), false));
        Ok(value)
    }

    fn deserialize_tuple<V: Visitor<'de>>(
        self,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Refusal> {
        let mut children =
            self.children((0..length).map(|index| index.to_string()).collect(), true);
        let (value, fields) = (visitor.visit_seq(&mut children)?, children.fields);
        self.found_struct(fields).map(|()| value)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Refusal> {
        self.deserialize_tuple(length, visitor)
    }

    /// The names include aliases. One shows when its field is given twice, and is left out from then on.
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Refusal> {
        let is_alias = |name: &str| self.search.aliases.contains(&join(self.path, name));
        let names = names.iter().filter(|name| !is_alias(name));
        let mut children = self.children(names.map(|&name| name.to_owned()).collect(), true);
        let value = visitor.visit_map(&mut children);
        let Children { names, fields, .. } = children;
        if let Err(Refusal::Duplicate(name)) = value
            && let Some(alias) = names
                .iter()
                .take(fields.len() + 1)
                .rfind(|other| *other != name)
        {
            self.search.aliases.insert(join(self.path, alias));
            return Err(Refusal::FoundAlias);
        }
        let value = value?;
        self.found_struct(fields).map(|()| value)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Refusal> {
        self.search.most_variants = self.search.most_variants.max(variants.len());
        let Some(name) = variants.get(self.search.variant).or(variants.first()) else {
            return unfit(self.path, "it has no value");
        };
        self.found(DataType::Utf8);
        visitor.visit_enum(Variant {
            path: self.path,
            name,
        })
    }
}

/// The values inside a struct, a tuple, a list or a map. The last two get one element.
struct Children<'p, 's> {
    parent: &'p mut Probe<'s>,
    names: Vec<String>,
    are_named: bool,
    fields: Vec<Field>,
}

impl<'de> SeqAccess<'de> for Children<'_, '_> {
    type Error = Refusal;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Refusal> {
        let Some(name) = self.names.get(self.fields.len()) else {
            return Ok(None);
        };
        let Probe {
            search,
            path,
            depth,
            ..
        } = self.parent;
        let path = if self.are_named {
            &join(path, name)
        } else {
            *path
        };
        let (value, field) = probe(search, path, *depth, name, seed)?;
        self.fields.push(field);
        Ok(Some(value))
    }
}

impl<'de> MapAccess<'de> for Children<'_, '_> {
    type Error = Refusal;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Refusal> {
        match self.names.get(self.fields.len()) {
            Some(name) if self.are_named => seed.deserialize(StrDeserializer::new(name)).map(Some),
            _ => self.next_element_seed(seed),
        }
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Refusal> {
        self.next_element_seed(seed)?
            .ok_or_else(|| de::Error::custom("no value is left"))
    }
}

/// A variant, which must hold nothing.
struct Variant<'p> {
    path: &'p str,
    name: &'static str,
}

impl Variant<'_> {
    fn refuse<T>(self) -> Result<T, Refusal> {
        let advice = "use a struct with an `Option` for each variant";
        unfit(
            self.path,
            &format!("the variant `{}` holds values; {advice}", self.name),
        )
    }
}

impl<'de> EnumAccess<'de> for Variant<'_> {
    type Error = Refusal;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Refusal> {
        Ok((seed.deserialize(StrDeserializer::new(self.name))?, self))
    }
}

impl<'de> VariantAccess<'de> for Variant<'_> {
    type Error = Refusal;

    fn unit_variant(self) -> Result<(), Refusal> {
        Ok(())
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, _: S) -> Result<S::Value, Refusal> {
        self.refuse()
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, _: V) -> Result<V::Value, Refusal> {
        self.refuse()
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        _: &'static [&'static str],
        _: V,
    ) -> Result<V::Value, Refusal> {
        self.refuse()
    }
}
