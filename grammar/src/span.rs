use std::ops::{Index, Range};

/// A range of bytes in the source text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    /// The first byte.
    pub start: usize,
    /// The byte after the last.
    pub end: usize,
}

impl Span {
    /// The bytes `start..end`.
    pub fn new(start: usize, end: usize) -> Self {
        Self { start, end }
    }

    /// From the start of this span to the end of `last`.
    pub(crate) fn to(self, last: Self) -> Self {
        Self::new(self.start, last.end)
    }

    /// The empty span just before this one.
    pub(crate) fn before(self) -> Self {
        Self::new(self.start, self.start)
    }

    /// The empty span just after this one.
    pub(crate) fn after(self) -> Self {
        Self::new(self.end, self.end)
    }

    pub(crate) fn range(self) -> Range<usize> {
        self.start..self.end
    }
}

impl Index<Span> for str {
    type Output = str;

    fn index(&self, span: Span) -> &str {
        &self[span.range()]
    }
}
