//! What a file's blocks say of its data, in one form for all versions.

use std::rc::Rc;

use encoding_rs::Encoding;

use super::conversion::Conversion;
use super::file::{damaged, over_limit};
use crate::model::{InputError, Time};

/// The most channels in a file. Each element of an array counts as one.
const MAX_CHANNELS: usize = 500_000;
const MAX_GROUPS: usize = 100_000;
/// The most bytes in a record, or in a value of variable length.
pub(super) const MAX_RECORD_BYTES: usize = 16 << 20;
pub(super) const MAX_EVENTS: usize = 1_000_000;

#[derive(Default)]
pub(super) struct Layout {
    /// The time from which masters count, in nanoseconds since 1970.
    pub start: Time,
    /// Whether the start is a local time of an unknown zone.
    pub is_start_local: bool,
    pub data_groups: Vec<DataGroup>,
    pub events: Vec<FileEvent>,
    /// Whether the records' offsets of variable-length values were left unwritten.
    pub has_stale_offsets: bool,
    pub doubts: Vec<InputError>,
}

/// A stream of records. It is *sorted* if they have no ids, and so are all of one group.
#[derive(Default)]
pub(super) struct DataGroup {
    pub address: u64,
    /// The size of the id before each record.
    pub id_bytes: usize,
    /// Whether each record is also followed by its id, in one byte.
    pub repeats_id: bool,
    pub groups: Vec<Group>,
    pub data: Rc<BlockList>,
    /// The invalidation bytes, if they are stored apart from the records.
    pub invalidation: Option<Rc<BlockList>>,
}

/// A channel group: one kind of record.
#[derive(Default)]
pub(super) struct Group {
    pub address: u64,
    /// Its place among the file's groups, from 1.
    pub number: usize,
    /// The name of the acquisition, such as `10ms`. It may be empty.
    pub name: String,
    pub record_id: u64,
    /// How many records it has, unless the file was left before that was written.
    pub count: Option<u64>,
    pub data_bytes: usize,
    pub invalidation_bytes: usize,
    /// Whether its records are the variable-length values of another group's channel.
    pub holds_payloads: bool,
    /// The address of the group that has its master, if that is another.
    pub master_group: Option<u64>,
    pub channels: Vec<Channel>,
}

