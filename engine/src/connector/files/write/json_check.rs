//! Finds what JSON cannot hold, before any of the record is written.

use std::fmt::Display;

use serde::ser::{self, Error as _, Serialize, Serializer};
use serde_json::Error;

use super::{MAX_DEPTH, TOO_DEEP};

type Outcome = Result<(), Error>;

/// Writes nothing. It refuses a record that is too deep, and what `serde_json` would write as a `null`
/// that reads back as something else.
#[derive(Clone, Copy, Default)]
pub(super) struct Check {
    depth: u32,
    /// Whether the value is all that a `Some` holds.
    is_some: bool,
}

impl Check {
    #[inline]
    fn inner<T: Serialize + ?Sized>(self, value: &T, is_some: bool) -> Outcome {
        if self.depth == MAX_DEPTH {
            return Err(Error::custom(TOO_DEEP));
        }
        let depth = self.depth + 1;
        value.serialize(Check { depth, is_some })
    }
}

macro_rules! accept {
    ($($method:ident($($value:ty),*))*) => {$(
        #[inline]
        fn $method(self $(, _: $value)*) -> Outcome {
            Ok(())
        }
    )*};
}

macro_rules! enter {
    ($($method:ident($($value:ty),*))*) => {$(
        #[inline]
        fn $method(self $(, _: $value)*) -> Result<Self, Error> {
            Ok(self)
        }
    )*};
}

impl Serializer for Check {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    accept! {
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64) serialize_i128(i128)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64) serialize_u128(u128)
        serialize_bool(bool) serialize_char(char) serialize_str(&str) serialize_bytes(&[u8])
        serialize_unit_variant(&str, u32, &str)
    }

    enter! {
        serialize_seq(Option<usize>) serialize_tuple(usize) serialize_tuple_struct(&str, usize)
        serialize_tuple_variant(&str, u32, &str, usize) serialize_map(Option<usize>)
        serialize_struct(&str, usize) serialize_struct_variant(&str, u32, &str, usize)
    }

    #[inline]
    fn serialize_unit(self) -> Outcome {
        match self.is_some {
            false => Ok(()),
            true => Err(Error::custom(
                "a `Some` that holds no value would read back as `None`; flatten it, or use an enum",
            )),
        }
    }

    #[inline]
    fn serialize_none(self) -> Outcome {
        self.serialize_unit()
    }

    fn serialize_unit_struct(self, _: &str) -> Outcome {
        self.serialize_unit()
    }

    fn collect_str<T: Display + ?Sized>(self, _: &T) -> Outcome {
        Ok(())
    }

    #[inline]
    fn serialize_f32(self, number: f32) -> Outcome {
        self.serialize_f64(number.into())
    }

    #[inline]
    fn serialize_f64(self, number: f64) -> Outcome {
        match number.is_finite() {
            true => Ok(()),
            false => Err(Error::custom(format!(
                "JSON has no number `{number}`; map it to `None` or to text, or write CSV"
            ))),
        }
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Outcome {
        self.inner(value, true)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Outcome {
        self.inner(value, self.is_some)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        _: &str,
        value: &T,
    ) -> Outcome {
        self.inner(value, false)
    }
}

macro_rules! check_parts {
    ($($trait:ident { $($method:ident($($name:ty)?))* })*) => {$(
        impl ser::$trait for Check {
            type Ok = ();
            type Error = Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $(_: $name,)? value: &T) -> Outcome {
                self.inner(value, false)
            })*

            fn end(self) -> Outcome {
                Ok(())
            }
        }
    )*};
}

check_parts! {
    SerializeSeq { serialize_element() }
    SerializeTuple { serialize_element() }
    SerializeTupleStruct { serialize_field() }
    SerializeTupleVariant { serialize_field() }
    SerializeMap { serialize_key() serialize_value() }
    SerializeStruct { serialize_field(&'static str) }
    SerializeStructVariant { serialize_field(&'static str) }
}
