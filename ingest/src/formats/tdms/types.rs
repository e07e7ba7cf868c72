//! The types of values, and how their bytes are read.

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use crate::model::time::SECOND;
use crate::model::{Time, Value, Values};

/// The seconds from LabVIEW's epoch, 1904, to 1970.
const SECONDS_TO_1970: i128 = 2_082_844_800;
/// A timestamp this close to LabVIEW's epoch is no date, but counts from the start of the run.
const RELATIVE_SECONDS: u64 = 366 * 86_400;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum DataType {
    Void,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
    /// The x87's float of 80 bits.
    Extended,
    Bool,
    /// One digital line, by the number of its bit in a byte.
    Line(u8),
    Text,
    Timestamp,
    Complex32,
    Complex64,
    /// A type whose size is not known, by its code.
    Unknown(u32),
}

/// How a timestamp becomes a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Timestamps {
    Seconds,
    Nanoseconds,
}

impl DataType {
    pub fn from_code(code: u32) -> DataType {
        match code {
            0 => DataType::Void,
            1 => DataType::I8,
            2 => DataType::I16,
            3 => DataType::I32,
            4 => DataType::I64,
            5 => DataType::U8,
            6 => DataType::U16,
            7 => DataType::U32,
            8 => DataType::U64,
            9 | 0x19 => DataType::F32,
            10 | 0x1a => DataType::F64,
            11 | 0x1b => DataType::Extended,
            0x20 => DataType::Text,
            0x21 => DataType::Bool,
            0x44 => DataType::Timestamp,
            0x08_000c => DataType::Complex32,
            0x10_000d => DataType::Complex64,
            code => DataType::Unknown(code),
        }
    }

    /// DAQmx numbers the types of its raw values in a way of its own.
    pub fn from_daqmx_code(code: u32) -> DataType {
        match code {
            0 => DataType::U8,
            1 => DataType::I8,
            2 => DataType::U16,
            3 => DataType::I16,
            4 => DataType::U32,
            5 => DataType::I32,
            6 => DataType::U64,
            7 => DataType::I64,
            8 => DataType::F32,
            9 => DataType::F64,
            u32::MAX => DataType::Timestamp,
            code => DataType::Unknown(code),
        }
    }

    /// Returns the size of a value in bytes, if all have the same.
    pub fn size(self) -> Option<usize> {
        match self {
            DataType::I8 | DataType::U8 | DataType::Bool | DataType::Line(_) => Some(1),
            DataType::I16 | DataType::U16 => Some(2),
            DataType::I32 | DataType::U32 | DataType::F32 => Some(4),
            DataType::I64 | DataType::U64 | DataType::F64 | DataType::Complex32 => Some(8),
            DataType::Extended => Some(10),
            DataType::Timestamp | DataType::Complex64 => Some(16),
            DataType::Void | DataType::Text | DataType::Unknown(_) => None,
        }
    }

    /// Returns what a message calls values of this type, if they cannot be read.
    pub fn unreadable_kind(self) -> Option<String> {
        match self {
            DataType::Complex32 | DataType::Complex64 => Some("complex numbers".to_owned()),
            DataType::Unknown(0x4f) => Some("fixed-point numbers".to_owned()),
            DataType::Unknown(code) => Some(format!("values of the unknown type {code:#x}")),
            DataType::Void => Some("values of no type".to_owned()),
            _ => None,
        }
    }

