//! Slices short texts out of a log's bytes. Validating many at once as UTF-8 costs far less than
//! validating each.

use std::ops::Range;

/// The number of bytes beyond a requested text that are validated with it.
const CHECKED_AT_ONCE: usize = 1024;

/// Bytes, and the stretch of them that was last found to be UTF-8.
pub(crate) struct Texts<'a> {
    bytes: &'a [u8],
    checked: &'a str,
    checked_from: usize,
}

impl<'a> Texts<'a> {
    pub fn new(bytes: &'a [u8]) -> Texts<'a> {
        Texts {
            bytes,
            checked: "",
            checked_from: 0,
        }
    }

    /// Returns the text in the range, or `None` if it is not UTF-8. No range may start before an
    /// earlier one.
    #[inline(always)]
    pub fn get(&mut self, range: Range<usize>) -> Option<&'a str> {
        let text = self
            .checked
            .get(range.start - self.checked_from..range.end - self.checked_from);
        if text.is_some() {
            text
        } else {
            self.check(range)
        }
    }

    #[inline(never)]
    fn check(&mut self, range: Range<usize>) -> Option<&'a str> {
        let bytes = &self.bytes[range.start..self.bytes.len().min(range.end + CHECKED_AT_ONCE)];
        self.checked = simdutf8::compat::from_utf8(bytes)
            .or_else(|error| str::from_utf8(&bytes[..error.valid_up_to()]))
            .ok()?;
        self.checked_from = range.start;
        self.checked.get(..range.len())
    }
}
