//! Plain decimals, as which nearly every time and number in a log is written. Their digits are
//! converted eight at a time within one 64-bit word.

/// The most digits that a plain decimal has, with its point.
pub(crate) const MAX_CHARACTERS: usize = 24;
/// A word in which each byte is 1.
const ONES: u64 = u64::MAX / 0xff;
/// A word in which each byte is the character `0`.
const ZEROS: u64 = b'0' as u64 * ONES;
/// The powers of ten that a float holds exactly.
pub(crate) const POWERS_OF_TEN: [f64; 23] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16,
    1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
];

/// The reciprocal of a power of ten, as `significand / 2^shift`. The significand is rounded down,
/// and has its top bit set.
#[derive(Clone, Copy)]
struct Reciprocal {
    significand: u64,
    shift: u32,
}

/// The reciprocals of 10, 100 and so on, for as long as the power of five fits 63 bits.
const RECIPROCALS: [Reciprocal; 27] = {
    let mut table = [Reciprocal {
        significand: 0,
        shift: 0,
    }; 27];
    let mut power = 1;
    while power <= table.len() as u32 {
        let fives = 5u128.pow(power);
        let shift = 64 + fives.ilog2();
        table[power as usize - 1] = Reciprocal {
            significand: ((1 << shift) / fives) as u64,
            shift: shift + power,
        };
        power += 1;
    }
    table
};

/// `[-]digits[.digits][e±digits]` with few enough digits to fit 64 bits: nearly every number in a
/// log. The exponent needs its sign, as `3E8` may be hexadecimal.
#[derive(Clone, Copy)]
pub(crate) struct PlainDecimal {
    pub negative: bool,
    /// All the digits as one integer, without the point.
    pub digits: u64,
    /// The power of ten by which the digits are multiplied.
    pub exponent: i32,
}

/// Some digits as one integer, and how many of them follow a point, if there is one.
#[derive(Clone, Copy)]
struct Digits {
    value: u64,
    decimals: Option<u32>,
}

impl PlainDecimal {
    /// Parses a number whose decimal mark is `point`.
    #[inline(always)]
    pub fn parse(text: &[u8], point: u8) -> Option<PlainDecimal> {
        let negative = text.first() == Some(&b'-');
        let text = &text[usize::from(negative || text.first() == Some(&b'+'))..];
        let (text, exponent) = split_exponent(text);
        let Digits { value, decimals } = parse_digits(text, point)?;
        Some(PlainDecimal {
            negative,
            digits: value,
            exponent: exponent - decimals.unwrap_or(0) as i32,
        })
    }

    /// Returns the nearest float, or `None` if that takes more work, or if the number is a whole
    /// one that no float holds.
    #[inline(always)]
    pub fn to_f64(self) -> Option<f64> {
        let power = self.exponent.unsigned_abs() as usize;
        let magnitude = match POWERS_OF_TEN.get(power) {
            // Of a column of full floats, only some fit a division. One path for all is quicker.
            _ if self.exponent < 0 && self.digits >= 1 << 44 => {
                multiply(self.digits, *RECIPROCALS.get(power - 1)?)?
            }
            // Both operands are exact, so there is only one rounding.
            Some(scale) if self.digits <= 1 << 53 && self.exponent <= 0 => {
                self.digits as i64 as f64 / scale
            }
            Some(scale) if self.digits <= 1 << 53 => self.digits as i64 as f64 * scale,
            _ if self.exponent < 0 && self.digits > 0 => {
                multiply(self.digits, *RECIPROCALS.get(power - 1)?)?
            }
            _ => return None,
        };
        // Signs are often random, so they must not take a branch.
        let sign = u64::from(self.negative) << 63;
        Some(f64::from_bits(magnitude.to_bits() | sign))
    }
}

/// Multiplies in 64 bits, as Eisel and Lemire do. Returns `None` if the product lies so near to the
/// middle between two floats that its last two bits could change the rounding.
#[inline(always)]
fn multiply(digits: u64, by: Reciprocal) -> Option<f64> {
    let zeros = digits.leading_zeros();
    let product = ((u128::from(digits << zeros) * u128::from(by.significand)) >> 64) as u64;
    // The product has 63 or 64 bits, of which a float keeps 53.
    let half = 0x200 << (product >> 63);
    let dropped = product & (2 * half - 1);
    if dropped.wrapping_sub(half - 2) <= 3 {
        return None;
    }
    // A signed integer converts more quickly, and the last bit no longer matters.
    let scale = f64::from_bits(u64::from(1023 + 65 - by.shift - zeros) << 52);
    Some((product >> 1) as i64 as f64 * scale)
}

