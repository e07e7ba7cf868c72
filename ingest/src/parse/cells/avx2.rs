//! Converts four plain numbers of up to eight bytes at once, with AVX2. Each has a lane, and its
//! first byte is the lowest.

use std::arch::x86_64::*;

use wide::bytemuck::{Pod, cast};

use super::Span;

/// A float near which the lowest bits count whole numbers. Adding it stands in for the casts of 64
/// bits, which AVX2 lacks.
const CAST_BIAS: f64 = (3u64 << 51) as f64;

/// Converts four cells to floats or, given a unit in nanoseconds, to times. Returns `None` if a
/// cell is not such a number, has a fraction of a nanosecond, or starts in the last seven bytes.
#[inline]
#[target_feature(enable = "avx2")]
pub(super) fn convert<T: Pod>(
    bytes: &[u8],
    spans: &[Span; 4],
    point: u8,
    unit: Option<i32>,
) -> Option<[T; 4]> {
    // A column of long numbers leaves at once.
    if spans[0].end - spans[0].start > 8 {
        return None;
    }
    let word = |span: Span| {
        Some(i64::from_le_bytes(
            *bytes
                .get(span.start as usize..span.start as usize + 8)?
                .first_chunk()?,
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
    let (digits, scale) = parse(words, lengths, point)?;
    let Some(unit) = unit else {
        // Both operands are exact, so the one rounding gives the nearest float.
        return Some(cast(_mm256_div_pd(to_floats(digits), scale)));
    };
    let factor = _mm256_div_pd(_mm256_set1_pd(unit.into()), scale);
    // Squaring drops the sign.
    let is_too_fine =
        _mm256_cmp_pd::<_CMP_LT_OQ>(_mm256_mul_pd(factor, factor), _mm256_set1_pd(1.0));
    let factor = _mm256_castpd_si256(_mm256_add_pd(factor, _mm256_set1_pd(CAST_BIAS)));
    (_mm256_movemask_pd(is_too_fine) == 0).then(|| cast(_mm256_mul_epi32(digits, factor)))
}

/// Returns each lane's digits, and the power of ten that they are divided by, which has the
/// number's sign.
#[inline]
#[target_feature(enable = "avx2")]
fn parse(words: __m256i, lengths: __m256i, mark: u8) -> Option<(__m256i, __m256d)> {
    let lanes = |value: i64| _mm256_set1_epi64x(value);
    let bytes = |byte: u8| _mm256_set1_epi8(byte as i8);
    // Flags and modes are common, and need none of the rest.
    let first_digits = _mm256_and_si256(_mm256_xor_si256(words, bytes(b'0')), lanes(0xff));
    let are_not_single = _mm256_or_si256(
        _mm256_xor_si256(lengths, lanes(1)),
        _mm256_subs_epu8(first_digits, bytes(9)),
    );
    if _mm256_testz_si256(are_not_single, are_not_single) == 1 {
        return Some((first_digits, _mm256_set1_pd(1.0)));
    }

    // A comparison gives -1 where it holds.
    let is_negative = _mm256_cmpeq_epi64(_mm256_and_si256(words, lanes(0xff)), lanes(b'-'.into()));
    let unsigned = _mm256_add_epi8(
        words,
        _mm256_and_si256(is_negative, lanes((b'0' - b'-').into())),
    );
    let values = _mm256_sllv_epi64(
        _mm256_xor_si256(unsigned, bytes(b'0')),
        _mm256_sub_epi64(lanes(64), _mm256_slli_epi64::<3>(lengths)),
    );
    let is_point = _mm256_cmpeq_epi8(values, bytes(mark ^ b'0'));
    let values = _mm256_andnot_si256(is_point, values);
    let point = _mm256_and_si256(is_point, bytes(1));
    let is_whole = _mm256_cmpeq_epi64(point, lanes(0));
    let before_point = _mm256_andnot_si256(is_whole, _mm256_sub_epi64(point, lanes(1)));

    let non_digits = _mm256_subs_epu8(values, bytes(9));
    let second_points = _mm256_and_si256(point, before_point);
    let has_no_digit = _mm256_cmpgt_epi64(
        lanes(2),
        _mm256_sub_epi64(_mm256_add_epi64(lengths, is_negative), is_whole),
    );
    let is_long = _mm256_cmpgt_epi64(lengths, lanes(8));
    let faults = _mm256_or_si256(
        _mm256_or_si256(non_digits, second_points),
        _mm256_or_si256(has_no_digit, is_long),
    );

    // What comes before the point moves up over it.
    let moved = _mm256_slli_epi64::<8>(_mm256_and_si256(before_point, values));
    let digits = join_digits(_mm256_or_si256(
        moved,
        _mm256_andnot_si256(before_point, values),
    ));
    // A 1 in the point's place, with a 0 for each decimal, is the power.
    let power = to_floats(_mm256_sub_epi64(join_digits(point), is_whole));
    let scale = _mm256_or_pd(
        power,
        _mm256_castsi256_pd(_mm256_slli_epi64::<63>(is_negative)),
    );
    (_mm256_testz_si256(faults, faults) == 1).then_some((digits, scale))
}

/// Joins each lane's eight digits into one integer.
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

#[inline]
#[target_feature(enable = "avx2")]
fn to_floats(numbers: __m256i) -> __m256d {
    let bias = _mm256_set1_pd(CAST_BIAS);
    _mm256_sub_pd(_mm256_or_pd(_mm256_castsi256_pd(numbers), bias), bias)
}
