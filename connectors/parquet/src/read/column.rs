//! Arrow's arrays in the few layouts that a record is read from.

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrowPrimitiveType, BinaryArray, FixedSizeBinaryArray, StringArray};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow_schema::{DataType, TimeUnit};

use super::bulk::{short_dates, short_decimals};
use super::scalar::Scalar;

/// The columns of a batch or of a struct, with their names.
pub(super) type Fields = Vec<(String, Column)>;

pub(super) struct Column {
    nulls: Option<NullBuffer>,
    pub(super) values: Values,
    /// The values as a record most often wants them, converted for the whole batch in a tight loop.
    /// Each is empty where that is not possible.
    pub(super) integers: ScalarBuffer<i64>,
    pub(super) doubles: ScalarBuffer<f64>,
    pub(super) texts: Option<StringArray>,
}

pub(super) enum Values {
    Bool(BooleanBuffer),
    Signed(ScalarBuffer<i64>),
    Unsigned(ScalarBuffer<u64>),
    Float(ScalarBuffer<f32>),
    Double(ScalarBuffer<f64>),
    Decimal(ScalarBuffer<i128>, u8),
    Text(StringArray),
    Bytes(BinaryArray),
    FixedBytes(FixedSizeBinaryArray),
    Date(ScalarBuffer<i32>),
    Time(ScalarBuffer<i64>, TimeUnit),
    /// Also says whether it is in UTC, rather than local.
    Timestamp(ScalarBuffer<i64>, TimeUnit, bool),
    List(OffsetBuffer<i32>, Box<Column>),
    Map(OffsetBuffer<i32>, Box<[Column; 2]>),
    Struct(Fields),
    Unsupported(DataType),
}

fn same<T: ArrowPrimitiveType>(array: &dyn Array) -> ScalarBuffer<T::Native> {
    array.as_primitive::<T>().values().clone()
}

fn widened<T: ArrowPrimitiveType, W: ArrowNativeType + From<T::Native>>(
    array: &dyn Array,
) -> ScalarBuffer<W> {
    same::<T>(array)
        .iter()
        .map(|&value| W::from(value))
        .collect()
}

impl Column {
    pub(super) fn new(array: &dyn Array) -> Self {
        use TimeUnit::{Microsecond, Millisecond, Nanosecond, Second};

        let values = match *array.data_type() {
            DataType::Boolean => Values::Bool(array.as_boolean().values().clone()),
            DataType::Int8 => Values::Signed(widened::<Int8Type, _>(array)),
            DataType::Int16 => Values::Signed(widened::<Int16Type, _>(array)),
            DataType::Int32 => Values::Signed(widened::<Int32Type, _>(array)),
            DataType::Int64 => Values::Signed(same::<Int64Type>(array)),
            DataType::UInt8 => Values::Signed(widened::<UInt8Type, _>(array)),
            DataType::UInt16 => Values::Signed(widened::<UInt16Type, _>(array)),
            DataType::UInt32 => Values::Signed(widened::<UInt32Type, _>(array)),
            DataType::UInt64 => Values::Unsigned(same::<UInt64Type>(array)),
            DataType::Float16 => Values::Float(widened::<Float16Type, _>(array)),
            DataType::Float32 => Values::Float(same::<Float32Type>(array)),
            DataType::Float64 => Values::Double(same::<Float64Type>(array)),
            DataType::Decimal128(_, scale @ 0..=38) => {
                Values::Decimal(same::<Decimal128Type>(array), scale as u8)
            }
            DataType::Utf8 => Values::Text(array.as_string().clone()),
            DataType::Binary => Values::Bytes(array.as_binary().clone()),
            DataType::FixedSizeBinary(_) => {
                Values::FixedBytes(array.as_fixed_size_binary().clone())
            }
            DataType::Date32 => Values::Date(same::<Date32Type>(array)),
            DataType::Time32(unit @ Millisecond) => {
                Values::Time(widened::<Time32MillisecondType, _>(array), unit)
            }
            DataType::Time64(unit @ Microsecond) => {
                Values::Time(same::<Time64MicrosecondType>(array), unit)
            }
            DataType::Time64(unit @ Nanosecond) => {
                Values::Time(same::<Time64NanosecondType>(array), unit)
            }
            DataType::Timestamp(unit, ref zone) => {
                let ticks = match unit {
                    Second => same::<TimestampSecondType>(array),
                    Millisecond => same::<TimestampMillisecondType>(array),
                    Microsecond => same::<TimestampMicrosecondType>(array),
                    Nanosecond => same::<TimestampNanosecondType>(array),
                };
                Values::Timestamp(ticks, unit, zone.is_some())
            }
            DataType::List(_) => {
                let list = array.as_list::<i32>();
                Values::List(list.offsets().clone(), Column::new(list.values()).into())
            }
            DataType::Map(..) => {
                let map = array.as_map();
                let entries = [Column::new(map.keys()), Column::new(map.values())];
                Values::Map(map.offsets().clone(), entries.into())
            }
            DataType::Struct(ref fields) => {
                let columns = fields.iter().zip(array.as_struct().columns());
                Values::Struct(
                    columns
                        .map(|(field, array)| (field.name().clone(), Column::new(array)))
                        .collect(),
                )
            }
            ref other => Values::Unsupported(other.clone()),
        };
        let nulls = array.logical_nulls().filter(|nulls| nulls.null_count() > 0);
        let (mut integers, mut doubles, mut texts) = (None, None, None);
        match &values {
            Values::Signed(numbers) => integers = Some(numbers.clone()),
            Values::Double(numbers) => doubles = Some(numbers.clone()),
            Values::Decimal(digits, scale) => doubles = short_decimals(digits, *scale),
            Values::Text(array) => texts = Some(array.clone()),
            Values::Date(days) => texts = short_dates(days),
            _ => {}
        }
        Column {
            nulls,
            values,
            integers: integers.unwrap_or_default(),
            doubles: doubles.unwrap_or_default(),
            texts,
        }
    }

    #[inline(always)]
    pub(super) fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    /// `None` for a list, a map, a struct or what is unsupported.
    pub(super) fn scalar(&self, row: usize) -> Option<Scalar<'_>> {
        Some(match &self.values {
            _ if self.is_null(row) => Scalar::Null,
            Values::Bool(values) => Scalar::Bool(values.value(row)),
            Values::Signed(values) => Scalar::Signed(values[row]),
            Values::Unsigned(values) => Scalar::Unsigned(values[row]),
            Values::Float(values) => Scalar::Float(values[row]),
            Values::Double(values) => Scalar::Double(values[row]),
            Values::Decimal(digits, scale) => Scalar::Decimal(digits[row], *scale),
            Values::Text(values) => Scalar::Text(values.value(row)),
            Values::Bytes(values) => Scalar::Bytes(values.value(row)),
            Values::FixedBytes(values) => match values.value(row).try_into() {
                Ok(uuid) => Scalar::Uuid(uuid),
                Err(_) => Scalar::Bytes(values.value(row)),
            },
            Values::Date(days) => Scalar::Date(days[row]),
            Values::Time(ticks, unit) => Scalar::Time(ticks[row], *unit),
            Values::Timestamp(ticks, unit, is_utc) => Scalar::Timestamp(ticks[row], *unit, *is_utc),
            Values::List(..) | Values::Map(..) | Values::Struct(_) | Values::Unsupported(_) => {
                return None;
            }
        })
    }
}
