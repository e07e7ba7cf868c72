//! Splits one record into cells, with quoting as in RFC 4180 and padding allowed around the quotes.

use std::borrow::Cow;

use crate::parse::cells::unpadded;

/// The separator that stands for any run of spaces and tabs.
pub(super) const SPACES: u8 = b' ';

/// The bytes that end a table's cells and lines.
#[derive(Clone, Copy)]
pub(super) struct Dialect {
    pub separator: u8,
    /// A line feed, or a carriage return in a file that has no other.
    pub line_break: u8,
}

/// One row of a table, which spans several lines if a quoted cell does.
pub(super) struct Record<'a> {
    /// The cells, without quotes or padding.
    pub cells: Vec<Cow<'a, [u8]>>,
    /// The record's length in bytes, with its line break.
    pub length: usize,
    pub ending: Ending,
}

/// What has ended a record.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    LineBreak,
    EndOfBytes,
    OpenQuote,
}

impl Dialect {
    /// Splits the first record of `bytes`.
    pub fn split(self, bytes: &[u8]) -> Record<'_> {
        let mut cells = Vec::new();
        let mut at = 0;
        let is_padding = |byte: u8| byte == b' ' || (byte == b'\t' && self.separator != b'\t');
        loop {
            let start = at
                + bytes[at..]
                    .iter()
                    .take_while(|&&byte| is_padding(byte))
                    .count();
            let (quoted, rest) = match bytes.get(start) {
                Some(b'"') => match unquote(&bytes[start + 1..]) {
                    Some((text, length)) => (Some(text), start + 1 + length),
                    None => {
                        return Record {
                            cells,
                            length: bytes.len(),
                            ending: Ending::OpenQuote,
                        };
                    }
                },
                _ => (None, start),
            };
            let end = self.end_of_cell(bytes, rest);
            cells.push(match quoted {
                Some(text) if bytes[rest..end].trim_ascii().is_empty() => text,
                // Not a quoted cell after all, but text that begins with a quotation.
                _ => Cow::Borrowed(bytes[start..end].trim_ascii()),
            });
            match bytes.get(end) {
                None => {
                    return Record {
                        cells,
                        length: end,
                        ending: Ending::EndOfBytes,
                    };
                }
                Some(&byte) if byte == self.line_break => {
                    return Record {
                        cells,
                        length: end + 1,
                        ending: Ending::LineBreak,
                    };
                }
                Some(_) => at = end + 1,
            }
        }
    }

    /// Returns the offset of the separator or the line break that ends the cell, or else of the end
    /// of the bytes.
    fn end_of_cell(self, bytes: &[u8], from: usize) -> usize {
        let find = |found: Option<usize>| found.map_or(bytes.len(), |found| from + found);
        if self.separator != SPACES {
            return find(memchr::memchr2(
                self.separator,
                self.line_break,
                &bytes[from..],
            ));
        }
        let end = find(memchr::memchr3(
            b' ',
            b'\t',
            self.line_break,
            &bytes[from..],
        ));
        // Spaces at the end of a line separate nothing.
        let next = end
            + bytes[end..]
                .iter()
                .take_while(|&&byte| byte != self.line_break && byte.is_ascii_whitespace())
                .count();
        if bytes.get(next).is_none_or(|&byte| byte == self.line_break) {
            next
        } else {
            end
        }
    }
}

/// Returns the text between a cell's quotes with each doubled quote as one.
pub(super) fn undoubled(text: &[u8]) -> Vec<u8> {
    let parts = text.split(|&byte| byte == b'"').step_by(2);
    parts.collect::<Vec<_>>().join(&b'"')
}

/// Returns the text up to the closing quote, and how many bytes that took, with the quote.
fn unquote(bytes: &[u8]) -> Option<(Cow<'_, [u8]>, usize)> {
    let mut unescaped = Vec::new();
    let mut at = 0;
    loop {
        let quote = at + memchr::memchr(b'"', &bytes[at..])?;
        if bytes.get(quote + 1) == Some(&b'"') {
            unescaped.extend_from_slice(&bytes[at..=quote]);
            at = quote + 2;
        } else if at == 0 {
            return Some((Cow::Borrowed(unpadded(&bytes[..quote])), quote + 1));
        } else {
            unescaped.extend_from_slice(&bytes[at..quote]);
            return Some((Cow::Owned(unpadded(&unescaped).to_vec()), quote + 1));
        }
    }
}

/// Returns true if several of a record's cells end in zero bytes. A power cut leaves only one run
/// of them in a line.
pub(super) fn is_padded_with_zeros(record: &Record) -> bool {
    let padded = record.cells.iter().filter(|cell| cell.ends_with(&[0]));
    padded.count() > 1
}
