//! Converts a group of plain numbers of up to 24 characters with AVX2. Their lengths, signs and
//! decimals differ at random, so none of those takes a branch.

use std::arch::x86_64::*;

use wide::bytemuck::cast;

use super::Cells;
use super::plain::GROUP;
use crate::model::decimal::{MAX_CHARACTERS, POWERS_OF_TEN, PlainDecimal};

/// A window into this table is a mask of the last bytes of a vector.
const ZEROS_THEN_ONES: [u8; 64] = {
    let mut table = [0; 64];
    table.split_at_mut(32).1.copy_from_slice(&[0xff; 32]);
    table
};
/// With this much or more in its first eight digits of 24, a number may not fit 64 bits.
const OVERFLOWING: i32 = 1844;

/// The parts of the numbers in a group.
pub(super) struct Parsed {
    /// Each number's digits in runs of eight, from the highest. The first run is always 0.
    runs: [[i32; 4]; GROUP],
    exponents: [i32; GROUP],
    /// The same, as [`SCALES`].
    scales: [f64; GROUP],
    /// This is -1 for a negative number, and otherwise 1.
    signs: [i32; GROUP],
    count: usize,
}

/// Returns the value of an exponent with a sign and two digits, as `printf` writes it.
#[inline(always)]
fn parse_exponent(text: [u8; 4]) -> Option<i32> {
    let [letter, sign, tens, ones] = text;
    let [tens, ones] = [tens, ones].map(|digit| i32::from(digit) - i32::from(b'0'));
    // The comma lies between the two signs.
    let sign = i32::from(b',') - i32::from(sign);
    let is_valid = letter | 0x20 == b'e'
        && sign * sign == 1
        && (0..10).contains(&tens)
        && (0..10).contains(&ones);
    is_valid.then_some(sign * (10 * tens + ones))
}

impl Parsed {
    /// Parses the leading cells. It stops at one that is not plain, has an exponent unlike the
    /// first, or ends within the first 32 bytes.
    #[inline]
    #[target_feature(enable = "avx2,lzcnt")]
    pub fn new(cells: Cells, point: u8) -> Parsed {
        let mut parsed = Parsed {
            runs: [[0; 4]; GROUP],
            exponents: [0; GROUP],
            scales: [0.0; GROUP],
            signs: [0; GROUP],
            count: 0,
        };
        let first = cells.texts().next().and_then(<[u8]>::last_chunk);
        if first.copied().and_then(parse_exponent).is_some() {
            parsed.fill::<4>(cells, point);
        } else {
            parsed.fill::<0>(cells, point);
        }
        parsed
    }

    /// Parses cells that end with an exponent of that many bytes.
    #[inline]
    #[target_feature(enable = "avx2,lzcnt")]
    fn fill<const EXPONENT: usize>(&mut self, cells: Cells, point: u8) -> Option<()> {
        let each = |byte: u8| _mm256_set1_epi8(byte as i8);
        let load = |bytes: &[u8]| -> __m256i { cast(bytes.as_chunks::<32>().0[0]) };
        let last_bytes = |count: usize| load(&ZEROS_THEN_ONES[count..]);

        for (index, span) in cells.spans.iter().take(GROUP).enumerate() {
            self.count = index;
            let end = span.end as usize;
            let window = cells.bytes.get(end.checked_sub(33 + EXPONENT)?..end)?;
            let length = span.len().wrapping_sub(EXPONENT);
            if !(1..=MAX_CHARACTERS).contains(&length) {
                return None;
            }
            let exponent = match EXPONENT {
                0 => 0,
                _ => parse_exponent(*window.last_chunk()?)?,
            };
            let first = window[33 - length];
            let length = length - usize::from((first == b'-') | (first == b'+'));

            // The number ends with the vector, so the top bit stands for its last character.
            let characters = load(&window[1..]);
            let points = _mm256_movemask_epi8(_mm256_cmpeq_epi8(characters, each(point)));
            let decimals = (points.leading_zeros() as usize).min(length);
            let has_point = decimals < length;
            let digits = length - usize::from(has_point);

            // What comes before the point moves up over it.
            let joined = _mm256_blendv_epi8(load(window), characters, last_bytes(decimals));
            let values = _mm256_and_si256(_mm256_sub_epi8(joined, each(b'0')), last_bytes(digits));
            let non_digits = _mm256_movemask_epi8(_mm256_adds_epu8(values, each(0x80 - 10)));
            if non_digits != 0 || digits == 0 {
                return None;
            }

            let pairs = _mm256_maddubs_epi16(values, _mm256_set1_epi16(1 << 8 | 10));
            let fours = _mm256_madd_epi16(pairs, _mm256_set1_epi32(1 << 16 | 100));
            let fours = _mm_packus_epi32(
                _mm256_castsi256_si128(fours),
                _mm256_extracti128_si256::<1>(fours),
            );
            self.runs[index] = cast(_mm_madd_epi16(fours, _mm_set1_epi32(1 << 16 | 10_000)));
            let exponent = exponent - if has_point { decimals as i32 } else { 0 };
            self.exponents[index] = exponent;
            self.scales[index] = SCALES[usize::from((exponent + 128) as u8)];
            self.signs[index] = if first == b'-' { -1 } else { 1 };
        }
        self.count = cells.spans.len().min(GROUP);
        Some(())
    }

