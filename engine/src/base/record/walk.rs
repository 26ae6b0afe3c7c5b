//! A serializer that writes nothing. It visits a value to estimate its size, or to take its digest.

use std::fmt::Display;

use serde::Serialize;
use serde::ser::{self, Serializer};

/// What the allocator adds to an allocation, on average.
const ALLOCATION_OVERHEAD: usize = 16;

/// Why a value cannot be encoded.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct Unencodable(Box<str>);

impl ser::Error for Unencodable {
    fn custom<T: Display>(message: T) -> Self {
        Unencodable(message.to_string().into())
    }
}

#[inline]
pub(super) fn heap_bytes<T: Serialize>(value: &T) -> usize {
    let mut walk = Walk::<HEAP_SIZE>(0);
    // A value that fails to serialize is reported if it is ever encoded.
    _ = value.serialize(&mut walk);
    walk.0 as usize
}

/// A sum over the parts of `value`. It ignores their order, since a map may come back in another.
/// Stored blocks carry it, so it must not change.
#[inline]
pub(super) fn digest<T: Serialize + ?Sized>(value: &T) -> Result<u64, Unencodable> {
    let mut walk = Walk::<DIGEST>(0);
    value.serialize(&mut walk)?;
    Ok(walk.0)
}

const DIGEST: bool = true;
const HEAP_SIZE: bool = false;

struct Walk<const MODE: bool>(u64);

impl<const MODE: bool> Walk<MODE> {
    #[inline]
    fn scalar(&mut self, bits: u64) -> Result<(), Unencodable> {
        if MODE == DIGEST {
            self.0 = self.0.wrapping_add(bits).wrapping_add(1);
        }
        Ok(())
    }

    #[inline]
    fn allocation(&mut self, length: usize) -> Result<(), Unencodable> {
        if MODE == HEAP_SIZE {
            self.0 += (length + ALLOCATION_OVERHEAD) as u64;
        }
        self.scalar(length as u64)
    }

    #[inline]
    fn collection(&mut self, length: Option<usize>) -> Result<&mut Self, Unencodable> {
        if MODE == DIGEST && length.is_none() {
            return Err(Unencodable(
                "it has a collection of unknown length, as `#[serde(flatten)]` makes".into(),
            ));
        }
        self.allocation(0)?;
        Ok(self)
    }

    #[inline]
    fn element<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Unencodable> {
        if MODE == HEAP_SIZE {
            // A growing collection has half as much again in spare room, on average.
            self.0 += (size_of_val(value) * 3).div_ceil(2) as u64;
        }
        value.serialize(self)
    }

    fn skipped(field: &str) -> Result<(), Unencodable> {
        if MODE == HEAP_SIZE {
            return Ok(());
        }
        let reason = format!("`#[serde(skip_serializing_if)]` leaves out the field `{field}`");
        Err(Unencodable(reason.into()))
    }
}

macro_rules! scalars {
    ($($method:ident($value:ident: $type:ty) => $bits:expr;)*) => {$(
        #[inline]
        fn $method(self, $value: $type) -> Result<(), Unencodable> {
            self.scalar($bits)
        }
    )*};
}

type Name = &'static str;

impl<const MODE: bool> Serializer for &mut Walk<MODE> {
    type Ok = ();
    type Error = Unencodable;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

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

    fn serialize_str(self, text: &str) -> Result<(), Unencodable> {
        self.allocation(text.len())
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Result<(), Unencodable> {
        self.allocation(bytes.len())
    }

    fn serialize_none(self) -> Result<(), Unencodable> {
        self.scalar(0)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<(), Unencodable> {
        self.scalar(1)?;
        value.serialize(self)
    }

    fn serialize_unit(self) -> Result<(), Unencodable> {
        self.scalar(0)
    }

    fn serialize_unit_variant(self, _: Name, index: u32, _: Name) -> Result<(), Unencodable> {
        self.scalar(index.into())
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: Name,
        value: &T,
    ) -> Result<(), Unencodable> {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: Name,
        index: u32,
        _: Name,
        value: &T,
    ) -> Result<(), Unencodable> {
        self.scalar(index.into())?;
        value.serialize(self)
    }

    fn serialize_seq(self, length: Option<usize>) -> Result<Self, Unencodable> {
        self.collection(length)
    }

    fn serialize_map(self, length: Option<usize>) -> Result<Self, Unencodable> {
        self.collection(length)
    }

    fn serialize_tuple(self, _: usize) -> Result<Self, Unencodable> {
        Ok(self)
    }

    fn serialize_tuple_struct(self, _: Name, _: usize) -> Result<Self, Unencodable> {
        Ok(self)
    }

    fn serialize_struct(self, _: Name, _: usize) -> Result<Self, Unencodable> {
        Ok(self)
    }

    fn serialize_tuple_variant(
        self,
        _: Name,
        index: u32,
        _: Name,
        _: usize,
    ) -> Result<Self, Unencodable> {
        self.scalar(index.into())?;
        Ok(self)
    }

    fn serialize_struct_variant(
        self,
        _: Name,
        index: u32,
        _: Name,
        _: usize,
    ) -> Result<Self, Unencodable> {
        self.scalar(index.into())?;
        Ok(self)
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

macro_rules! compound {
    ($trait:ident { $($methods:tt)* }) => {
        impl<const MODE: bool> ser::$trait for &mut Walk<MODE> {
            type Ok = ();
            type Error = Unencodable;

            $($methods)*

            fn end(self) -> Result<(), Unencodable> {
                Ok(())
            }
        }
    };
    ($trait:ident, elements by $($method:ident),*) => {
        compound!($trait {$(
            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Unencodable> {
                self.element(value)
            }
        )*});
    };
    ($trait:ident, unnamed fields by $method:ident) => {
        compound!($trait {
            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Unencodable> {
                value.serialize(&mut **self)
            }
        });
    };
    ($trait:ident, named fields) => {
        compound!($trait {
            fn serialize_field<T: Serialize + ?Sized>(&mut self, _: Name, value: &T) -> Result<(), Unencodable> {
                value.serialize(&mut **self)
            }

            fn skip_field(&mut self, field: Name) -> Result<(), Unencodable> {
                Walk::<MODE>::skipped(field)
            }
        });
    };
}

compound!(SerializeSeq, elements by serialize_element);
compound!(SerializeMap, elements by serialize_key, serialize_value);
compound!(SerializeTuple, unnamed fields by serialize_element);
compound!(SerializeTupleStruct, unnamed fields by serialize_field);
compound!(SerializeTupleVariant, unnamed fields by serialize_field);
compound!(SerializeStruct, named fields);
compound!(SerializeStructVariant, named fields);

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
