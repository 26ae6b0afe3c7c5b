//! From the text of one field to a value.

use std::fmt::{self, Display};
use std::str::FromStr;

use serde::de::{self, Error as _, Visitor};

use super::digits::short_decimal;

/// Why the fields of a row do not make a record.
#[derive(Debug)]
pub(super) struct Misfit {
    /// The index of the field at fault.
    pub(super) index: Option<usize>,
    pub(super) reason: String,
    /// Whether a field of the type is missing, doubled or unknown, which a header is to blame for.
    pub(super) is_about_names: bool,
}

impl Misfit {
    fn about_names(reason: String) -> Self {
        Misfit {
            is_about_names: true,
            ..Misfit::custom(reason)
        }
    }
}

impl de::Error for Misfit {
    #[cold]
    fn custom<T: Display>(reason: T) -> Self {
        Misfit {
            index: None,
            reason: reason.to_string(),
            is_about_names: false,
        }
    }

    fn missing_field(field: &'static str) -> Self {
        Misfit::about_names(format!("missing column `{field}`"))
    }

    fn duplicate_field(field: &'static str) -> Self {
        Misfit::about_names(format!("duplicate column `{field}`"))
    }

    fn unknown_field(field: &str, expected: &'static [&'static str]) -> Self {
        let reason = de::value::Error::unknown_field(field, expected).to_string();
        Misfit::about_names(reason.replacen("field", "column", 1))
    }
}

impl Display for Misfit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.reason)
    }
}

impl std::error::Error for Misfit {}

/// An integer in decimal, or a `char`.
#[inline]
pub(super) fn exact<T: FromStr<Err: Display>>(text: &str) -> Result<T, Misfit> {
    text.parse().map_err(Misfit::custom)
}

#[inline(always)]
pub(super) fn double(text: &str) -> Result<f64, Misfit> {
    short_decimal(text.as_bytes()).map_or_else(|| float(text), Ok)
}

pub(super) fn float<T: FromStr + Into<f64> + Copy>(text: &str) -> Result<T, Misfit> {
    match text.parse::<T>() {
        Ok(number) if number.into().is_infinite() && text.contains(char::is_numeric) => {
            Err(Misfit::custom("number too large to fit in target type"))
        }
        Ok(number) => Ok(number),
        Err(_) => Err(Misfit::custom("expected a number such as `-1234.5`")),
    }
}

/// Spreadsheets write `TRUE`, and Python `True`.
pub(super) fn boolean(text: &str) -> Result<bool, Misfit> {
    match text {
        _ if text.eq_ignore_ascii_case("true") => Ok(true),
        _ if text.eq_ignore_ascii_case("false") => Ok(false),
        _ => Err(Misfit::custom("expected `true` or `false`")),
    }
}

/// For a type that takes any value, and so does not say what it expects.
pub(super) fn infer<'de, V: Visitor<'de>, E: de::Error>(
    text: &str,
    visitor: V,
) -> Result<V::Value, E> {
    if let Ok(value) = text.parse() {
        visitor.visit_bool(value)
    } else if let Ok(number) = text.parse() {
        visitor.visit_u64(number)
    } else if let Ok(number) = text.parse() {
        visitor.visit_i64(number)
    } else if let Ok(number) = text.parse() {
        visitor.visit_u128(number)
    } else if let Ok(number) = text.parse() {
        visitor.visit_i128(number)
    } else if let Ok(number) = float(text) {
        visitor.visit_f64(number)
    } else {
        visitor.visit_str(text)
    }
}
