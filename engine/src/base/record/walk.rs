//! A serializer that writes nothing. It visits a value to estimate its size, or to survey it.

use std::cell::Cell;
use std::fmt::Display;

use serde::Serialize;
use serde::ser::{self, Serializer};

/// How deep a record may nest. Encoding recurses, so a deeper one could overflow the stack.
const MAX_DEPTH: u32 = 10_000;
/// What the allocator adds to an allocation, on average.
const ALLOCATION_OVERHEAD: usize = 16;
/// A `BTreeMap` allocates room for this many entries at once.
const MIN_MAP_CAPACITY: usize = 11;

/// Why a value cannot be encoded.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct Unencodable(Box<str>);

impl ser::Error for Unencodable {
    #[cold]
    fn custom<T: Display>(message: T) -> Self {
        Unencodable(message.to_string().into())
    }
}

type Visited = Result<(), Unencodable>;

/// What a walk has found.
#[derive(Default)]
pub(super) struct Survey {
    /// A sum over the parts of the value. It ignores their order, since a map may come back in
    /// another. Stored blocks carry it, so it must not change.
    pub(super) digest: u64,
    /// The value leaves out a field or a length, as only a self-describing format allows.
    pub(super) is_irregular: bool,
    /// The value takes a branch of its type that [`trust`] has not been called for on this thread.
    pub(super) takes_new_branch: bool,
    trusts_branches: bool,
    heap_bytes: usize,
}

#[inline]
pub(super) fn heap_bytes<T: Serialize>(value: &T) -> usize {
    let mut survey = Survey::default();
    // A value that fails to serialize is reported if it is ever encoded.
    _ = value.serialize(Walk::<HEAP_SIZE>::new(&mut survey, 0));
    survey.heap_bytes
}

#[inline]
pub(super) fn digest<T: Serialize>(value: &T) -> Result<u64, Unencodable> {
    let mut survey = Survey::default();
    value.serialize(Walk::<DIGEST>::new(&mut survey, 0))?;
    Ok(survey.digest)
}

/// `root` stands for the type of `value`.
#[inline]
pub(super) fn survey<T: Serialize>(value: &T, root: u64) -> Result<Survey, Unencodable> {
    let mut survey = Survey::default();
    value.serialize(Walk::<BRANCHES>::new(&mut survey, root).branch(0))?;
    Ok(survey)
}

/// Notes that the branches of `value` read back as they were written.
#[cold]
pub(super) fn trust<T: Serialize>(value: &T, root: u64) {
    let mut survey = Survey {
        trusts_branches: true,
        ..Survey::default()
    };
    _ = value.serialize(Walk::<BRANCHES>::new(&mut survey, root).branch(0));
}

thread_local! {
    /// A cache of the paths to trusted branches. One that drops out is only checked again.
    static TRUSTED: [Cell<u64>; 2048] = const { [const { Cell::new(0) }; 2048] };
}

const HEAP_SIZE: u8 = 0;
const DIGEST: u8 = 1;
/// The digest, and the branches taken.
const BRANCHES: u8 = 2;

struct Walk<'s, const MODE: u8> {
    survey: &'s mut Survey,
    /// A hash of the way from the root of the type to here.
    path: u64,
    depth: u32,
}

impl<'s, const MODE: u8> Walk<'s, MODE> {
    #[inline]
    fn new(survey: &'s mut Survey, path: u64) -> Self {
        Walk {
            survey,
            path,
            depth: 0,
        }
    }

    #[inline]
    fn scalar(&mut self, bits: u64) {
        if MODE != HEAP_SIZE {
            self.survey.digest = self.survey.digest.wrapping_add(bits).wrapping_add(1);
        }
    }

    #[inline]
    fn allocation(&mut self, length: usize) {
        if MODE == HEAP_SIZE {
            self.survey.heap_bytes += length + ALLOCATION_OVERHEAD;
        }
        self.scalar(length as u64);
    }

    /// Takes one of the ways that a value can go here, such as a variant.
    #[inline]
    fn branch(mut self, choice: usize) -> Self {
        if MODE == BRANCHES {
            self.path = extend(self.path, choice);
            TRUSTED.with(|trusted| {
                let entry = &trusted[(self.path >> 32) as usize % trusted.len()];
                if self.survey.trusts_branches {
                    entry.set(self.path);
                }
                self.survey.takes_new_branch |= entry.get() != self.path;
            });
        }
        self
    }