    /// Appends the values in `bytes`, which are little-endian. A type that has no fixed size, or
    /// cannot be read, gives none.
    pub fn decode(self, bytes: &[u8], timestamps: Timestamps, values: &mut Values) {
        match self {
            DataType::I8 => numbers(bytes, values, |raw| i8::from_le_bytes(raw).into()),
            DataType::I16 => numbers(bytes, values, |raw| i16::from_le_bytes(raw).into()),
            DataType::I32 => numbers(bytes, values, |raw| i32::from_le_bytes(raw).into()),
            DataType::U8 => numbers(bytes, values, |[byte]| byte.into()),
            DataType::U16 => numbers(bytes, values, |raw| u16::from_le_bytes(raw).into()),
            DataType::U32 => numbers(bytes, values, |raw| u32::from_le_bytes(raw).into()),
            DataType::F32 => numbers(bytes, values, |raw| f32::from_le_bytes(raw).into()),
            DataType::F64 => numbers(bytes, values, f64::from_le_bytes),
            DataType::Extended => numbers(bytes, values, extended),
            DataType::Line(bit) => numbers(bytes, values, |[byte]| (byte >> bit & 1).into()),
            DataType::Bool => each(bytes, values, |[byte]| Value::Bool(byte != 0)),
            DataType::I64 => each(bytes, values, |raw| integer(i64::from_le_bytes(raw))),
            DataType::U64 => each(bytes, values, |raw| match u64::from_le_bytes(raw) {
                small if small <= i64::MAX as u64 => integer(small as i64),
                large => Value::from_integer(large.into()),
            }),
            DataType::Timestamp => each(bytes, values, |raw| match timestamp(raw) {
                Some(time) if timestamps == Timestamps::Nanoseconds => integer(time),
                Some(time) => Value::Number((time / SECOND) as f64 + (time % SECOND) as f64 / 1e9),
                None => Value::UNKNOWN,
            }),
            _ => {}
        }
    }
}

/// Turns big-endian values into little-endian ones.
pub(super) fn swap_bytes(bytes: &mut [u8], size: usize) {
    fn swap<const N: usize>(bytes: &mut [u8]) {
        for value in bytes.as_chunks_mut::<N>().0 {
            value.reverse();
        }
    }
    match size {
        2 => swap::<2>(bytes),
        4 => swap::<4>(bytes),
        8 => swap::<8>(bytes),
        _ => bytes.chunks_exact_mut(size).for_each(<[u8]>::reverse),
    }
}

#[inline(always)]
fn numbers<const N: usize>(bytes: &[u8], values: &mut Values, read: impl Fn([u8; N]) -> f64) {
    let new = bytes.as_chunks().0.iter().map(|&raw| read(raw));
    match values {
        Values::Numbers(numbers) => numbers.extend(new),
        Values::Mixed(values) => values.extend(new.map(Value::Number)),
    }
}

#[inline(always)]
fn each<const N: usize>(bytes: &[u8], values: &mut Values, read: impl Fn([u8; N]) -> Value) {
    for &raw in bytes.as_chunks().0 {
        values.push(read(raw));
    }
}

/// This spares most integers the slow conversion from 128 bits.
#[inline(always)]
fn integer(value: i64) -> Value {
    if value.unsigned_abs() <= Value::EXACT_LIMIT as u64 {
        Value::Number(value as f64)
    } else {
        Value::from_integer(value.into())
    }
}

/// Returns the float nearest to one of 80 bits, whose mantissa has its leading bit written out.
fn extended(raw: [u8; 10]) -> f64 {
    let [mantissa @ .., low, high] = raw;
    let mantissa = u64::from_le_bytes(mantissa);
    let exponent = i32::from(u16::from_le_bytes([low, high & 0x7f]));
    let magnitude = match exponent {
        0x7fff if mantissa << 1 == 0 => f64::INFINITY,
        0x7fff => f64::NAN,
        _ => {
            // The power of two may be out of range where the product is not, so it comes in halves.
            let power = (exponent - 16383 - 63).clamp(-2000, 2000);
            mantissa as f64 * 2f64.powi(power / 2) * 2f64.powi(power - power / 2)
        }
    };
    if high & 0x80 == 0 {
        magnitude
    } else {
        -magnitude
    }
}

/// Reads a timestamp, which has 64 bits of seconds above 64 bits of a fraction. Returns `None` if it
/// is out of range.
pub(super) fn timestamp(raw: [u8; 16]) -> Option<Time> {
    let fixed = i128::from_le_bytes(raw);
    let mut seconds = fixed >> 64;
    if (seconds as i64).unsigned_abs() >= RELATIVE_SECONDS {
        seconds -= SECONDS_TO_1970;
    }
    let fraction = (i128::from(fixed as u64) * i128::from(SECOND) + (1 << 63)) >> 64;
    Time::try_from(seconds * i128::from(SECOND) + fraction).ok()
}

/// Reads text. It should be UTF-8, but some programs write their Windows code page.
pub(super) fn text(bytes: &[u8]) -> CompactString {
    CompactString::from_utf8(bytes).unwrap_or_else(|_| {
        let (text, _) = encoding_rs::WINDOWS_1252.decode_without_bom_handling(bytes);
        text.into()
    })
}
