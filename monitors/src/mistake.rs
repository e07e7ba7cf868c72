//! A mistake in a rules file.

use std::ops::Range;
use std::sync::Arc;

/// A range of bytes in the text of all the files together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn to(self, last: Span) -> Span {
        Span { start: self.start, end: last.end.max(self.end) }
    }

    pub fn contains(self, other: Span) -> bool {
        self.start <= other.start && other.end <= self.end
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RulesFile {
    pub name: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mistake {
    pub file: Arc<RulesFile>,
    /// The bytes of that file to mark.
    pub span: Range<usize>,
    pub message: String,
    pub remedy: String,
}

/// A mistake that is yet to be traced to its file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Slip {
    pub span: Span,
    pub message: String,
    pub remedy: String,
}

impl Slip {
    pub fn new(span: Span, message: impl Into<String>, remedy: impl Into<String>) -> Slip {
        Slip { span, message: message.into(), remedy: remedy.into() }
    }
}
