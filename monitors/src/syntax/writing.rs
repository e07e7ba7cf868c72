//! Writes names, texts and expressions as a rules file spells them.

use super::lexer::{RESERVED, lex, name};

/// Returns the text with each run of white space and comments reduced to one space.
pub(crate) fn tidy(source: &str) -> String {
    let mut tidied = String::new();
    let mut end = 0;
    for token in lex(source, 0, &mut Vec::new()) {
        if token.span.start > end && !token.text.is_empty() {
            tidied.push(' ');
        }
        tidied += token.text;
        end = token.span.end;
    }
    tidied
}

/// Returns a signal's name as a rules file must spell it, in backticks if it needs them.
pub fn quote_name(text: &str) -> String {
    match name(text) {
        Ok(("", name))
            if name.text == text && name.index_names.is_empty() && !RESERVED.contains(&text) =>
        {
            text.to_owned()
        }
        _ => format!("`{}`", text.replace('`', "``")),
    }
}

/// Returns text as a rules file must spell it, in quotes and with escapes.
pub fn quote_text(text: &str) -> String {
    format!(
        "\"{}\"",
        text.replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace("\r\n", "\n")
            .replace(['\n', '\r'], "\\n")
    )
}