/// A channel that has one value in each record. Structures and arrays become several of these.
#[derive(Clone, Default)]
pub(super) struct Channel {
    pub address: u64,
    pub name: String,
    /// The name of the device that it came from. It may be empty.
    pub device: Rc<str>,
    pub unit: Rc<str>,
    pub role: Role,
    pub data_type: DataType,
    pub is_big_endian: bool,
    pub byte_offset: usize,
    /// How many low bits of its bytes belong to other channels.
    pub bit_offset: u32,
    pub bit_count: u32,
    pub length: Length,
    pub validity: Validity,
    pub conversion: Option<Rc<Conversion>>,
    /// Whether it is a calibration parameter, which is logged when it changes.
    pub is_parameter: bool,
    /// Why it cannot be read, as the end of a sentence about it.
    pub refusal: Option<Rc<str>>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Role {
    #[default]
    Value,
    TimeMaster,
    /// A master that is not a time, with what it is instead.
    OtherMaster(&'static str),
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum DataType {
    #[default]
    Unsigned,
    Signed,
    Float,
    /// The record's index, which takes no bits.
    Virtual,
    Text(&'static Encoding),
    Bytes,
    CanOpenDate,
    CanOpenTime,
}

/// How long a text or a string of bytes is.
#[derive(Clone, Default)]
pub(super) enum Length {
    #[default]
    Fixed,
    /// Another channel says how many of its bytes count (MLSD).
    InChannel(Rc<Channel>),
    /// The record has an offset into these blocks, where the value follows its length (VLSD).
    InBlocks(Rc<BlockList>),
    /// The same, with an offset into the records of the group at this address.
    InGroup(u64),
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Validity {
    #[default]
    Always,
    Never,
    /// A sample is invalid if this bit of the record's invalidation bytes is set.
    UnlessBit(usize),
}

/// The blocks that together hold one stream of bytes.
#[derive(Default)]
pub(super) struct BlockList {
    pub blocks: Vec<DataBlock>,
    /// Why the list ends early, if it does.
    pub damage: Option<InputError>,
    /// Whether it was taken to reach up to the next block, and so may end in that one's alignment.
    pub may_be_padded: bool,
}

#[derive(Clone, Copy)]
pub(super) struct DataBlock {
    /// Where its bytes are in the file.
    pub address: u64,
    /// Where its bytes are in the stream.
    pub start: u64,
    pub length: u64,
    pub packing: Packing,
}

#[derive(Clone, Copy)]
pub(super) enum Packing {
    Plain,
    /// The block is left out, as all its bytes are zero.
    Zeros,
    Compressed {
        codec: Codec,
        stored_bytes: u32,
        /// The length of the rows that were transposed, or 0.
        row_bytes: u32,
    },
}

#[derive(Clone, Copy)]
pub(super) enum Codec {
    Deflate,
    Zstd,
    Lz4,
}

/// An event block, or one of MDF 3's triggers.
pub(super) struct FileEvent {
    pub kind: EventKind,
    pub name: String,
    /// When it happened, counted as masters are. It is `None` if it is at an angle, a distance or
    /// an index.
    pub seconds: Option<f64>,
    /// The addresses of the groups and channels that it applies to. None means all.
    pub scope: Vec<u64>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum EventKind {
    Marker,
    Trigger,
    /// Recording stopped, and went on at this time if the file gives one.
    Pause {
        until: Option<f64>,
    },
    /// Recording was interrupted for a time that the file does not give.
    Interruption,
}

/// How many groups and channels a file has had so far.
#[derive(Default)]
pub(super) struct Census {
    groups: usize,
    channels: usize,
}

impl Census {
    /// Counts a group, and returns its number.
    pub fn add_group(&mut self) -> Result<usize, InputError> {
        self.groups += 1;
        if self.groups > MAX_GROUPS {
            return Err(over_limit(format!("it has more than {MAX_GROUPS} groups")));
        }
        Ok(self.groups)
    }

    pub fn add_channels(&mut self, count: usize) -> Result<(), InputError> {
        self.channels = self.channels.saturating_add(count);
        if self.channels > MAX_CHANNELS {
            return Err(over_limit(format!(
                "it has more than {MAX_CHANNELS} channels and elements of arrays"
            )));
        }
        Ok(())
    }
}

impl Layout {
    pub fn groups(&self) -> impl Iterator<Item = &Group> {
        self.data_groups.iter().flat_map(|data| &data.groups)
    }

    pub fn groups_mut(&mut self) -> impl Iterator<Item = &mut Group> {
        (self.data_groups.iter_mut()).flat_map(|data| &mut data.groups)
    }

    pub fn add_event(&mut self, event: FileEvent) -> Result<(), InputError> {
        if self.events.len() == MAX_EVENTS {
            return Err(over_limit(format!("it has more than {MAX_EVENTS} events")));
        }
        self.events.push(event);
        Ok(())
    }
}

impl DataGroup {
    /// Makes sure that its records can be told apart, and refuses each channel that does not fit
    /// its record. No later step checks a channel's position.
    pub fn validate(&mut self) -> Result<(), InputError> {
        let ids: foldhash::HashSet<u64> = self.groups.iter().map(|group| group.record_id).collect();
        if ids.len() < self.groups.len() || (self.id_bytes == 0 && self.groups.len() > 1) {
            let message =
                "a data group has several kinds of record, and no ids that tell them apart";
            return Err(damaged(self.address, message));
        }
        let payload_groups: foldhash::HashSet<u64> = (self.groups.iter())
            .filter_map(|group| group.holds_payloads.then_some(group.address))
            .collect();
        for group in &mut self.groups {
            if group.record_bytes() > MAX_RECORD_BYTES {
                let message = format!("a record is longer than {} MiB", MAX_RECORD_BYTES >> 20);
                return Err(over_limit(message).at_byte(group.address));
            }
            for channel in &mut group.channels {
                if let Some(fault) = channel.fault(group.data_bytes) {
                    channel.refuse(fault);
                }
                if matches!(channel.length, Length::InGroup(at) if !payload_groups.contains(&at)) {
                    channel.refuse("has its values in a group that is not beside it");
                }
                match channel.validity {
                    // Some writers set the flag on every channel, and store no bits.
                    Validity::UnlessBit(_) if group.invalidation_bytes == 0 => {
                        channel.validity = Validity::Always;
                    }
                    Validity::UnlessBit(bit) if bit / 8 >= group.invalidation_bytes => {
                        channel.refuse("has its invalidation bit outside the record");
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }
}

impl Group {
    pub fn record_bytes(&self) -> usize {
        self.data_bytes.saturating_add(self.invalidation_bytes)
    }

    pub fn time_master(&self) -> Option<&Channel> {
        (self.channels.iter()).find(|channel| channel.role == Role::TimeMaster)
    }

    /// Returns the loss for having only so many records, if it should have more.
    pub fn shortfall(&self, found: u64) -> Option<InputError> {
        let stated = self.count.filter(|&stated| stated > found)?;
        Some(InputError::new(
            format!("{} has only {found} of its {stated} records", self.title()),
            "to judge just an earlier part, use --until",
        ))
    }

    /// Returns what a message calls it.
    pub fn title(&self) -> String {
        match self.name.as_str() {
            "" => format!("group {}", self.number),
            name => format!("group {} (`{name}`)", self.number),
        }
    }
}

impl Channel {
    /// Marks it as unreadable, unless it already is.
    pub fn refuse(&mut self, reason: &str) {
        self.refusal.get_or_insert_with(|| reason.into());
    }

    /// Gives it a conversion, or refuses it if that does not suit its type.
    pub fn set_conversion(&mut self, conversion: Rc<Conversion>) {
        match conversion.refusal(self.is_number()) {
            Some(reason) => self.refuse(reason),
            None if matches!(*conversion, Conversion::Identity) => {}
            None => self.conversion = Some(conversion),
        }
    }

    pub fn has_labels(&self) -> bool {
        (self.conversion.as_ref()).is_some_and(|conversion| conversion.has_labels())
    }

    pub fn is_number(&self) -> bool {
        use DataType::{Float, Signed, Unsigned, Virtual};
        matches!(self.data_type, Unsigned | Signed | Float | Virtual)
    }

    /// Returns how many bytes of a record it touches.
    pub fn byte_count(&self) -> usize {
        (u64::from(self.bit_offset) + u64::from(self.bit_count)).div_ceil(8) as usize
    }

    /// Returns why it cannot be read from a record of this size, if it cannot.
    fn fault(&self, record_bytes: usize) -> Option<&'static str> {
        if self.data_type == DataType::Virtual {
            return None;
        }
        if self.bit_offset > 7 || self.byte_offset.saturating_add(self.byte_count()) > record_bytes
        {
            return Some("lies outside its record");
        }
        let is_offset = matches!(self.length, Length::InBlocks(_) | Length::InGroup(_));
        match (&self.length, self.data_type) {
            (Length::Fixed, DataType::Float) if !matches!(self.bit_count, 16 | 32 | 64) => {
                Some("is a float of other than 16, 32 or 64 bits")
            }
            (Length::Fixed, _) if self.is_number() && !(1..=64).contains(&self.bit_count) => {
                Some("is an integer of no bits, or of more than 64")
            }
            (Length::Fixed, _) => None,
            _ if self.is_number() => Some("is a number of variable length"),
            _ if is_offset && !(1..=64).contains(&self.bit_count) => {
                Some("has an offset of no bits, or of more than 64")
            }
            (Length::InChannel(length), _) => {
                let is_sound = length.is_number() && length.refusal.is_none();
                (!is_sound || length.fault(record_bytes).is_some())
                    .then_some("has its length in a channel that cannot be read")
            }
            _ => None,
        }
    }
}

impl BlockList {
    /// Returns the length of the stream.
    pub fn length(&self) -> u64 {
        (self.blocks.last()).map_or(0, |block| block.start + block.length)
    }

    pub fn push(&mut self, address: u64, length: u64, packing: Packing) {
        let start = self.length();
        self.blocks.push(DataBlock {
            address,
            start,
            length: length.min(u64::MAX - start),
            packing,
        });
    }

    /// Returns true if this many bytes after the last record are only alignment.
    pub fn is_padding(&self, bytes: u64) -> bool {
        bytes == 0 || (self.may_be_padded && bytes < 8)
    }
}
