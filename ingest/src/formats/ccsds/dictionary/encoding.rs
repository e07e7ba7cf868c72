//! How a raw value is laid out in a packet's bits.

use std::borrow::Cow;

use compact_str::CompactString;

use crate::model::Value;
use crate::parse::bits;

pub(in super::super) enum Encoding {
    Number(NumberEncoding),
    Text(TextEncoding),
    /// Bits with no meaning of their own, which are given as hexadecimal text.
    Binary,
}

pub(in super::super) struct NumberEncoding {
    pub format: NumberFormat,
    /// From 1 to 64 bits.
    pub width: u32,
    pub order: ByteOrder,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in super::super) enum NumberFormat {
    Unsigned,
    TwosComplement,
    OnesComplement,
    SignMagnitude,
    /// Decimal digits of this many bits each.
    Decimal(u32),
    /// IEEE 754, in 16, 32 or 64 bits.
    Ieee,
    /// MIL-STD-1750A, in 32 or 48 bits.
    Mil1750a,
}

pub(in super::super) enum ByteOrder {
    Big,
    /// Bit fields too are filled from the low end of each byte.
    Little,
    /// The significance of each byte in turn, where 0 is the lowest.
    Listed(Vec<u32>),
}

pub(in super::super) struct TextEncoding {
    pub charset: Charset,
    pub end: TextEnd,
}

#[derive(Clone, Copy)]
pub(in super::super) enum Charset {
    Utf8,
    Latin1,
    Utf16 { is_little: bool },
    Utf32 { is_little: bool },
}

/// What says where a text ends within its field.
pub(in super::super) enum TextEnd {
    Field,
    Terminator(Vec<u8>),
    /// A count of its bytes comes first, in this many bits.
    LeadingSize(u32),
}

impl Encoding {
    /// Returns the raw value in `size` bits from `start`, or `None` if they are not in the packet or
    /// are no value of this encoding.
    #[inline]
    pub fn read(&self, packet: &[u8], start: usize, size: usize) -> Option<Value> {
        match self {
            Encoding::Number(number) => number.read(packet, start),
            Encoding::Text(text) => text.read(&bytes_at(packet, start, size)?),
            Encoding::Binary => Some(Value::Text(hexadecimal(&bytes_at(packet, start, size)?))),
        }
    }
}

impl NumberEncoding {
    /// Returns true if a float holds each of its values exactly.
    pub fn fits_float(&self) -> bool {
        self.width <= f64::MANTISSA_DIGITS || self.format == NumberFormat::Ieee
    }

    #[inline]
    fn read(&self, packet: &[u8], start: usize) -> Option<Value> {
        if self.fits_float() {
            return self.read_float(packet, start).map(Value::Number);
        }
        let word = self.word(packet, start)?;
        Some(Value::from_integer(match self.format {
            NumberFormat::Unsigned => word.into(),
            _ => self.integer(word)?.into(),
        }))
    }

    /// Reads a number that [fits a float](Self::fits_float).
    #[inline]
    pub fn read_float(&self, packet: &[u8], start: usize) -> Option<f64> {
        let word = self.word(packet, start)?;
        Some(match (self.format, self.width) {
            (NumberFormat::Ieee, 32) => f32::from_bits(word as u32).into(),
            (NumberFormat::Ieee, 64) => f64::from_bits(word),
            (NumberFormat::Ieee, _) => half_float(word),
            (NumberFormat::Mil1750a, 32) => mil_1750a(word << 16),
            (NumberFormat::Mil1750a, _) => mil_1750a(word),
            _ => self.integer(word)? as f64,
        })
    }

    #[inline]
    fn word(&self, packet: &[u8], start: usize) -> Option<u64> {
        match &self.order {
            ByteOrder::Big => bits::big_endian(packet, start, self.width),
            ByteOrder::Little => bits::little_endian(packet, start, self.width),
            ByteOrder::Listed(significances) => {
                let mut word = 0;
                for (index, significance) in significances.iter().enumerate() {
                    word |= bits::big_endian(packet, start + 8 * index, 8)? << (8 * significance);
                }
                Some(word)
            }
        }
    }

    #[inline]
    fn integer(&self, word: u64) -> Option<i64> {
        let sign = 1 << (self.width - 1);
        match self.format {
            NumberFormat::TwosComplement => Some(bits::signed(word, self.width)),
            NumberFormat::OnesComplement if word & sign != 0 => {
                Some(bits::signed(word, self.width) + 1)
            }
            NumberFormat::SignMagnitude if word & sign != 0 => Some(-((word ^ sign) as i64)),
            NumberFormat::Decimal(digit_bits) => {
                let mut places = (0..self.width.div_ceil(digit_bits)).rev();
                places.try_fold(0, |number, place| {
                    let digit = (word >> (place * digit_bits)) & ((1 << digit_bits) - 1);
                    (digit < 10).then(|| 10 * number + digit as i64)
                })
            }
            _ => Some(word as i64),
        }
    }
}

