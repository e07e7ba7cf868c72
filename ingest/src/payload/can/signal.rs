//! Where a signal lies in its message, and what its bits mean.

use std::ops::RangeInclusive;
use std::sync::Arc;

use compact_str::CompactString;

use crate::model::{InputError, Value};
use crate::parse::bits;

/// The longest message that is decoded. J1939's transport carries at most 1,785 bytes.
pub(super) const MAX_MESSAGE_BYTES: usize = 2048;
/// With this many bytes to spare, `bits` reads any field by a single load.
const SPARE_BYTES: usize = 16;

/// The bytes of the message that is being decoded.
pub(super) struct Payload {
    bytes: Box<[u8; MAX_MESSAGE_BYTES + SPARE_BYTES]>,
    length: usize,
}

impl Default for Payload {
    fn default() -> Payload {
        Payload {
            bytes: Box::new([0; _]),
            length: 0,
        }
    }
}

impl Payload {
    #[inline]
    pub fn set(&mut self, data: &[u8]) {
        self.length = data.len().min(MAX_MESSAGE_BYTES);
        self.bytes[..self.length].copy_from_slice(&data[..self.length]);
    }
}

/// A run of 1 to 64 bits in a message.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct BitField {
    /// The first bit, as `bits` counts for this byte order.
    start: usize,
    pub width: u32,
    is_big_endian: bool,
    /// How many bytes a message needs to hold it.
    pub end: usize,
}

impl BitField {
    /// `start` is as a DBC gives it: it counts from the lowest bit of each byte, and names a
    /// big-endian field by its most significant bit.
    pub fn new(start: u16, width: u32, is_big_endian: bool) -> BitField {
        let start = usize::from(if is_big_endian { start ^ 7 } else { start });
        BitField {
            start,
            width,
            is_big_endian,
            end: (start + width as usize).div_ceil(8),
        }
    }

    /// Returns `None` if the message ends too soon.
    #[inline]
    pub fn read(&self, payload: &Payload) -> Option<u64> {
        if self.end > payload.length {
            None
        } else if self.is_big_endian {
            bits::big_endian(&payload.bytes[..], self.start, self.width)
        } else {
            bits::little_endian(&payload.bytes[..], self.start, self.width)
        }
    }
}

/// The kind of number that a signal's bits are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Encoding {
    Unsigned,
    Signed,
    Float32,
    Float64,
}

/// A multiplexer, and those of its raw values for which a signal is in the message.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Selector {
    pub multiplexer: BitField,
    pub values: Arc<[RangeInclusive<u64>]>,
}

/// What one message holds of a signal.
pub(super) enum Reading {
    Raw(u64),
    /// A multiplexer has selected other signals.
    NotSelected,
    /// The message ends before the signal does, or before its multiplexer.
    CutOff,
}

/// A signal as a DBC defines it.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Signal {
    pub name: String,
    pub field: BitField,
    pub encoding: Encoding,
    pub factor: f64,
    pub offset: f64,
    pub range: Option<RangeInclusive<f64>>,
    pub unit: String,
    /// The multiplexers that must all select it, from the outermost.
    pub selectors: Vec<Selector>,
    /// The labels, sorted by the raw value's bits.
    pub labels: Vec<(u64, CompactString)>,
    /// The raw values that the network's standard keeps for "error" and "not available".
    pub reserved: Option<RangeInclusive<u64>>,
    /// Why the signal cannot be decoded.
    pub error: Option<Box<InputError>>,
    /// Why its labels cannot be given.
    pub label_error: Option<Box<InputError>>,
}

impl Signal {
    /// Returns a signal that is a plain unsigned number.
    pub fn new(name: &str, field: BitField) -> Signal {
        Signal {
            name: name.to_owned(),
            field,
            encoding: Encoding::Unsigned,
            factor: 1.0,
            offset: 0.0,
            range: None,
            unit: String::new(),
            selectors: Vec::new(),
            labels: Vec::new(),
            reserved: None,
            error: None,
            label_error: None,
        }
    }

    /// Records why the signal cannot be decoded, unless there is a reason already.
    pub fn refuse(&mut self, error: InputError) {
        self.error.get_or_insert_with(|| error.into());
    }

