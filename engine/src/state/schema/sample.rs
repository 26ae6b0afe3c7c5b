//! A deserializer that makes up a small value of any type.
//!
//! A type may refuse a value, and a variant may lead back to its own enum. So each type has a choice
//! among its samples or variants, and a failure moves the innermost choice on, as in an odometer.

use std::any::type_name;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::fmt::Display;

use serde::de::value::{MapDeserializer, U32Deserializer};
use serde::de::{
    self, DeserializeSeed, Deserializer, EnumAccess, SeqAccess, VariantAccess, Visitor,
};

use super::probe::Fields;

const MAX_ROUNDS: u32 = 1000;

/// Numbers, dates, times and addresses are often stored as text.
const TEXTS: [&str; 6] = [
    "1",
    "2000-01-01",
    "2000-01-01T00:00:00",
    "2000-01-01T00:00:00Z",
    "00:00:00",
    "a:b",
];
/// Identifiers and digests have a fixed length.
const BYTES: [&[u8]; 3] = [&[], &[1; 16], &[1; 32]];

/// Ends a run. Why it ended does not matter.
#[derive(Debug, thiserror::Error)]
#[error("no value")]
pub(super) struct Halt;

impl de::Error for Halt {
    fn custom<T: Display>(_: T) -> Self {
        Halt
    }
}

#[derive(Default)]
pub(super) struct Samples {
    choices: RefCell<HashMap<&'static str, usize>>,
    /// The types that are being made, outermost first.
    open: RefCell<Vec<&'static str>>,
    has_moved_on: Cell<bool>,
    rounds: Cell<u32>,
}

impl Samples {
    pub(super) fn make<'de, S: DeserializeSeed<'de>>(&self, seed: S) -> Result<S::Value, Halt> {
        let options = Cell::new(1);
        let choice = self.begin(type_name::<S>())?;
        let value = seed.deserialize(Sample {
            samples: self,
            choice,
            options: &options,
        });
        self.end(value.is_err().then_some((choice + 1) % options.get()));
        value
    }

    fn begin(&self, kind: &'static str) -> Result<usize, Halt> {
        if self.open.borrow().contains(&kind) {
            return Err(Halt);
        }
        self.open.borrow_mut().push(kind);
        Ok(self.choices.borrow().get(kind).copied().unwrap_or(0))
    }

    fn end(&self, next_choice: Option<usize>) {
        if let Some((kind, choice)) = self.open.borrow_mut().pop().zip(next_choice)
            && !self.has_moved_on.get()
        {
            self.choices.borrow_mut().insert(kind, choice);
            self.has_moved_on.set(choice > 0);
        }
    }

    /// Follows a run, and says whether another would get other samples.
    pub(super) fn has_others(&self) -> bool {
        self.rounds.update(|rounds| rounds + 1);
        self.has_moved_on.take() && self.rounds.get() < MAX_ROUNDS
    }
}

#[derive(Clone, Copy)]
struct Sample<'s> {
    samples: &'s Samples,
    choice: usize,
    /// How many choices the type turns out to have.
    options: &'s Cell<usize>,
}

impl<'s> Sample<'s> {
    fn choose(self, options: usize) -> usize {
        self.options.set(options.max(1));
        self.choice % self.options.get()
    }

    fn elements(self, left: usize) -> Elements<'s> {
        Elements {
            samples: self.samples,
            left,
        }
    }
}

macro_rules! values {
    ($($method:ident => $visit:ident($($value:expr)?),)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Halt> {
            visitor.$visit($($value)?)
        }
    )*};
}

type Name = &'static str;

impl<'de> Deserializer<'de> for Sample<'_> {
    type Error = Halt;

    values! {
        deserialize_bool => visit_bool(true), deserialize_char => visit_char('1'),
        deserialize_u8 => visit_u8(1), deserialize_u16 => visit_u16(1), deserialize_u32 => visit_u32(1),
        deserialize_u64 => visit_u64(1), deserialize_u128 => visit_u128(1),
        deserialize_i8 => visit_i8(1), deserialize_i16 => visit_i16(1), deserialize_i32 => visit_i32(1),
        deserialize_i64 => visit_i64(1), deserialize_i128 => visit_i128(1),
        deserialize_f32 => visit_f32(1.0), deserialize_f64 => visit_f64(1.0),
        deserialize_option => visit_none(), deserialize_any => visit_unit(),
        deserialize_map => visit_map(MapDeserializer::new(std::iter::empty::<((), ())>())),
    }

    serde::forward_to_deserialize_any!(unit unit_struct identifier ignored_any);

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Halt> {
        visitor.visit_borrowed_str(TEXTS[self.choose(TEXTS.len())])
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Halt> {
        self.deserialize_str(visitor)
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Halt> {
        visitor.visit_borrowed_bytes(BYTES[self.choose(BYTES.len())])
    }

    fn deserialize_byte_buf<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Halt> {
        self.deserialize_bytes(visitor)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Halt> {
        self.deserialize_tuple(self.choose(2), visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Halt> {
        visitor.visit_seq(self.elements(len))
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: Name,
        visitor: V,
    ) -> Result<V::Value, Halt> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: Name,
        len: usize,
        visitor: V,
    ) -> Result<V::Value, Halt> {
        self.deserialize_tuple(len, visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: Name,
        fields: Fields,
        visitor: V,
    ) -> Result<V::Value, Halt> {
        self.struct_variant(fields, visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: Name,
        variants: Fields,
        visitor: V,
    ) -> Result<V::Value, Halt> {
        let choice = self.choose(variants.len());
        visitor.visit_enum(Sample { choice, ..self })
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

struct Elements<'s> {
    samples: &'s Samples,
    left: usize,
}

impl<'de> SeqAccess<'de> for Elements<'_> {
    type Error = Halt;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Halt> {
        if self.left == 0 {
            return Ok(None);
        }
        self.left -= 1;
        self.samples.make(seed).map(Some)
    }
}

impl<'de> EnumAccess<'de> for Sample<'_> {
    type Error = Halt;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Halt> {
        Ok((
            seed.deserialize(U32Deserializer::new(self.choice as u32))?,
            self,
        ))
    }
}

impl<'de> VariantAccess<'de> for Sample<'_> {
    type Error = Halt;

    fn unit_variant(self) -> Result<(), Halt> {
        Ok(())
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Halt> {
        self.samples.make(seed)
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Halt> {
        self.deserialize_tuple(len, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, fields: Fields, visitor: V) -> Result<V::Value, Halt> {
        self.deserialize_tuple(fields.len(), visitor)
    }
}
