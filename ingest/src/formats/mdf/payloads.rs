//! Finds the values of variable length, which a record gives only as an offset.

use std::rc::Rc;

use super::layout::{Channel, Length, MAX_RECORD_BYTES};
use super::records::Records;
use super::stream::{Storage, Stream};
use crate::model::InputError;
use crate::parse::bytes::Bytes;

/// How much is read from signal data blocks at once.
const READ_AHEAD_BYTES: u64 = 16 << 10;
/// How much of a group's older values is kept, for records that repeat an earlier one's offset.
const KEPT_BYTES: u64 = 64 << 10;

/// The streams of values that one source reads. In each, a value follows its 32-bit length.
pub(super) struct Payloads {
    storage: Rc<Storage>,
    has_stale_offsets: bool,
    windows: Vec<Window>,
    /// The index of the window on each group of values, by the group's address.
    of_groups: foldhash::HashMap<u64, usize>,
    /// Why a value was first found to be missing.
    damage: Option<InputError>,
    has_reported_damage: bool,
}

/// The part of a stream of values that is at hand.
#[derive(Default)]
struct Window {
    /// Where more comes from. Without it, values are appended as they are met among the records.
    stream: Option<Stream>,
    /// The offset of `bytes` in the stream.
    start: u64,
    bytes: Vec<u8>,
    /// The offset after the last value that was taken.
    next: u64,
    /// Where the stream ended at each of the last two calls of [`Payloads::forget_old_values`].
    earlier_ends: [u64; 2],
}

/// A channel of texts or bytes, with where its values are.
pub(super) struct BytesChannel {
    pub channel: Channel,
    window: Option<usize>,
}

impl Payloads {
    pub fn new(storage: &Rc<Storage>, has_stale_offsets: bool) -> Payloads {
        Payloads {
            storage: storage.clone(),
            has_stale_offsets,
            windows: Vec::new(),
            of_groups: foldhash::HashMap::default(),
            damage: None,
            has_reported_damage: false,
        }
    }

    pub fn open(&mut self, channel: &Channel) -> BytesChannel {
        let mut add = |stream| {
            self.windows.push(Window {
                stream,
                ..Window::default()
            });
            self.windows.len() - 1
        };
        let window = match &channel.length {
            Length::Fixed | Length::InChannel(_) => None,
            Length::InBlocks(list) => Some(add(Some(Stream::new(&self.storage, list)))),
            Length::InGroup(group) => {
                Some(*self.of_groups.entry(*group).or_insert_with(|| add(None)))
            }
        };
        BytesChannel {
            channel: channel.clone(),
            window,
        }
    }

    /// Returns the window that takes a group's values, if any channel reads them.
    pub fn window_of(&self, group: u64) -> Option<usize> {
        self.of_groups.get(&group).copied()
    }

    /// Appends a value, with its length, to a window.
    pub fn append(&mut self, window: usize, value: &[u8]) {
        self.windows[window].bytes.extend_from_slice(value);
    }

    /// Drops the groups' values that were there two calls ago.
    pub fn forget_old_values(&mut self) {
        for window in self
            .windows
            .iter_mut()
            .filter(|window| window.stream.is_none())
        {
            let [older, old] = window.earlier_ends;
            window.earlier_ends = [old, window.start + window.bytes.len() as u64];
            let count = older.saturating_sub(window.start + KEPT_BYTES);
            window.bytes.drain(..count as usize);
            window.start += count;
        }
    }

    /// Returns a channel's bytes in one record, or `None` if they are invalid or missing.
    #[inline]
    pub fn get<'a>(
        &'a mut self,
        source: &BytesChannel,
        records: &Records<'a>,
        index: usize,
    ) -> Option<&'a [u8]> {
        let channel = &source.channel;
        let is_valid = records.is_valid(channel, index);
        let Some(window) = source.window else {
            return records.inline_bytes(channel, index).filter(|_| is_valid);
        };
        let window = &mut self.windows[window];
        let offset = if self.has_stale_offsets && window.stream.is_none() {
            window.next
        } else if is_valid {
            records.bits(channel, index)
        } else {
            return None;
        };
        let value = window.value_at(offset);
        if value.is_none() && self.damage.is_none() {
            let message = format!(
                "the value of `{}` in record {} is missing",
                channel.name,
                records.first_index + index as u64 + 1
            );
            let remedy =
                "the file is cut short or damaged; to judge just an earlier part, use --until";
            self.damage = Some(InputError::new(message, remedy));
        }
        value.filter(|_| is_valid)
    }

    /// Returns the loss for the first value that was missing, once.
    pub fn take_loss(&mut self) -> Option<InputError> {
        let loss = self.damage.as_ref().filter(|_| !self.has_reported_damage)?;
        self.has_reported_damage = true;
        Some(loss.clone())
    }
}

impl Window {
    fn value_at(&mut self, offset: u64) -> Option<&[u8]> {
        let length = Bytes(self.bytes_at(offset, 4)?).u32()?;
        if length as usize > MAX_RECORD_BYTES {
            return None;
        }
        self.next = offset + 4 + u64::from(length);
        self.bytes_at(offset + 4, length.into())
    }

    fn bytes_at(&mut self, offset: u64, count: u64) -> Option<&[u8]> {
        let end = offset.checked_add(count)?;
        if offset < self.start || end > self.start + self.bytes.len() as u64 {
            let stream = self.stream.as_mut()?;
            let room = stream.list.length().checked_sub(end)? + count;
            self.start = offset;
            (self.bytes).resize(count.max(READ_AHEAD_BYTES).min(room) as usize, 0);
            if let Err(damage) = stream.read(offset, &mut self.bytes) {
                self.bytes.truncate(damage.sound_bytes);
            }
        }
        (self.bytes).get((offset - self.start) as usize..(end - self.start) as usize)
    }
}
