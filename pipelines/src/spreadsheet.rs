//! Text as a cell of a CSV file.

use std::borrow::Cow;

/// An apostrophe goes before text that a spreadsheet would take for a formula. Empty text is quoted, to tell it from null.
pub fn csv_text(text: &str) -> Cow<'_, str> {
    let is_formula =
        text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    let text: Cow<str> = if is_formula { format!("'{text}").into() } else { text.into() };
    let needs_quotes = text.is_empty() || text.contains([',', '"', '\n', '\r', ';', '\t', '|']);
    if needs_quotes { format!("\"{}\"", text.replace('"', "\"\"")).into() } else { text }
}
