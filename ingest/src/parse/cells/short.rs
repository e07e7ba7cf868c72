//! Converts plain numbers of up to eight bytes, four at a time, with AVX2. Each has a lane, and its
//! first byte is the lowest.

use std::arch::x86_64::*;

use wide::bytemuck::{Pod, cast, cast_slice_mut};

use super::{Cells, Span};

/// A float near which the lowest bits count whole numbers. Adding it stands in for the casts of 64
/// bits, which AVX2 lacks.
const CAST_BIAS: f64 = (3u64 << 51) as f64;

/// Converts the leading cells to floats or, given a unit in nanoseconds, to times, and returns
/// their count. It stops before four cells of which one is not such a number, has a fraction of a
/// nanosecond, or starts in the last seven bytes.
#[inline]
#[target_feature(enable = "avx2")]
pub(super) fn convert<T: Pod>(cells: Cells, point: u8, unit: Option<i32>, out: &mut [T]) -> usize {
    let (fours, _) = cells.spans.as_chunks();
    let (slots, _) = cast_slice_mut::<T, u64>(out).as_chunks_mut::<4>();
    let mut count = 0;
    for (spans, slot) in fours.iter().zip(slots) {
        let Some((digits, scale)) = parse(cells.bytes, spans, point) else {
            break;
        };
        *slot = match unit {
            // Both operands are exact, so the one rounding gives the nearest float.
            None => cast(_mm256_div_pd(to_floats(digits), scale)),
            Some(unit) if let Some(times) = to_times(digits, scale, unit) => cast(times),
            Some(_) => break,
        };
        count += 4;
    }
    count
}

/// Returns each cell's digits, and the power of ten that they are divided by, which has the
/// number's sign.
#[inline]
#[target_feature(enable = "avx2")]
fn parse(bytes: &[u8], spans: &[Span; 4], mark: u8) -> Option<(__m256i, __m256d)> {
    let lanes = |value: i64| _mm256_set1_epi64x(value);
    let each = |byte: u8| _mm256_set1_epi8(byte as i8);
    let word = |span: Span| {
        let start = span.start as usize;
        Some(i64::from_le_bytes(
            *bytes.get(start..start + 8)?.first_chunk()?,
        ))
    };
    let words = _mm256_setr_epi64x(
        word(spans[0])?,
        word(spans[1])?,
        word(spans[2])?,
        word(spans[3])?,
    );
    let bounds: __m256i = cast(spans.map(|span| [span.start, span.end]));
    let lengths =
        _mm256_srli_epi64::<32>(_mm256_sub_epi32(bounds, _mm256_slli_epi64::<32>(bounds)));

    // Each number moves to the end of its lane. One that is empty or too long would vanish.
    let shift = _mm256_sub_epi64(lanes(64), _mm256_slli_epi64::<3>(lengths));
    let values = _mm256_sllv_epi64(_mm256_xor_si256(words, each(b'0')), shift);
    let misfits = _mm256_and_si256(shift, lanes(!63));
    let last_non_digits = _mm256_subs_epu8(values, lanes(9 << 56 | ((1 << 56) - 1)));
    let faults = _mm256_or_si256(misfits, last_non_digits);

    // Flags and modes are common, and need none of the rest.
    let unlike_flags = _mm256_or_si256(faults, _mm256_xor_si256(lengths, lanes(1)));
    if _mm256_testz_si256(unlike_flags, unlike_flags) == 1 {
        return Some((_mm256_srli_epi64::<56>(values), _mm256_set1_pd(1.0)));
    }

    // A comparison gives all ones where it holds.
    let minus = _mm256_and_si256(_mm256_cmpeq_epi8(words, each(b'-')), lanes(0xff));
    let values = _mm256_andnot_si256(_mm256_sllv_epi64(minus, shift), values);

    // This is how many bits the lane has up to the end of its point, or 0 if it has none.
    let is_point = _mm256_cmpeq_epi8(values, each(mark ^ b'0'));
    let places = lanes(i64::from_le_bytes([8, 16, 24, 32, 40, 48, 56, 64]));
    let through_point = _mm256_sad_epu8(_mm256_and_si256(is_point, places), lanes(0));
    // What comes before the point moves up over it. A second point stays, and is no digit.
    let decimals = _mm256_sllv_epi64(lanes(-1), through_point);
    let digits = _mm256_blendv_epi8(_mm256_slli_epi64::<8>(values), values, decimals);
    let faults = _mm256_or_si256(faults, _mm256_subs_epu8(digits, each(9)));

    let powers = _mm256_setr_epi32(1, 10_000_000, 1_000_000, 100_000, 10_000, 1000, 100, 10);
    let power = _mm256_permutevar8x32_epi32(powers, _mm256_srli_epi64::<3>(through_point));
    let sign = _mm256_castsi256_pd(_mm256_slli_epi64::<63>(minus));
    let scale = _mm256_or_pd(to_floats(power), sign);
    (_mm256_testz_si256(faults, faults) == 1).then(|| (join_digits(digits), scale))
}

/// Returns `None` if a time has a fraction of a nanosecond.
#[inline]
#[target_feature(enable = "avx2")]
fn to_times(digits: __m256i, scale: __m256d, unit: i32) -> Option<__m256i> {
    let factor = _mm256_div_pd(_mm256_set1_pd(unit.into()), scale);
    // Squaring drops the sign.
    let is_too_fine =
        _mm256_cmp_pd::<_CMP_LT_OQ>(_mm256_mul_pd(factor, factor), _mm256_set1_pd(1.0));
    let factor = _mm256_castpd_si256(_mm256_add_pd(factor, _mm256_set1_pd(CAST_BIAS)));
    (_mm256_movemask_pd(is_too_fine) == 0).then(|| _mm256_mul_epi32(digits, factor))
}

/// Joins each lane's eight digits into its lower half.
#[inline]
#[target_feature(enable = "avx2")]
fn join_digits(values: __m256i) -> __m256i {
    let pairs = _mm256_maddubs_epi16(values, _mm256_set1_epi16(1 << 8 | 10));
    let fours = _mm256_madd_epi16(pairs, _mm256_set1_epi32(1 << 16 | 100));
    _mm256_add_epi64(
        _mm256_mul_epu32(fours, _mm256_set1_epi64x(10_000)),
        _mm256_srli_epi64::<32>(fours),
    )
}

/// Converts the lower half of each lane.
#[inline]
#[target_feature(enable = "avx2")]
fn to_floats(numbers: __m256i) -> __m256d {
    let bias = _mm256_set1_pd(CAST_BIAS);
    let biased = _mm256_blend_epi32::<0b1010_1010>(numbers, _mm256_castpd_si256(bias));
    _mm256_sub_pd(_mm256_castsi256_pd(biased), bias)
}
