//! Turns the wanted channels of a group into columns of samples.

use std::fmt::Write;

use compact_str::CompactString;

use super::layout::{Channel, DataType, Length, Validity};
use super::payloads::{BytesChannel, Payloads};
use super::records::{Records, raw_integer, raw_number};
use super::text;
use super::wanted::Wanted;
use crate::model::{Batch, Column, InputError, SignalId, Value, Values};
use crate::parse::bytes::Bytes;

/// The most text that one chunk of records may give. Many records can refer to one long text.
const MAX_TEXT_BYTES: usize = 64 << 20;
/// About how much memory a time or a number takes in a batch.
pub(super) const SAMPLE_BYTES: usize = 12;
/// What a value of variable length is expected to take.
const PAYLOAD_BYTES: usize = 256;
/// The seconds from 1970 to 1984, from which CANopen counts its days.
const CANOPEN_EPOCH: f64 = 441_763_200.0;

/// The signals that are decoded from one group.
#[derive(Default)]
pub(super) struct Signals(Vec<Signal>);

struct Signal {
    id: SignalId,
    source: BytesChannel,
    is_label: bool,
}

impl Signals {
    pub fn new(wanted: &[Wanted], payloads: &mut Payloads) -> Signals {
        let mut signals = Vec::new();
        for wanted in wanted {
            for (id, is_label) in [(wanted.value, false), (wanted.label, true)] {
                signals.extend(id.map(|id| Signal {
                    id,
                    source: payloads.open(wanted.channel),
                    is_label,
                }));
            }
        }
        Signals(signals)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Moves each signal to the next column after those in `signals`, and adds it to that list.
    pub fn renumber(&mut self, signals: &mut Vec<SignalId>) {
        for signal in &mut self.0 {
            signals.push(signal.id);
            signal.id = SignalId::from_index(signals.len() - 1);
        }
    }

    /// Returns about how much memory the samples of one record take in a batch.
    pub fn sample_bytes(&self) -> usize {
        let size = |channel: &Channel| match channel.length {
            Length::InBlocks(_) | Length::InGroup(_) => PAYLOAD_BYTES,
            _ => SAMPLE_BYTES,
        };
        self.channels().map(size).sum()
    }

    pub fn channels(&self) -> impl Iterator<Item = &Channel> {
        self.0.iter().map(|signal| &signal.source.channel)
    }

    /// Adds the records' samples to the rows from `first_row` on.
    pub fn decode(
        &self,
        records: &Records,
        first_row: usize,
        payloads: &mut Payloads,
        batch: &mut Batch,
    ) {
        let mut text_bytes = 0;
        for signal in &self.0 {
            let channel = &signal.source.channel;
            let Column { rows, values } = batch.column_mut(signal.id);
            rows.extend(first_row as u32..(first_row + records.count) as u32);
            if channel.is_number() && !signal.is_label {
                extend_numbers(channel, records, values);
                continue;
            }
            for index in 0..records.count {
                let value = if text_bytes > MAX_TEXT_BYTES {
                    None
                } else if signal.is_label {
                    label_of(channel, records, index)
                } else {
                    let bytes = payloads.get(&signal.source, records, index);
                    bytes.map(|bytes| value_of(channel, bytes))
                };
                if let Some(Value::Text(text)) = &value {
                    text_bytes += text.len();
                }
                values.push(value.unwrap_or(Value::UNKNOWN));
            }
        }
        if text_bytes > MAX_TEXT_BYTES {
            batch.losses.push(InputError::new(
                format!(
                    "a chunk of records has more than {} MiB of text, and the rest is unknown",
                    MAX_TEXT_BYTES >> 20
                ),
                "leave its longest texts and strings of bytes out of the rules",
            ));
        }
    }

    /// Makes every signal unknown from a row on.
    pub fn forget(&self, row: u32, batch: &mut Batch) {
        for signal in &self.0 {
            batch.column_mut(signal.id).push(row, Value::UNKNOWN);
        }
    }
}

/// Marks the bytes of a record that a channel reads.
pub(super) fn mark_bytes(channel: &Channel, is_needed: &mut [bool]) {
    if channel.data_type != DataType::Virtual {
        is_needed[channel.byte_offset..][..channel.byte_count()].fill(true);
    }
    if let Length::InChannel(length) = &channel.length {
        mark_bytes(length, is_needed);
    }
}

fn extend_numbers(channel: &Channel, records: &Records, values: &mut Values) {
    let first = values.count();
    let is_scaled = (channel.conversion.as_ref()).is_some_and(|rule| rule.is_scaled());
    let may_be_wide = channel.data_type != DataType::Float && channel.bit_count > 53 && !is_scaled;
    match values {
        _ if may_be_wide => (0..records.count).for_each(|index| {
            let integer = raw_integer(channel, records.bits(channel, index));
            values.push(Value::from_integer(integer));
        }),
        Values::Numbers(numbers) => records.extend_numbers(channel, numbers),
        Values::Mixed(values) => {
            let numbers = (0..records.count).map(|index| records.number(channel, index));
            values.extend(numbers.map(Value::Number));
        }
    }
    if channel.validity != Validity::Always {
        for index in (0..records.count).filter(|&index| !records.is_valid(channel, index)) {
            values.set(first + index, Value::UNKNOWN);
        }
    }
}

/// Returns the label of a channel's value in one record, unless that is invalid or NaN.
#[inline]
fn label_of(channel: &Channel, records: &Records, index: usize) -> Option<Value> {
    let is_integer = channel.data_type != DataType::Float;
    let bits = records.bits(channel, index);
    let raw = raw_number(channel, bits);
    let bits = if is_integer { bits } else { raw as u64 };
    let conversion = channel.conversion.as_ref()?;
    (records.is_valid(channel, index) && !raw.is_nan())
        .then(|| Value::Text(conversion.label(raw, bits, is_integer)))
}

/// Returns the value of a channel that is not a number.
fn value_of(channel: &Channel, bytes: &[u8]) -> Value {
    let text = match channel.data_type {
        DataType::Text(encoding) => text::decode(bytes, encoding).into(),
        DataType::CanOpenDate => return canopen_date(bytes).map_or(Value::UNKNOWN, Value::Number),
        DataType::CanOpenTime => return canopen_time(bytes).map_or(Value::UNKNOWN, Value::Number),
        _ => bytes
            .iter()
            .fold(CompactString::default(), |mut digits, byte| {
                write!(digits, "{byte:02X}").ok();
                digits
            }),
    };
    match &channel.conversion {
        Some(conversion) => conversion.translate(text),
        None => Value::Text(text),
    }
}

/// Returns a CANopen date as seconds since 1970. Its year has two digits, and is taken to be from
/// 1984 to 2083.
fn canopen_date(bytes: &[u8]) -> Option<f64> {
    let mut bytes = Bytes(bytes);
    let milliseconds = bytes.u16()?;
    let [minute, hour, day, month, year] = bytes.array()?.map(|byte| (byte & 0x7f) as i8);
    let year = i16::from(year) + if year < 84 { 2000 } else { 1900 };
    let date = jiff::civil::DateTime::new(year, month & 63, day & 31, hour & 31, minute & 63, 0, 0);
    let minute = jiff::tz::Offset::UTC.to_timestamp(date.ok()?).ok()?;
    Some(minute.as_second() as f64 + f64::from(milliseconds) / 1e3)
}

/// Returns a CANopen time as seconds since 1970.
fn canopen_time(bytes: &[u8]) -> Option<f64> {
    let mut bytes = Bytes(bytes);
    let milliseconds = bytes.u32()? & 0x0fff_ffff;
    Some(CANOPEN_EPOCH + f64::from(bytes.u16()?) * 86_400.0 + f64::from(milliseconds) / 1e3)
}
