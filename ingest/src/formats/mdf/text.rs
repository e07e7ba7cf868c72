//! Turns the bytes of names and of values into text.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// Decodes a text that ends at its first zero, if it has one. A byte-order mark overrules the
/// encoding.
pub(super) fn decode<'a>(bytes: &'a [u8], encoding: &'static Encoding) -> Cow<'a, str> {
    let is_unicode = [UTF_8, UTF_16LE, UTF_16BE].contains(&encoding);
    let (encoding, mark_bytes) = Encoding::for_bom(bytes)
        .filter(|_| is_unicode)
        .unwrap_or((encoding, 0));
    let bytes = &bytes[mark_bytes..];
    let end = if encoding == UTF_16LE || encoding == UTF_16BE {
        let units = bytes.as_chunks::<2>().0.iter();
        2 * units.take_while(|unit| **unit != [0, 0]).count()
    } else {
        memchr::memchr(0, bytes).unwrap_or(bytes.len())
    };
    encoding.decode_without_bom_handling(&bytes[..end]).0
}

/// Decodes a name, a unit or a label. Writers use UTF-8 and their own code page whatever the
/// version says, so `fallback` applies only to what is not UTF-8.
pub(super) fn decode_name(bytes: &[u8], fallback: Option<&'static Encoding>) -> String {
    let bytes = &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())];
    let encoding = match std::str::from_utf8(bytes) {
        Ok(_) => UTF_8,
        Err(_) => fallback.unwrap_or(WINDOWS_1252),
    };
    decode(bytes, encoding).trim().to_owned()
}

/// Returns the encoding that has a Windows code page's number.
pub(super) fn code_page(number: u16) -> Option<&'static Encoding> {
    let label = match number {
        932 => "shift_jis",
        936 => "gbk",
        949 => "euc-kr",
        950 => "big5",
        65001 => "utf-8",
        _ => &format!("windows-{number}"),
    };
    Encoding::for_label(label.as_bytes())
}
