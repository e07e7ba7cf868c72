//! What the text of one cell means.

use std::borrow::Cow;

use crate::{Value, parse_number};

/// `None` is no sample.
pub(super) fn read_cell(cell: &[u8], decimal_commas: bool) -> Option<Value> {
    let is = |word: &str| cell.eq_ignore_ascii_case(word.as_bytes());
    if cell.is_empty() || is("null") {
        None
    } else if is("true") || is("false") {
        Some(Value::Bool(is("true")))
    } else {
        Some(parse_number(&with_decimal_point(cell, decimal_commas)).unwrap_or_else(|| Value::text(cell)))
    }
}

pub(super) fn with_decimal_point(cell: &[u8], decimal_commas: bool) -> Cow<'_, [u8]> {
    if decimal_commas && cell.contains(&b',') {
        cell.iter().map(|&byte| if byte == b',' { b'.' } else { byte }).collect()
    } else {
        cell.into()
    }
}
