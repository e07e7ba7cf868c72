//! Numbers written as text.

use crate::Value;

const POWERS_OF_TEN: [f64; 16] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];

/// `[-]digits[.digits]` with few enough digits to fit 64 bits: nearly every number in a log.
#[derive(Clone, Copy)]
pub(crate) struct PlainDecimal {
    pub negative: bool,
    pub digits: u64,
    /// How many of the digits follow the point.
    pub decimals: u32,
}

impl PlainDecimal {
    #[inline(always)]
    pub fn parse(text: &[u8]) -> Option<PlainDecimal> {
        let negative = text.first() == Some(&b'-');
        let text = &text[usize::from(negative)..];
        if text.is_empty() || text.len() > 19 {
            return None;
        }
        let (mut digits, mut point) = (0u64, None);
        for (index, &byte) in text.iter().enumerate() {
            match byte.wrapping_sub(b'0') {
                digit @ 0..=9 => digits = digits * 10 + u64::from(digit),
                _ if byte == b'.' && point.is_none() && text.len() > 1 => point = Some(index),
                _ => return None,
            }
        }
        Some(PlainDecimal { negative, digits, decimals: point.map_or(0, |index| (text.len() - index - 1) as u32) })
    }

    /// Both operands of the division are exact, so its one rounding gives the nearest float.
    #[inline(always)]
    pub fn to_f64(self) -> Option<f64> {
        let scale = POWERS_OF_TEN.get(self.decimals as usize).filter(|_| self.digits <= 1 << 53)?;
        let magnitude = self.digits as i64 as f64 / scale;
        Some(if self.negative { -magnitude } else { magnitude })
    }
}

/// The common case of [`parse_number`], for hot loops.
#[inline(always)]
pub(crate) fn parse_plain(text: &[u8]) -> Option<f64> {
    PlainDecimal::parse(text)?.to_f64()
}

/// Reads an integer exactly, and anything else (`1.5e3`, `NaN`, `-inf`) as the nearest float.
pub fn parse_number(text: &[u8]) -> Option<Value> {
    if let Some(number) = parse_plain(text) {
        return Some(Value::Number(number));
    }
    let text = str::from_utf8(text).ok()?;
    text.parse().map(Value::from_integer).or_else(|_| text.parse().map(Value::Number)).ok()
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::StdRng};

    use super::*;

    #[test]
    fn the_short_cut_agrees_with_the_standard_library() {
        let mut random = StdRng::seed_from_u64(1);
        let mut taken = 0;
        for _ in 0..200_000 {
            let text: String =
                (0..random.random_range(0..22)).map(|_| b"00123456789999.-"[random.random_range(0..16)] as char).collect();
            if let Some(number) = parse_plain(text.as_bytes()) {
                assert_eq!(text.parse().map(f64::to_bits), Ok(number.to_bits()), "{text}");
                taken += 1;
            }
        }
        assert!(taken > 50_000);
    }
}
