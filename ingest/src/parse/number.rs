//! Parses numbers that are written as text.
//!
//! Nearly every number in a log is a [`PlainDecimal`], which has a fast path. The standard library
//! parses the rest.

use crate::model::Value;
use crate::model::decimal::PlainDecimal;

/// Parses the common case of [`parse_number`], for hot loops.
#[inline(always)]
pub(crate) fn parse_plain(text: &[u8]) -> Option<f64> {
    PlainDecimal::parse(text, b'.')?.to_f64()
}

/// Reads an integer exactly, and anything else (`1.5e3`, `NaN`, `-inf`) as the nearest float.
pub fn parse_number(text: &[u8]) -> Option<Value> {
    if let Some(number) = parse_plain(text) {
        return Some(Value::Number(number));
    }
    // Most words show by their first letter that they are neither `inf` nor `nan`.
    if text.first()?.is_ascii_alphabetic() && !b"iInN".contains(&text[0]) {
        return None;
    }
    let text = str::from_utf8(text).ok()?;
    text.parse()
        .map(Value::from_integer)
        .or_else(|_| text.parse().map(Value::Number))
        .ok()
}

/// Parses a logged value as [`parse_number`] does. The codes that instruments and Windows write for
/// a missing reading give an unknown value.
pub(crate) fn parse_reading(text: &[u8]) -> Option<Value> {
    /// SCPI's codes for an overload and for no number. They have often been through a 32-bit float.
    const NO_READING: [f32; 2] = [9.9e37, 9.91e37];
    match parse_number(text) {
        Some(Value::Number(number)) if NO_READING.contains(&(number.abs() as f32)) => {
            Some(Value::UNKNOWN)
        }
        None => parse_windows_word(text),
        number => number,
    }
}

/// Parses a Windows spelling of NaN or infinity, such as `-nan(ind)`, `1.#QNAN0`, `-1.#INF` or `∞`.
fn parse_windows_word(text: &[u8]) -> Option<Value> {
    let (sign, word) = match text {
        [b'-', word @ ..] => (-1.0, word),
        [b'+', word @ ..] | word => (1.0, word),
    };
    let starts = |word: &[u8], start: &str| {
        word.get(..start.len())
            .is_some_and(|head| head.eq_ignore_ascii_case(start.as_bytes()))
    };
    match word {
        [b'1', b'.' | b',', b'#', code @ ..] if starts(code, "INF") => {
            Some(Value::Number(sign * f64::INFINITY))
        }
        [b'1', b'.' | b',', b'#', ..] => Some(Value::Number(f64::NAN)),
        [.., b')'] if starts(word, "nan(") => Some(Value::Number(f64::NAN)),
        _ if word == "∞".as_bytes() => Some(Value::Number(sign * f64::INFINITY)),
        _ => None,
    }
}

/// Parses what [`parse_reading`] does, and also hexadecimal after `0x`.
pub fn parse_spelt_number(text: &[u8]) -> Option<Value> {
    match text {
        [b'0', b'x' | b'X', ..] | [b'-' | b'+', b'0', b'x' | b'X', ..] => parse_hexadecimal(text),
        _ => parse_reading(text),
    }
}

/// Reads up to 64 bits of hexadecimal digits, which may have a sign and `0x` before them.
pub fn parse_hexadecimal(text: &[u8]) -> Option<Value> {
    let text = str::from_utf8(text).ok()?;
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let digits = unsigned
        .strip_prefix("0x")
        .or(unsigned.strip_prefix("0X"))
        .unwrap_or(unsigned);
    // The standard library would take a second sign.
    if digits.starts_with('+') {
        return None;
    }
    let magnitude = i128::from(u64::from_str_radix(digits, 16).ok()?);
    Some(Value::from_integer(if text.starts_with('-') {
        -magnitude
    } else {
        magnitude
    }))
}

/// Rounds a number to that many significant digits.
pub fn to_digits(number: f64, digits: usize) -> f64 {
    format!("{number:.*e}", digits - 1)
        .parse()
        .unwrap_or(number)
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn the_short_cut_agrees_with_the_standard_library() {
        let mut random = StdRng::seed_from_u64(1);
        let mut taken = 0;
        for _ in 0..200_000 {
            let text: String = (0..random.random_range(0..22))
                .map(|_| b"00123456789999.-00123456789999./:"[random.random_range(0..33)] as char)
                .collect();
            if let Some(number) = parse_plain(text.as_bytes()) {
                assert_eq!(
                    text.parse().map(f64::to_bits),
                    Ok(number.to_bits()),
                    "{text}"
                );
                taken += 1;
            } else {
                assert!(text.len() > 13 || text.parse::<f64>().is_err(), "{text}");
            }
        }
        assert!(taken > 50_000);
    }

    #[test]
    fn full_floats_and_exponents_are_read_exactly() {
        let mut random = StdRng::seed_from_u64(2);
        let mut taken = 0;
        for _ in 0..100_000 {
            let number = random.random_range(-1.0..1.0) * 10f64.powi(random.random_range(-12..20));
            let digits = random.random_range(0..19);
            let with_exponent = format!("{number:.digits$e}")
                .replace('e', "e+")
                .replace("+-", "-");
            for text in [
                format!("{number}"),
                format!("{number:.digits$}"),
                with_exponent,
            ] {
                if let Some(read) = parse_plain(text.as_bytes()) {
                    assert_eq!(text.parse().map(f64::to_bits), Ok(read.to_bits()), "{text}");
                    taken += 1;
                }
            }
        }
        assert!(taken > 200_000);
    }
}
