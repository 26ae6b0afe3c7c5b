//! Finds NaN and infinity in a record. JSON has neither, and `serde_json` writes `null` for both.

use serde::ser::{self, Error as _, Serialize, Serializer};
use serde_json::Error;

type Outcome = Result<(), Error>;

/// Writes nothing, and refuses a number that is not finite.
pub(super) struct Finite;

macro_rules! accept {
    ($($method:ident($($value:ty),*))*) => {$(
        fn $method(self $(, _: $value)*) -> Outcome {
            Ok(())
        }
    )*};
}

macro_rules! enter {
    ($($method:ident($($value:ty),*))*) => {$(
        fn $method(self $(, _: $value)*) -> Result<Self, Error> {
            Ok(self)
        }
    )*};
}

impl Serializer for Finite {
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
        serialize_none() serialize_unit() serialize_unit_struct(&str)
        serialize_unit_variant(&str, u32, &str)
    }

    enter! {
        serialize_seq(Option<usize>) serialize_tuple(usize) serialize_tuple_struct(&str, usize)
        serialize_tuple_variant(&str, u32, &str, usize) serialize_map(Option<usize>)
        serialize_struct(&str, usize) serialize_struct_variant(&str, u32, &str, usize)
    }

    fn serialize_f32(self, number: f32) -> Outcome {
        self.serialize_f64(number.into())
    }

    fn serialize_f64(self, number: f64) -> Outcome {
        match number.is_finite() {
            true => Ok(()),
            false => Err(Error::custom(format!(
                "JSON has no number `{number}`; map it to `None` or to text, or write CSV"
            ))),
        }
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Outcome {
        value.serialize(self)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Outcome {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        _: &str,
        value: &T,
    ) -> Outcome {
        value.serialize(self)
    }
}

macro_rules! check_parts {
    ($($trait:ident { $($method:ident($($name:ty)?))* })*) => {$(
        impl ser::$trait for Finite {
            type Ok = ();
            type Error = Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $(_: $name,)? value: &T) -> Outcome {
                value.serialize(Finite)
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