    #[inline]
    pub fn read(&self, payload: &Payload) -> Reading {
        for selector in &self.selectors {
            match selector.multiplexer.read(payload) {
                Some(raw) if selector.values.iter().any(|values| values.contains(&raw)) => {}
                Some(_) => return Reading::NotSelected,
                None => return Reading::CutOff,
            }
        }
        self.field
            .read(payload)
            .map_or(Reading::CutOff, Reading::Raw)
    }

    /// Returns the physical value, to the nearest float.
    #[inline]
    pub fn number(&self, raw: u64) -> f64 {
        self.unscaled(raw) * self.factor + self.offset
    }

    #[inline]
    fn unscaled(&self, raw: u64) -> f64 {
        match self.encoding {
            Encoding::Unsigned => raw as f64,
            Encoding::Signed => bits::signed(raw, self.field.width) as f64,
            Encoding::Float32 => f32::from_bits(raw as u32).into(),
            Encoding::Float64 => f64::from_bits(raw),
        }
    }

    pub fn is_float(&self) -> bool {
        matches!(self.encoding, Encoding::Float32 | Encoding::Float64)
    }

    /// Returns true if its values are whole numbers, of which a float cannot hold all.
    pub fn is_wide_integer(&self) -> bool {
        let is_whole = |number: f64| number.fract() == 0.0 && number.abs() <= Value::EXACT_LIMIT;
        let greatest = f64::from(self.field.width).exp2() * self.factor.abs() + self.offset.abs();
        !self.is_float()
            && is_whole(self.factor)
            && is_whole(self.offset)
            && greatest > Value::EXACT_LIMIT
    }

    /// Returns the physical value of a signal for which [`Signal::is_wide_integer`] holds.
    pub fn integer(&self, raw: u64) -> Value {
        let unscaled = match self.encoding {
            Encoding::Signed => i128::from(bits::signed(raw, self.field.width)),
            _ => i128::from(raw),
        };
        Value::from_integer(unscaled * self.factor as i128 + self.offset as i128)
    }

    /// Returns the bits that stand for an unscaled value, or `None` if the signal cannot have it.
    /// DBCs write a signed signal's negative values both with a sign and as their bits.
    pub fn raw_of(&self, unscaled: i128) -> Option<u64> {
        let count = 1i128 << self.field.width;
        let least = match self.encoding {
            Encoding::Unsigned => 0,
            Encoding::Signed => -count / 2,
            Encoding::Float32 => return Some((unscaled as f32).to_bits().into()),
            Encoding::Float64 => return Some((unscaled as f64).to_bits()),
        };
        (least..count)
            .contains(&unscaled)
            .then(|| unscaled.rem_euclid(count) as u64)
    }

    pub fn label(&self, raw: u64) -> Option<&CompactString> {
        let index = self.labels.binary_search_by_key(&raw, |(raw, _)| *raw);
        index.ok().map(|index| &self.labels[index].1)
    }

    /// Returns true if the bits are a code for "no value" that the DBC does not explain.
    #[inline]
    pub fn is_reserved(&self, raw: u64) -> bool {
        let is_code = |codes: &RangeInclusive<u64>| codes.contains(&raw);
        self.reserved.as_ref().is_some_and(is_code)
            && self.is_in_range(raw) != Some(true)
            && self.label(raw).is_none()
    }

    /// Returns true if the value is outside the DBC's range, and is neither labelled nor reserved.
    pub fn is_out_of_range(&self, raw: u64) -> bool {
        self.is_in_range(raw) == Some(false) && !self.is_reserved(raw) && self.label(raw).is_none()
    }

    /// Returns `None` if the DBC gives no range.
    fn is_in_range(&self, raw: u64) -> Option<bool> {
        let range = self.range.as_ref()?;
        // A DBC's limits are rounded, so they are met to within the signal's resolution.
        let tolerance = |limit: f64| {
            if self.is_float() {
                limit.abs() * f64::from(f32::EPSILON)
            } else {
                self.factor.abs() * 0.501
            }
        };
        let least = range.start() - tolerance(*range.start());
        let greatest = range.end() + tolerance(*range.end());
        Some((least..=greatest).contains(&self.number(raw)))
    }
}