fn half_float(word: u64) -> f64 {
    let fraction = (word & 0x3ff) as f64;
    let magnitude = match (word >> 10) as i32 & 0x1f {
        0 => fraction * 2f64.powi(-24),
        0x1f if fraction == 0.0 => f64::INFINITY,
        0x1f => f64::NAN,
        exponent => (1024.0 + fraction) * 2f64.powi(exponent - 25),
    };
    if word >> 15 == 0 {
        magnitude
    } else {
        -magnitude
    }
}

/// Converts the form of 48 bits, whose exponent lies between the two parts of its mantissa.
fn mil_1750a(word: u64) -> f64 {
    let mantissa = bits::signed((word >> 24 << 16) | (word & 0xffff), 40);
    let exponent = bits::signed(word >> 16, 8) as i32;
    mantissa as f64 * 2f64.powi(exponent - 39)
}

impl TextEncoding {
    /// Returns the bits of a field that has no size but that of its text, which is at most `limit`.
    pub fn measure(&self, packet: &[u8], start: usize, limit: usize) -> Option<usize> {
        let room = (8 * packet.len()).checked_sub(start)?.min(limit);
        let bits = match &self.end {
            TextEnd::Field => return None,
            TextEnd::LeadingSize(width) => {
                let count = bits::big_endian(packet, start, *width)?;
                usize::try_from(count.checked_mul(8)?.checked_add((*width).into())?).ok()?
            }
            TextEnd::Terminator(terminator) => {
                let bytes = bytes_at(packet, start, room / 8 * 8)?;
                8 * (self.find(terminator, &bytes)? + terminator.len())
            }
        };
        (bits <= room).then_some(bits)
    }

    fn find(&self, terminator: &[u8], bytes: &[u8]) -> Option<usize> {
        let mut starts = (0..bytes.len()).step_by(self.charset.unit_bytes());
        starts.find(|&start| bytes[start..].starts_with(terminator))
    }

    fn read(&self, field: &[u8]) -> Option<Value> {
        let bytes = match &self.end {
            TextEnd::Field => field,
            TextEnd::Terminator(terminator) => {
                &field[..self.find(terminator, field).unwrap_or(field.len())]
            }
            TextEnd::LeadingSize(width) => {
                let count = usize::try_from(bits::big_endian(field, 0, *width)?).ok()?;
                field.get(*width as usize / 8..)?.get(..count)?
            }
        };
        let text = self.charset.decode(bytes);
        Some(Value::Text(text.trim_end_matches('\0').into()))
    }
}

impl Charset {
    pub fn unit_bytes(self) -> usize {
        match self {
            Charset::Utf8 | Charset::Latin1 => 1,
            Charset::Utf16 { .. } => 2,
            Charset::Utf32 { .. } => 4,
        }
    }

    fn decode(self, bytes: &[u8]) -> Cow<'_, str> {
        match self {
            Charset::Utf8 => String::from_utf8_lossy(bytes),
            Charset::Latin1 => {
                encoding_rs::WINDOWS_1252
                    .decode_without_bom_handling(bytes)
                    .0
            }
            Charset::Utf16 { is_little: true } => encoding_rs::UTF_16LE.decode(bytes).0,
            Charset::Utf16 { is_little: false } => encoding_rs::UTF_16BE.decode(bytes).0,
            Charset::Utf32 { is_little } => {
                let convert = if is_little {
                    u32::from_le_bytes
                } else {
                    u32::from_be_bytes
                };
                let symbols = bytes.as_chunks().0.iter().map(|&unit| {
                    char::from_u32(convert(unit)).unwrap_or(char::REPLACEMENT_CHARACTER)
                });
                symbols.skip_while(|&symbol| symbol == '\u{feff}').collect()
            }
        }
    }
}

/// Returns `size` bits as bytes. Any bits beyond whole bytes make up the first.
fn bytes_at(packet: &[u8], start: usize, size: usize) -> Option<Cow<'_, [u8]>> {
    if start + size > 8 * packet.len() {
        return None;
    }
    if start.is_multiple_of(8) && size.is_multiple_of(8) {
        return Some(Cow::Borrowed(&packet[start / 8..][..size / 8]));
    }
    let bytes = (0..size.div_ceil(8)).rev().map(|later_bytes| {
        let end = size - 8 * later_bytes;
        let width = end.min(8);
        bits::big_endian(packet, start + end - width, width as u32).map(|byte| byte as u8)
    });
    bytes.collect::<Option<Vec<u8>>>().map(Cow::Owned)
}

fn hexadecimal(bytes: &[u8]) -> CompactString {
    let mut digits = Vec::with_capacity(2 * bytes.len());
    for byte in bytes {
        digits.extend([byte >> 4, byte & 15].map(|digit| b"0123456789abcdef"[usize::from(digit)]));
    }
    String::from_utf8(digits).unwrap_or_default().into()
}
