//! One value that holds no others, and its conversions.

use std::fmt::{self, Display};

use arrow_schema::TimeUnit;
use chrono::{DateTime, NaiveDateTime};

const MILLIS_PER_DAY: i64 = 86_400_000;

#[derive(Clone, Copy)]
pub(super) enum Scalar<'c> {
    Null,
    Bool(bool),
    Signed(i64),
    Unsigned(u64),
    Float(f32),
    Double(f64),
    /// Its digits, and how many of them follow the point.
    Decimal(i128, u8),
    Text(&'c str),
    Bytes(&'c [u8]),
    Uuid(&'c [u8; 16]),
    /// Days since 1970.
    Date(i32),
    Time(i64, TimeUnit),
    Timestamp(i64, TimeUnit, bool),
}

impl Scalar<'_> {
    /// The value if it is a whole number. Times are milliseconds, rounded down, as in event time.
    pub(super) fn to_integer(self) -> Option<i128> {
        match self {
            Scalar::Signed(number) => Some(number.into()),
            Scalar::Unsigned(number) => Some(number.into()),
            Scalar::Float(number) => Scalar::Double(number.into()).to_integer(),
            Scalar::Double(number) => {
                (number.fract() == 0.0 && number.abs() < 1e38).then_some(number as i128)
            }
            Scalar::Decimal(digits, scale) => {
                let unit = 10_i128.pow(scale.into());
                (digits % unit == 0).then(|| digits / unit)
            }
            Scalar::Text(text) => text.parse().ok(),
            Scalar::Date(days) => Some((i64::from(days) * MILLIS_PER_DAY).into()),
            Scalar::Time(ticks, unit) | Scalar::Timestamp(ticks, unit, _) => {
                Some((i128::from(ticks) * 1_000).div_euclid(per_second(unit).into()))
            }
            Scalar::Null | Scalar::Bool(_) | Scalar::Bytes(_) | Scalar::Uuid(_) => None,
        }
    }

    /// The nearest `f64`, as if the value had been read from CSV.
    pub(super) fn to_double(self) -> Option<f64> {
        match self {
            Scalar::Signed(number) => Some(number as f64),
            Scalar::Unsigned(number) => Some(number as f64),
            Scalar::Float(number) => Some(number.into()),
            Scalar::Double(number) => Some(number),
            Scalar::Decimal(..) => self.to_string().parse().ok(),
            Scalar::Text(text) => text.parse().ok(),
            _ => None,
        }
    }

    /// Whether it is a time beyond the years that can be written as text.
    pub(super) fn is_out_of_range(self) -> bool {
        matches!(
            self,
            Scalar::Date(_) | Scalar::Time(..) | Scalar::Timestamp(..)
        ) && self.to_date_time().is_none()
    }

    fn to_date_time(self) -> Option<NaiveDateTime> {
        let (seconds, nanos) = match self {
            Scalar::Date(days) => (i64::from(days) * (MILLIS_PER_DAY / 1_000), 0),
            Scalar::Time(ticks, unit) | Scalar::Timestamp(ticks, unit, _) => {
                let second = per_second(unit);
                (
                    ticks.div_euclid(second),
                    ticks.rem_euclid(second) * (1_000_000_000 / second),
                )
            }
            _ => return None,
        };
        Some(DateTime::from_timestamp(seconds, nanos as u32)?.naive_utc())
    }
}

fn per_second(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => 1,
        TimeUnit::Millisecond => 1_000,
        TimeUnit::Microsecond => 1_000_000,
        TimeUnit::Nanosecond => 1_000_000_000,
    }
}

/// Times are written as in ISO 8601.
impl Display for Scalar<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (*self, self.to_date_time()) {
            (Scalar::Null, _) => out.write_str("null"),
            (Scalar::Bool(value), _) => value.fmt(out),
            (Scalar::Signed(number), _) => number.fmt(out),
            (Scalar::Unsigned(number), _) => number.fmt(out),
            (Scalar::Float(number), _) => number.fmt(out),
            (Scalar::Double(number), _) => number.fmt(out),
            (Scalar::Decimal(digits, 0), _) => digits.fmt(out),
            (Scalar::Decimal(digits, scale), _) => {
                let (sign, unit) = (if digits < 0 { "-" } else { "" }, 10_u128.pow(scale.into()));
                let (digits, width) = (digits.unsigned_abs(), usize::from(scale));
                write!(out, "{sign}{}.{:0width$}", digits / unit, digits % unit)
            }
            (Scalar::Text(text), _) => text.fmt(out),
            (Scalar::Bytes(bytes), _) => bytes.escape_ascii().fmt(out),
            (Scalar::Uuid(bytes), _) => (bytes.iter().enumerate()).try_for_each(|(index, byte)| {
                let dash = if matches!(index, 4 | 6 | 8 | 10) {
                    "-"
                } else {
                    ""
                };
                write!(out, "{dash}{byte:02x}")
            }),
            (Scalar::Date(_), Some(at)) => at.date().fmt(out),
            (Scalar::Time(..), Some(at)) => at.time().fmt(out),
            (Scalar::Timestamp(.., is_utc), Some(at)) => {
                write!(
                    out,
                    "{}T{}{}",
                    at.date(),
                    at.time(),
                    if is_utc { "Z" } else { "" }
                )
            }
            (Scalar::Date(_) | Scalar::Time(..) | Scalar::Timestamp(..), None) => {
                out.write_str("a time out of range")
            }
        }
    }
}
