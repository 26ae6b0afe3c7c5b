//! The options that decide where rows and fields end.

use memchr::memmem;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Dialect {
    pub(crate) delimiter: u8,
    pub(crate) quote: Option<u8>,
    pub(crate) escape: Option<u8>,
    pub(crate) skip_lines: u64,
    /// Without a choice, the header decides.
    pub(crate) trim: Option<bool>,
}

impl Default for Dialect {
    fn default() -> Self {
        Dialect {
            delimiter: b',',
            quote: Some(b'"'),
            escape: None,
            skip_lines: 0,
            trim: None,
        }
    }
}

impl Dialect {
    /// Whether the byte may stand between a field's quotes and its delimiters. Only `.trim(false)`
    /// says that it is text, and that a quote after it is text too.
    pub(super) fn is_padding(self, byte: u8) -> bool {
        matches!(byte, b' ' | b'\t') && byte != self.delimiter && self.trim != Some(false)
    }

    /// A quote that escapes itself is a doubled one, which needs no option.
    pub(super) fn escape(self) -> Option<u8> {
        self.escape.filter(|_| self.escape != self.quote)
    }

    /// Advice for a row that cannot be read, if it has a backslash before a quote.
    pub(in crate::connector::files::read) fn escape_advice(
        self,
        row: &[u8],
    ) -> Option<&'static str> {
        let quote = self.quote.filter(|_| self.escape().is_none())?;
        memmem::find(row, &[b'\\', quote])?;
        Some(r"if a backslash escapes quotes, as Spark writes them, set `.escape(b'\\')`")
    }
}