/// Takes an exponent of up to three digits off the end.
#[inline(always)]
fn split_exponent(text: &[u8]) -> (&[u8], i32) {
    let digit = |byte: u8| i32::from(byte - b'0');
    let (rest, sign, magnitude) = match *text {
        [
            ref rest @ ..,
            b'e' | b'E',
            sign @ (b'+' | b'-'),
            tens @ b'0'..=b'9',
            ones @ b'0'..=b'9',
        ]
        | [
            ref rest @ ..,
            b'e' | b'E',
            sign @ (b'+' | b'-'),
            b'0',
            tens @ b'0'..=b'9',
            ones @ b'0'..=b'9',
        ] => (rest, sign, 10 * digit(tens) + digit(ones)),
        [
            ref rest @ ..,
            b'e' | b'E',
            sign @ (b'+' | b'-'),
            ones @ b'0'..=b'9',
        ] => (rest, sign, digit(ones)),
        _ => return (text, 0),
    };
    (rest, if sign == b'-' { -magnitude } else { magnitude })
}

/// Parses digits with at most one point.
#[inline(always)]
fn parse_digits(text: &[u8], point: u8) -> Option<Digits> {
    let length = text.len();
    let word = |at: usize| Some(u64::from_le_bytes(*text[at..].first_chunk()?) ^ ZEROS);
    let half = |at: usize| {
        Some(u64::from(
            u32::from_le_bytes(*text[at..].first_chunk()?) ^ ZEROS as u32,
        ))
    };
    let byte = |at: usize| u64::from(text[at] ^ b'0');
    // Shifts fill the front of a word with the digit 0, and parts that overlap agree.
    match length {
        1 if text[0] == point => None,
        1..=3 => {
            let bytes = byte(0)
                | byte(length / 2) << (length / 2 * 8)
                | byte(length - 1) << (length * 8 - 8);
            parse_word(bytes << (64 - 8 * length), point)
        }
        4..=8 => parse_word(
            half(length - 4)? << 32 | half(0)? << (64 - 8 * length),
            point,
        ),
        9..=16 => parse_word(word(0)? << (128 - 8 * length), point)?
            .then(parse_word(word(length - 8)?, point)?),
        17..=MAX_CHARACTERS => parse_word(word(0)? << (192 - 8 * length), point)?
            .then(parse_word(word(length - 16)?, point)?)?
            .then(parse_word(word(length - 8)?, point)?),
        _ => None,
    }
}

impl Digits {
    /// Appends the digits of eight more characters.
    #[inline(always)]
    fn then(self, next: Digits) -> Option<Digits> {
        let (scale, decimals) = match (self.decimals, next.decimals) {
            (own, None) => (100_000_000, own.map(|decimals| decimals + 8)),
            (None, decimals) => (10_000_000, decimals),
            _ => return None,
        };
        let value = self.value.checked_mul(scale)?.checked_add(next.value)?;
        Some(Digits { value, decimals })
    }
}

/// Parses eight characters. Each byte of `word` is a character less `0`, and the first character is
/// the lowest byte.
#[inline(always)]
fn parse_word(mut word: u64, point: u8) -> Option<Digits> {
    // The top bit is set in each byte that is not a digit.
    let non_digits = (word.wrapping_add(0x76 * ONES) | word) & (0x80 * ONES);
    let mut decimals = None;
    if non_digits != 0 {
        let place = non_digits.trailing_zeros() - 7;
        if non_digits & (non_digits - 1) != 0 || (word >> place) as u8 != point ^ b'0' {
            return None;
        }
        // The digits before the point move up over it.
        let before_point = (1u64 << place) - 1;
        let through_point = non_digits | (non_digits - 1);
        word = (word & before_point) << 8 | word & !through_point;
        decimals = Some(7 - place / 8);
    }

    // Each step joins neighbouring groups of digits.
    let pairs = (word * 10 + (word >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    let value = fours.wrapping_mul(10_000 << 32 | 1) >> 32;
    Some(Digits { value, decimals })
}
