//! Takes a channel's raw values out of a run of records.

use std::ops::Range;

use super::layout::{Channel, DataType, Length, Validity};
use crate::parse::bits;

/// Consecutive records of one group.
#[derive(Clone, Copy)]
pub(super) struct Records<'a> {
    pub bytes: &'a [u8],
    /// The size of each record in `bytes`.
    pub size: usize,
    /// The bytes from the first record's invalidation bytes on.
    pub invalidation: &'a [u8],
    /// The step from one record's invalidation bytes to the next one's.
    pub invalidation_step: usize,
    pub count: usize,
    /// The index of the first among all the group's records.
    pub first_index: u64,
}

impl<'a> Records<'a> {
    pub fn slice(&self, range: Range<usize>) -> Records<'a> {
        let invalidation = self
            .invalidation
            .get(range.start * self.invalidation_step..);
        Records {
            bytes: &self.bytes[range.start * self.size..range.end * self.size],
            invalidation: invalidation.unwrap_or_default(),
            count: range.len(),
            first_index: self.first_index + range.start as u64,
            ..*self
        }
    }

    #[inline]
    pub fn is_valid(&self, channel: &Channel, index: usize) -> bool {
        match channel.validity {
            Validity::Always => true,
            Validity::Never => false,
            Validity::UnlessBit(bit) => {
                self.invalidation[index * self.invalidation_step + bit / 8] >> (bit % 8) & 1 == 0
            }
        }
    }

    /// Returns a channel's bits in one record.
    #[inline]
    pub fn bits(&self, channel: &Channel, index: usize) -> u64 {
        if channel.data_type == DataType::Virtual {
            return self.first_index + index as u64;
        }
        let bytes = &self.bytes[index * self.size + channel.byte_offset..];
        let low_bits = channel.bit_offset as usize;
        let bits = if channel.is_big_endian {
            let high_bits = 8 * channel.byte_count() - low_bits - channel.bit_count as usize;
            bits::big_endian(bytes, high_bits, channel.bit_count)
        } else {
            bits::little_endian(bytes, low_bits, channel.bit_count)
        };
        bits.unwrap_or(0)
    }

    /// Returns a channel's physical value in one record.
    #[inline]
    pub fn number(&self, channel: &Channel, index: usize) -> f64 {
        let raw = raw_number(channel, self.bits(channel, index));
        match &channel.conversion {
            Some(conversion) => conversion.number(raw, channel.data_type != DataType::Float),
            None => raw,
        }
    }

    /// Returns the bytes of a channel that are in the record itself, or `None` if the channel that
    /// has their number gives none.
    pub fn inline_bytes(&self, channel: &Channel, index: usize) -> Option<&'a [u8]> {
        let bytes = &self.bytes[index * self.size + channel.byte_offset..][..channel.byte_count()];
        let Length::InChannel(length) = &channel.length else {
            return Some(bytes);
        };
        let count = self.number(length, index);
        (count >= 0.0).then(|| &bytes[..bytes.len().min(count as usize)])
    }

    /// Appends what `convert` makes of a channel's bits in each record.
    #[inline(always)]
    pub fn extend<T>(&self, channel: &Channel, out: &mut Vec<T>, convert: impl Fn(u64) -> T) {
        if channel.data_type == DataType::Virtual || self.size < 8 || channel.byte_count() > 8 {
            return out.extend((0..self.count).map(|index| convert(self.bits(channel, index))));
        }
        // One word of the record holds the whole channel.
        let start = channel.byte_offset.min(self.size - 8);
        let bytes_before = channel.byte_offset - start;
        let mask = u64::MAX >> (64 - channel.bit_count);
        let words = (self.bytes.chunks_exact(self.size))
            .map(|record| record[start..].first_chunk().copied().unwrap_or([0; 8]));
        if channel.is_big_endian {
            let shift = 8 * (8 - bytes_before - channel.byte_count()) as u32 + channel.bit_offset;
            out.extend(words.map(|word| convert(u64::from_be_bytes(word) >> shift & mask)));
        } else {
            let shift = 8 * bytes_before as u32 + channel.bit_offset;
            out.extend(words.map(|word| convert(u64::from_le_bytes(word) >> shift & mask)));
        }
    }

    /// Appends a channel's physical value in each record, whether it is valid or not.
    pub fn extend_numbers(&self, channel: &Channel, out: &mut Vec<f64>) {
        let first = out.len();
        match (channel.data_type, channel.bit_count) {
            (DataType::Float, 64) => self.extend(channel, out, f64::from_bits),
            (DataType::Float, 32) => {
                self.extend(channel, out, |bits| f32::from_bits(bits as u32).into());
            }
            (DataType::Signed, width) => {
                self.extend(channel, out, |bits| bits::signed(bits, width) as f64);
            }
            (DataType::Unsigned, ..64) => self.extend(channel, out, |bits| bits as i64 as f64),
            _ => self.extend(channel, out, |bits| raw_number(channel, bits)),
        }
        if let Some(conversion) = &channel.conversion {
            conversion.apply(&mut out[first..], channel.data_type != DataType::Float);
        }
    }
}

/// Returns the number that a channel's bits stand for, before any conversion.
#[inline]
pub(super) fn raw_number(channel: &Channel, bits: u64) -> f64 {
    match (channel.data_type, channel.bit_count) {
        (DataType::Float, 64) => f64::from_bits(bits),
        (DataType::Float, 32) => f32::from_bits(bits as u32).into(),
        (DataType::Float, _) => half_float(bits as u16),
        (DataType::Signed, width) => bits::signed(bits, width) as f64,
        _ => bits as f64,
    }
}

/// Does what [`raw_number`] does, exactly, for a channel of integers.
#[inline]
pub(super) fn raw_integer(channel: &Channel, bits: u64) -> i128 {
    match channel.data_type {
        DataType::Signed => bits::signed(bits, channel.bit_count).into(),
        _ => bits.into(),
    }
}

fn half_float(bits: u16) -> f64 {
    let fraction = f64::from(bits & 0x3ff);
    let magnitude = match bits >> 10 & 0x1f {
        0 => fraction * 2f64.powi(-24),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        exponent => (1024.0 + fraction) * 2f64.powi(i32::from(exponent) - 25),
    };
    if bits >> 15 == 1 {
        -magnitude
    } else {
        magnitude
    }
}