    /// Returns the leading numbers whose digits fit 64 bits.
    #[inline(always)]
    pub fn decimals(&self) -> impl Iterator<Item = PlainDecimal> {
        (0..self.count.min(GROUP)).map_while(|index| {
            let [_, high, middle, low] = self.runs[index];
            (high < OVERFLOWING).then(|| PlainDecimal {
                negative: self.signs[index] < 0,
                digits: (high as u64 * 100_000_000 + middle as u64) * 100_000_000 + low as u64,
                exponent: self.exponents[index],
            })
        })
    }

    /// Writes the nearest floats, and returns how many of the leading ones are sure.
    #[inline(always)]
    pub fn to_floats(&self, out: &mut [f64; GROUP]) -> usize {
        // The loop has no branch, so that it is vectorised.
        for (index, float) in out.iter_mut().enumerate() {
            let [top, high, middle, low] = self.runs[index].map(f64::from);
            let upper = top.mul_add(1e8, high).mul_add(1e8, middle);
            *float = nearest(upper, low, self.scales[index]) * f64::from(self.signs[index]);
        }
        let floats = &out[..self.count];
        if floats.iter().fold(true, |all, float| all & !float.is_nan()) {
            return self.count;
        }
        floats.iter().take_while(|float| !float.is_nan()).count()
    }
}

/// For each exponent from -128 on, the power of ten to multiply by, or the negated one to divide
/// by. It is NaN if no float holds that exactly.
const SCALES: [f64; 256] = {
    let mut table = [f64::NAN; 256];
    let mut power = 0;
    while power < POWERS_OF_TEN.len() {
        table[128 - power] = -POWERS_OF_TEN[power];
        table[128 + power] = POWERS_OF_TEN[power];
        power += 1;
    }
    table
};

/// Returns the float nearest to the digits `upper * 1e8 + low` at one of the [`SCALES`]. Returns
/// NaN if that is not sure, or if it is a whole number whose digits no float holds.
#[inline(always)]
fn nearest(upper: f64, low: f64, scale: f64) -> f64 {
    /// The correction is worked out far more exactly than this.
    const TOLERANCE: f64 = 1.0 / (1u64 << 40) as f64;
    let unless = |is_unsure: bool, float: f64| if is_unsure { f64::NAN } else { float };

    // A fused multiplication and addition rounds only once, so it gives what rounding has lost.
    let digits = upper.mul_add(1e8, low);
    let dropped = upper.mul_add(1e8, -digits) + low;
    let reciprocal = -1.0 / scale;
    let quotient = digits * reciprocal;
    let correction = (quotient.mul_add(scale, digits) + dropped) * reciprocal;
    let [least, most] =
        [1.0 - TOLERANCE, 1.0 + TOLERANCE].map(|error| correction.mul_add(error, quotient));

    if scale < 0.0 {
        unless((least != most) | (digits > u64::MAX as f64), least)
    } else {
        unless(digits >= (1u64 << 53) as f64, digits * scale)
    }
}
