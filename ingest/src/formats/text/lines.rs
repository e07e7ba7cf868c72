//! Cuts text into lines, and cleans them of what only a terminal needs.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::parse::pattern::fixed_regex;

static COLOUR_CODES: LazyLock<Regex> = LazyLock::new(|| fixed_regex(r"\x1b\[[0-9;?]*[A-Za-z]"));

pub(in crate::formats) fn is_line_break(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

pub(in crate::formats) fn has_escape(text: &[u8]) -> bool {
    memchr::memchr(0x1b, text).is_some()
}

/// Returns the line without colour codes and trailing white space.
pub(in crate::formats) fn without_colours(line: &[u8]) -> Cow<'_, [u8]> {
    let line = line.trim_ascii_end();
    if has_escape(line) {
        COLOUR_CODES.replace_all(line, b"")
    } else {
        line.into()
    }
}

/// Splits text into lines, each with its break: LF, CRLF or CR.
pub(in crate::formats) fn split_lines(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let end = match memchr::memchr2(b'\n', b'\r', bytes) {
            Some(at) if bytes[at..].starts_with(b"\r\n") => at + 2,
            Some(at) => at + 1,
            None => bytes.len(),
        };
        bytes.split_off(..end).filter(|line| !line.is_empty())
    })
}
