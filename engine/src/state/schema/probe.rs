//! A deserializer that goes down one path into a type, and notes what it finds at the end.

use std::any::type_name;
use std::cell::Cell;

use serde::de::value::{BorrowedStrDeserializer, U32Deserializer};
use serde::de::{
    DeserializeOwned, DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess,
    VariantAccess, Visitor,
};

use super::sample::{Halt, Samples};
use crate::base::catch_panic;

pub(super) type Fields = &'static [&'static str];

#[derive(Clone, Copy)]
pub(super) enum PathSegment {
    /// An element, a variant, or a map's key (0) or value (1).
    Position(usize),
    Field(&'static str),
}

#[derive(Clone, Copy)]
pub(super) struct Node {
    /// Tells types apart within this process. It is never stored.
    pub(super) identity: &'static str,
    pub(super) name: Option<&'static str>,
    pub(super) shape: Shape,
}

#[derive(Clone, Copy)]
pub(super) enum Shape {
    Plain(&'static str),
    /// So many parts between two brackets.
    Parts(&'static str, usize, &'static str),
    Struct(Fields),
    Enum(Fields),
}

pub(super) fn probe<T: DeserializeOwned>(path: &[PathSegment]) -> Option<Node> {
    search(path, |probe| _ = T::deserialize(probe))
}

fn search(path: &[PathSegment], read: fn(Probe<'_>)) -> Option<Node> {
    let (found, samples) = (Cell::new(None), Samples::default());
    loop {
        // An impl that panics on a sample has only refused it.
        _ = catch_panic(|| {
            read(Probe {
                path,
                found: &found,
                samples: &samples,
            });
            Ok(())
        });
        if found.get().is_some() || !samples.has_others() {
            return found.get();
        }
    }
}

#[derive(Clone, Copy)]
struct Probe<'p> {
    path: &'p [PathSegment],
    found: &'p Cell<Option<Node>>,
    samples: &'p Samples,
}

/// The parts of a node, of which `step` is the one to probe.
struct Inside<'p> {
    step: PathSegment,
    probe: Probe<'p>,
}

impl<'p> Probe<'p> {
    /// Takes the next step or, at the end of the path, notes the node and halts.
    fn enter(
        self,
        identity: &'static str,
        name: Option<&'static str>,
        shape: Shape,
    ) -> Result<Inside<'p>, Halt> {
        let Some((&step, path)) = self.path.split_first() else {
            self.found.set(Some(Node {
                identity,
                name,
                shape,
            }));
            return Err(Halt);
        };
        let probe = Probe { path, ..self };
        Ok(Inside { step, probe })
    }

    fn plain<T>(self, text: &'static str) -> Result<T, Halt> {
        self.enter("", None, Shape::Plain(text)).and(Err(Halt))
    }
}

impl Inside<'_> {
    fn parts<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Halt> {
        match self.step {
            PathSegment::Position(_) => visitor.visit_seq(self),
            PathSegment::Field(_) => visitor.visit_map(self),
        }
    }

    fn next<'de, S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Halt> {
        match &mut self.step {
            PathSegment::Position(before @ 1..) => {
                *before -= 1;
                self.probe.samples.make(seed)
            }
            _ => seed.deserialize(self.probe),
        }
    }
}

macro_rules! plain {
    ($($method:ident => $text:literal,)*) => {$(
        fn $method<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Halt> {
            self.plain($text)
        }
    )*};
}

type Name = &'static str;

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Halt;

    plain! {
        deserialize_bool => "bool", deserialize_char => "char", deserialize_unit => "()",
        deserialize_u8 => "u8", deserialize_u16 => "u16", deserialize_u32 => "u32",
        deserialize_u64 => "u64", deserialize_u128 => "u128",
        deserialize_i8 => "i8", deserialize_i16 => "i16", deserialize_i32 => "i32",
        deserialize_i64 => "i64", deserialize_i128 => "i128",
        deserialize_f32 => "f32", deserialize_f64 => "f64",
        deserialize_str => "string", deserialize_string => "string",
        deserialize_bytes => "bytes", deserialize_byte_buf => "bytes",
        deserialize_any => "any", deserialize_identifier => "any", deserialize_ignored_any => "any",
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, name: Name, _: V) -> Result<V::Value, Halt> {
        self.plain(name)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Halt> {
        let inside = self.enter(type_name::<V>(), None, Shape::Parts("option<", 1, ">"))?;
        visitor.visit_some(inside.probe)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Halt> {
        visitor.visit_seq(self.enter(type_name::<V>(), None, Shape::Parts("seq<", 1, ">"))?)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Halt> {
        visitor.visit_map(self.enter(type_name::<V>(), None, Shape::Parts("map<", 2, ">"))?)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Halt> {
        visitor.visit_seq(self.enter(type_name::<V>(), None, tuple(len))?)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: Name,
        visitor: V,
    ) -> Result<V::Value, Halt> {
        let inside = self.enter(type_name::<V>(), Some(name), tuple(1))?;
        visitor.visit_newtype_struct(inside.probe)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        name: Name,
        len: usize,
        visitor: V,
    ) -> Result<V::Value, Halt> {
        visitor.visit_seq(self.enter(type_name::<V>(), Some(name), tuple(len))?)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: Name,
        fields: Fields,
        visitor: V,
    ) -> Result<V::Value, Halt> {
        self.enter(type_name::<V>(), Some(name), Shape::Struct(fields))?
            .parts(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: Name,
        variants: Fields,
        visitor: V,
    ) -> Result<V::Value, Halt> {
        visitor.visit_enum(self.enter(type_name::<V>(), Some(name), Shape::Enum(variants))?)
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

fn tuple(len: usize) -> Shape {
    Shape::Parts("(", len, ")")
}

impl<'de> SeqAccess<'de> for Inside<'_> {
    type Error = Halt;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Halt> {
        self.next(seed).map(Some)
    }
}

impl<'de> MapAccess<'de> for Inside<'_> {
    type Error = Halt;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Halt> {
        let key = match self.step {
            PathSegment::Field(name) => seed.deserialize(BorrowedStrDeserializer::new(name)),
            PathSegment::Position(_) => self.next(seed),
        };
        key.map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Halt> {
        self.next(seed)
    }
}

impl<'de, 'p> EnumAccess<'de> for Inside<'p> {
    type Error = Halt;
    type Variant = Probe<'p>;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Probe<'p>), Halt> {
        let PathSegment::Position(variant) = self.step else {
            return Err(Halt);
        };
        Ok((
            seed.deserialize(U32Deserializer::new(variant as u32))?,
            self.probe,
        ))
    }
}

impl<'de> VariantAccess<'de> for Probe<'_> {
    type Error = Halt;

    fn unit_variant(self) -> Result<(), Halt> {
        self.plain("")
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Halt> {
        self.enter("", None, tuple(1))?.next(seed)
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Halt> {
        self.deserialize_tuple(len, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, fields: Fields, visitor: V) -> Result<V::Value, Halt> {
        self.enter("", None, Shape::Struct(fields))?.parts(visitor)
    }
}
