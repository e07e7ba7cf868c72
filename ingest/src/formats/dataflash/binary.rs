//! The binary form: each message is two marker bytes, its type's id and its packed fields.
//!
//! There are no lengths and no checksums. A message is believed only if a marker, padding or the
//! end of the file follows it, since damage may have begun inside it.

use super::definitions::Definitions;
use super::framing::{Damage, Frame, Framing};
use super::layout::{Definition, Field, HEADER_BYTES, Kind, Layout};
use crate::model::{InputError, Value};

const MARKER: [u8; 2] = [0xa3, 0x95];
const FMT_ID: u8 = 0x80;
const FMT_BYTES: usize = 89;
/// The logger ends each write to a card at a multiple of this.
const BLOCK_BYTES: u64 = 512;
/// A flash chip's last page is filled with one of these, and no page is larger than the limit.
const PADDING: [u8; 2] = [0x00, 0xff];
const MAX_PADDING_BYTES: usize = 4096;

#[derive(Default)]
pub(super) struct Binary {
    /// The offset of the latest frame.
    start: u64,
    /// The offset of the next frame.
    end: u64,
}

/// Returns whether the bytes are the padding at the end of the file, or `None` if more are needed
/// to tell.
#[cold]
fn is_padding(bytes: &[u8], at_end: bool) -> Option<bool> {
    let may_be = bytes.len() <= MAX_PADDING_BYTES
        && bytes.first().is_some_and(|first| PADDING.contains(first))
        && bytes.iter().all(|&byte| byte == bytes[0]);
    (at_end || !may_be).then_some(may_be)
}

/// Returns damage that reaches up to the next byte at which a message might start.
#[cold]
fn damage(bytes: &[u8], cause: Damage) -> (Frame, usize) {
    let length = memchr::memchr(MARKER[0], &bytes[1..]).map_or(bytes.len(), |found| found + 1);
    (Frame::Damage(cause), length)
}

fn until_zero(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}

#[cold]
fn definition(message: &[u8]) -> (Frame, usize) {
    let layout = Layout::new(&Definition {
        id: message[3],
        size: Some(message[4]),
        name: until_zero(&message[5..9]),
        letters: until_zero(&message[9..25]),
        names: until_zero(&message[25..]),
    });
    match layout {
        Some(layout) => (Frame::Definition(layout.into()), message.len()),
        None => damage(message, Damage::Noise),
    }
}

/// Converts a float of 16 bits.
fn half_float(bits: u16) -> f64 {
    let fraction = f64::from(bits & 0x3ff) / 1024.0;
    let magnitude = match i32::from(bits >> 10 & 0x1f) {
        0 => fraction * 2f64.powi(-14),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        exponent => (1.0 + fraction) * 2f64.powi(exponent - 15),
    };
    if bits >> 15 == 0 {
        magnitude
    } else {
        -magnitude
    }
}

impl Binary {
    #[inline]
    fn frame(
        &self,
        bytes: &[u8],
        at_end: bool,
        definitions: &Definitions,
    ) -> Option<(Frame, usize)> {
        let Some(&[id, ..]) = bytes.strip_prefix(&MARKER) else {
            return self.without_header(bytes, at_end);
        };
        let (index, size) = match definitions.with_id(id) {
            _ if id == FMT_ID => (None, FMT_BYTES),
            Some(index) => (Some(index), definitions.layout(index).size),
            None => return Some(damage(bytes, Damage::Undefined)),
        };
        let Some((message, rest)) = bytes.split_at_checked(size) else {
            return self.cut(bytes, at_end);
        };
        if !rest.starts_with(&MARKER) {
            if MARKER.starts_with(rest) {
                at_end.then_some(())?;
            } else if !is_padding(rest, at_end)? {
                return Some(damage(bytes, Damage::Noise));
            } else if message.last() == rest.first() {
                // The padding may stand in for the message's own last bytes.
                let is_at_block_end = true;
                return Some((Frame::Cut { is_at_block_end }, bytes.len()));
            }
        }
        Some(match index {
            Some(index) => (Frame::Message(index), size),
            None => definition(message),
        })
    }

    #[cold]
    fn without_header(&self, bytes: &[u8], at_end: bool) -> Option<(Frame, usize)> {
        if bytes.len() < HEADER_BYTES && MARKER.starts_with(bytes) {
            self.cut(bytes, at_end)
        } else if is_padding(bytes, at_end)? {
            Some((Frame::Filler, bytes.len()))
        } else {
            Some(damage(bytes, Damage::Noise))
        }
    }

    /// Returns the frame for the start of a message, if nothing follows it.
    #[cold]
    fn cut(&self, bytes: &[u8], at_end: bool) -> Option<(Frame, usize)> {
        let is_at_block_end = (self.end + bytes.len() as u64).is_multiple_of(BLOCK_BYTES);
        at_end.then_some((Frame::Cut { is_at_block_end }, bytes.len()))
    }
}

impl Framing for Binary {
    #[inline]
    fn next(
        &mut self,
        bytes: &[u8],
        at_end: bool,
        definitions: &Definitions,
    ) -> Option<(Frame, usize)> {
        let (frame, length) = self.frame(bytes, at_end, definitions)?;
        self.start = self.end;
        self.end += length as u64;
        Some((frame, length))
    }

    #[inline(always)]
    fn read(&self, message: &[u8], field: Field) -> Value {
        #[inline(always)]
        fn first<const N: usize>(bytes: &[u8]) -> [u8; N] {
            *bytes
                .first_chunk()
                .expect("a layout's fields lie within it")
        }
        let bytes = message.get(field.offset.into()..).unwrap_or_default();
        let integer = match field.kind {
            Kind::I8 => f64::from(i8::from_le_bytes(first(bytes))),
            Kind::U8 | Kind::Mode => u8::from_le_bytes(first(bytes)).into(),
            Kind::I16 | Kind::Element(_) => i16::from_le_bytes(first(bytes)).into(),
            Kind::U16 => u16::from_le_bytes(first(bytes)).into(),
            Kind::I32 => i32::from_le_bytes(first(bytes)).into(),
            Kind::U32 => u32::from_le_bytes(first(bytes)).into(),
            Kind::I64 => return Value::from_integer(i64::from_le_bytes(first(bytes)).into()),
            Kind::U64 => match u64::from_le_bytes(first(bytes)) {
                small if small < 1 << 53 => return Value::Number(small as i64 as f64),
                large => return Value::from_integer(large.into()),
            },
            Kind::F16 => return Value::Number(half_float(u16::from_le_bytes(first(bytes)))),
            Kind::F32 => return Value::Number(f32::from_le_bytes(first(bytes)).into()),
            Kind::F64 => return Value::Number(f64::from_le_bytes(first(bytes))),
            Kind::Text(length) => return Value::text(until_zero(&bytes[..length.into()])),
            Kind::Unreadable => return Value::UNKNOWN,
        };
        Value::Number(integer / field.divisor)
    }

    fn locate(&self, error: InputError) -> InputError {
        error.at_byte(self.start)
    }
}
