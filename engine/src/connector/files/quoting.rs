//! The rules of CSV on which reading and writing must agree.

/// Whether a field can be read only if it is quoted.
pub(super) fn needs_quotes(field: &[u8], delimiter: u8, quote: u8) -> bool {
    let is_special = |&byte: &u8| [delimiter, quote, b'\n', b'\r'].contains(&byte);
    // At the start of a file, U+FEFF would be taken for a byte order mark.
    field.iter().any(is_special) || field.starts_with("\u{feff}".as_bytes())
}

pub(super) fn check_delimiter(delimiter: u8, quote: Option<u8>) -> Result<(), &'static str> {
    let is_break = |byte| matches!(byte, b'\n' | b'\r');
    match is_break(delimiter) || quote.is_some_and(|quote| quote == delimiter || is_break(quote)) {
        true => Err("the delimiter and the quote must differ, and neither can be a line break"),
        false => Ok(()),
    }
}

/// Whether a type that takes any value would get a `bool` or a number for this field.
pub(super) fn looks_typed(field: &str) -> bool {
    matches!(field, "true" | "false") || field.parse::<f64>().is_ok()
}