    #[inline]
    fn variant(mut self, index: u32) -> Self {
        self.scalar(index.into());
        self.branch(index as usize)
    }

    #[inline]
    fn child<T: Serialize + ?Sized>(&mut self, position: usize, value: &T) -> Visited {
        if self.depth == MAX_DEPTH {
            return Err(ser::Error::custom(
                "it is nested more than 10,000 levels deep",
            ));
        }
        value.serialize(Walk::<MODE> {
            survey: self.survey,
            path: extend(self.path, position),
            depth: self.depth + 1,
        })
    }

    #[inline]
    fn fields(self) -> Result<Fields<'s, MODE>, Unencodable> {
        Ok(Fields(self, 0))
    }

    #[inline]
    fn elements(
        mut self,
        length: Option<usize>,
        min_capacity: usize,
    ) -> Result<Elements<'s, MODE>, Unencodable> {
        self.allocation(0);
        self.survey.is_irregular |= length.is_none();
        let length = length.unwrap_or(usize::MAX).max(1);
        // A growing collection has half as much again in spare room, on average.
        let half_slots = (2 * min_capacity).div_ceil(length).max(3);
        Ok(Elements(self, half_slots, true))
    }
}

#[inline]
fn extend(path: u64, step: usize) -> u64 {
    let path = path.rotate_left(29).wrapping_add(step as u64 + 1);
    path.wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

macro_rules! scalars {
    ($($method:ident($value:ident: $type:ty) => $bits:expr;)*) => {$(
        #[inline]
        fn $method(mut self, $value: $type) -> Visited {
            self.scalar($bits);
            Ok(())
        }
    )*};
}

type Name = &'static str;
type Compound<C> = Result<C, Unencodable>;

impl<'s, const MODE: u8> Serializer for Walk<'s, MODE> {
    type Ok = ();
    type Error = Unencodable;
    type SerializeSeq = Elements<'s, MODE>;
    type SerializeMap = Elements<'s, MODE>;
    type SerializeTuple = Fields<'s, MODE>;
    type SerializeTupleStruct = Fields<'s, MODE>;
    type SerializeTupleVariant = Fields<'s, MODE>;
    type SerializeStruct = Fields<'s, MODE>;
    type SerializeStructVariant = Fields<'s, MODE>;

    scalars! {
        serialize_bool(value: bool) => value.into();
        serialize_char(value: char) => value.into();
        serialize_u8(value: u8) => value.into();
        serialize_u16(value: u16) => value.into();
        serialize_u32(value: u32) => value.into();
        serialize_u64(value: u64) => value;
        serialize_u128(value: u128) => (value ^ (value >> 64)) as u64;
        serialize_i8(value: i8) => value as u64;
        serialize_i16(value: i16) => value as u64;
        serialize_i32(value: i32) => value as u64;
        serialize_i64(value: i64) => value as u64;
        serialize_i128(value: i128) => (value ^ (value >> 64)) as u64;
        serialize_f32(value: f32) => value.to_bits().into();
        serialize_f64(value: f64) => value.to_bits();
        serialize_unit_struct(_name: Name) => 0;
    }

    #[inline]
    fn serialize_str(self, text: &str) -> Visited {
        self.serialize_bytes(text.as_bytes())
    }

    #[inline]
    fn serialize_bytes(mut self, bytes: &[u8]) -> Visited {
        self.allocation(bytes.len());
        Ok(())
    }

    fn serialize_none(self) -> Visited {
        self.branch(0).serialize_unit()
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Visited {
        self.variant(1).child(0, value)
    }

    fn serialize_unit(self) -> Visited {
        self.serialize_u8(0)
    }

    fn serialize_unit_variant(self, _: Name, index: u32, _: Name) -> Visited {
        self.branch(index as usize).serialize_u32(index)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(mut self, _: Name, value: &T) -> Visited {
        self.child(0, value)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: Name,
        index: u32,
        _: Name,
        value: &T,
    ) -> Visited {
        self.variant(index).child(0, value)
    }

    fn serialize_seq(self, length: Option<usize>) -> Compound<Self::SerializeSeq> {
        self.elements(length, 0)
    }

    fn serialize_map(self, length: Option<usize>) -> Compound<Self::SerializeMap> {
        self.elements(length, MIN_MAP_CAPACITY)
    }

    fn serialize_tuple(self, _: usize) -> Compound<Fields<'s, MODE>> {
        self.fields()
    }

    /// Only its length shows that a tuple struct has skipped a field.
    fn serialize_tuple_struct(self, _: Name, length: usize) -> Compound<Fields<'s, MODE>> {
        self.branch(length).fields()
    }

    fn serialize_struct(self, _: Name, _: usize) -> Compound<Fields<'s, MODE>> {
        self.fields()
    }

    fn serialize_tuple_variant(
        self,
        _: Name,
        index: u32,
        _: Name,
        length: usize,
    ) -> Compound<Fields<'s, MODE>> {
        self.variant(index).branch(length).fields()
    }

    fn serialize_struct_variant(
        self,
        _: Name,
        index: u32,
        _: Name,
        _: usize,
    ) -> Compound<Fields<'s, MODE>> {
        self.variant(index).fields()
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

