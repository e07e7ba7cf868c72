//! Finds where JSON values end, without checking what is in them. The parser of lines does that
//! later.

use wide::u8x16;

/// Finds the end of one value. It can stop at the end of the bytes, and carry on once there are
/// more.
#[derive(Default)]
pub(super) struct Scanner {
    at: usize,
    depth: usize,
    is_in_text: bool,
}

/// The result of a scan.
pub(super) enum Scanned {
    /// The value is complete, and has this length.
    Whole(usize),
    Unfinished,
    /// A string runs on to the end of its line.
    Broken,
}

impl Scanner {
    /// Scans on. `bytes` must start with the value each time. A number or a word ends at a comma or
    /// a colon.
    pub fn scan(&mut self, bytes: &[u8]) -> Scanned {
        loop {
            if self.depth > 0 {
                self.skip_plain_bytes(bytes);
            }
            let Some(&byte) = bytes.get(self.at) else {
                return Scanned::Unfinished;
            };
            self.at += 1;
            match (self.is_in_text, byte) {
                (true, b'\\') => self.at += 1,
                (true, b'\n') => return Scanned::Broken,
                (_, b'"') => self.is_in_text = !self.is_in_text,
                (false, b'{' | b'[') => self.depth += 1,
                (false, b'}' | b']') if self.depth <= 1 => {
                    return Scanned::Whole(std::mem::take(self).at);
                }
                (false, b'}' | b']') => self.depth -= 1,
                (false, b',' | b':') if self.depth == 0 => {
                    return Scanned::Whole(std::mem::take(self).at - 1);
                }
                _ => {}
            }
        }
    }

    /// Moves on towards the next bracket, backslash or line break, 16 bytes at a time. Only the
    /// number of quotes before it matters.
    #[inline]
    fn skip_plain_bytes(&mut self, bytes: &[u8]) {
        for window in bytes.get(self.at..).unwrap_or_default().as_chunks().0 {
            let text = u8x16::from_array(*window);
            let is = |byte: u8| text.simd_eq(u8x16::splat(byte));
            let brackets = is(b'{') | is(b'}') | is(b'[') | is(b']');
            let stops = (brackets | is(b'\\') | is(b'\n')).to_bitmask();
            let plain = (stops | 1 << 16).trailing_zeros();
            let quotes = is(b'"').to_bitmask() & ((1 << plain) - 1);
            self.is_in_text ^= quotes.count_ones() % 2 == 1;
            self.at += plain as usize;
            if stops != 0 {
                return;
            }
        }
    }
}

/// Returns a list's elements, or an object's keys and values in turn. Any other value has none.
pub(super) fn parts(value: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = if let [b'{' | b'[', inside @ .., b'}' | b']'] = value {
        inside.trim_ascii()
    } else {
        &[]
    };
    std::iter::from_fn(move || {
        if rest.is_empty() {
            return None;
        }
        let length = if let Scanned::Whole(length) = Scanner::default().scan(rest) {
            length
        } else {
            rest.len()
        };
        let (part, after) = rest.split_at(length);
        let after = after.trim_ascii_start();
        rest = after
            .strip_prefix(b",")
            .or(after.strip_prefix(b":"))
            .unwrap_or(after)
            .trim_ascii_start();
        Some(part.trim_ascii_end())
    })
}

/// Returns each of an object's keys, without its quotes, with its value.
pub(super) fn members(value: &[u8]) -> Vec<(&[u8], &[u8])> {
    let mut parts = parts(if value.starts_with(b"{") { value } else { &[] });
    std::iter::from_fn(|| Some((unquoted(parts.next()?), parts.next()?))).collect()
}

pub(super) fn unquoted(value: &[u8]) -> &[u8] {
    if let [b'"', text @ .., b'"'] = value {
        text
    } else {
        value
    }
}

/// Returns true if the value is neither a list nor an object.
pub(super) fn is_single(value: &[u8]) -> bool {
    !matches!(value, [b'{' | b'[', ..])
}
