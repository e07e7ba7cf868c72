//! A mistake in a rules file.

use std::ops::Range;

/// A range of bytes in the rules' text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn to(self, last: Span) -> Span {
        Span { start: self.start, end: last.end }
    }

    /// The text here, on one line and without comments between its tokens.
    pub fn quote(self, source: &str) -> String {
        crate::syntax::tidy(&source[self.start..self.end])
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mistake {
    /// The bytes to mark.
    pub span: Range<usize>,
    pub message: String,
    pub remedy: String,
}

impl Mistake {
    pub(crate) fn new(span: Span, message: impl Into<String>, remedy: impl Into<String>) -> Mistake {
        Mistake { span: span.start..span.end, message: message.into(), remedy: remedy.into() }
    }
}