/// A tuple or a struct, and the position of its next field.
struct Fields<'s, const MODE: u8>(Walk<'s, MODE>, usize);

/// A collection, the room that it has for each element in halves, and whether the next is the first.
struct Elements<'s, const MODE: u8>(Walk<'s, MODE>, usize, bool);

impl<const MODE: u8> Fields<'_, MODE> {
    #[inline]
    fn visit<T: Serialize + ?Sized>(&mut self, _: usize, value: &T) -> Visited {
        self.1 += 1;
        self.0.child(self.1, value)
    }
}

impl<const MODE: u8> Elements<'_, MODE> {
    #[inline]
    fn visit<T: Serialize + ?Sized>(&mut self, position: usize, value: &T) -> Visited {
        let Elements(walk, half_slots, is_first) = self;
        if MODE == HEAP_SIZE {
            walk.survey.heap_bytes += (size_of_val(value) * *half_slots).div_ceil(2);
        }
        // An empty collection says nothing about its elements.
        if MODE == BRANCHES && std::mem::take(is_first) {
            Walk::<MODE>::new(walk.survey, walk.path).branch(usize::from(u16::MAX));
        }
        walk.child(position, value)
    }
}

macro_rules! compound {
    ($trait:ident for $type:ident: $($method:ident($($name:ty)?) at $position:literal),* $(; $extra:item)?) => {
        impl<const MODE: u8> ser::$trait for $type<'_, MODE> {
            type Ok = ();
            type Error = Unencodable;

            $(
                #[inline]
                fn $method<T: Serialize + ?Sized>(&mut self, $(_: $name,)? value: &T) -> Visited {
                    self.visit($position, value)
                }
            )*

            $($extra)?

            fn end(self) -> Visited {
                Ok(())
            }
        }
    };
    ($trait:ident with names) => {
        compound!($trait for Fields: serialize_field(Name) at 0; fn skip_field(&mut self, _: Name) -> Visited {
            self.0.survey.is_irregular = true;
            Ok(())
        });
    };
}

compound!(SerializeSeq for Elements: serialize_element() at 0);
compound!(SerializeMap for Elements: serialize_key() at 0, serialize_value() at 1);
compound!(SerializeTuple for Fields: serialize_element() at 0);
compound!(SerializeTupleStruct for Fields: serialize_field() at 0);
compound!(SerializeTupleVariant for Fields: serialize_field() at 0);
compound!(SerializeStruct with names);
compound!(SerializeStructVariant with names);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_estimate_follows_the_heap() {
        let small = heap_bytes(&vec![String::from("ab")]);
        let large = heap_bytes(&vec!["a".repeat(1002)]);
        assert_eq!(large - small, 1000);
        assert!(heap_bytes(&vec![0_u64; 1000]) >= 8000);
        assert_eq!(heap_bytes(&(1_u8, [2_u64; 4])), 0);
    }

    #[test]
    fn the_digest_is_pinned() {
        let value = (7_u8, Some(-2_i32), "abc", vec![true, false]);
        assert_eq!(digest(&value).unwrap(), 17);
    }
}
