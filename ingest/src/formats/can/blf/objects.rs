//! Reads the objects of a BLF file that bear on CAN, and names the others.

use compact_str::{CompactString, ToCompactString, format_compact};

use super::framing::Object;
use crate::formats::can::error_codes::vector_kind;
use crate::formats::can::recording::{Entry, Recording, Report};
use crate::formats::can::{MAX_CLASSIC_BYTES, MAX_EXTENDED_ID, MAX_FD_BYTES, MAX_STANDARD_ID};
use crate::model::{InputError, Time};
use crate::parse::bytes::Bytes;
use crate::payload::can::{BusState, Frame};

const MESSAGE: u32 = 1;
const ERROR: u32 = 2;
const TRIGGER: u32 = 5;
const DRIVER_ERROR: u32 = 31;
const ERROR_EXT: u32 = 73;
const DRIVER_ERROR_EXT: u32 = 74;
const MESSAGE_2: u32 = 86;
const OVERRUN: u32 = 91;
const FD_MESSAGE: u32 = 100;
const FD_MESSAGE_64: u32 = 101;
const FD_ERROR_64: u32 = 104;
/// The index that Vector's tools write as they close a file.
const RESTORE_POINTS: u32 = 115;
const DATA_LOST_BEGIN: u32 = 125;
const DATA_LOST_END: u32 = 126;
const TRIGGER_CONDITION: u32 = 128;

/// The directions of a frame, other than received.
const SENT: u8 = 1;
const REQUESTED: u8 = 2;

/// The state that is kept from one object to the next.
#[derive(Default)]
pub(super) struct Objects {
    /// The name that the latest entry borrows, of its channel or of its kind.
    name: CompactString,
    /// Whether the logger has said that it is losing data, and not yet that this has ended.
    pub is_losing: bool,
    /// The time of the last record before that.
    losing_since: Option<Time>,
    /// The loss for data that went missing before the log said so.
    pub earlier_loss: Option<InputError>,
    /// Whether the last object is one that ends a file.
    pub is_closed: bool,
    has_unknown_status: bool,
    /// Whether a trigger has stopped the logging.
    is_paused: bool,
}

/// What a message object says of its frame.
struct Message<'a> {
    channel: u16,
    /// The id, whose top bit marks an extended one.
    id: u32,
    direction: u8,
    is_remote: bool,
    is_fd: bool,
    data: &'a [u8],
}

/// Converts a timestamp of an object to nanoseconds, by the unit that its header states.
#[inline]
fn in_nanoseconds(object: &Object, stamp: u64) -> Option<Time> {
    const TEN_MICROSECONDS: u32 = 1;
    let is_coarse = Bytes(object.header).u32()? == TEN_MICROSECONDS;
    // An event from before the start has wrapped around.
    stamp
        .cast_signed()
        .checked_mul(if is_coarse { 10_000 } else { 1 })
}

/// Reads a `MESSAGE`, a `MESSAGE_2` or an `FD_MESSAGE`, which all start alike.
#[inline]
fn parse_message<'a>(object: &Object<'a>) -> Option<Message<'a>> {
    const DIRECTION: u8 = 0x0f;
    const REMOTE: u8 = 0x80;
    let mut body = Bytes(object.body);
    let (channel, flags, code, id) = (body.u16()?, body.u8()?, body.u8()?, body.u32()?);
    let is_remote = flags & REMOTE != 0;
    let mut length = usize::from(code).min(MAX_CLASSIC_BYTES);
    let mut is_fd = false;
    if object.kind == FD_MESSAGE {
        let [_, _, _, _, _bit_count, fd_flags, valid, ..] = body.array::<12>()?;
        is_fd = fd_flags & 1 != 0;
        length = usize::from(valid).min(MAX_FD_BYTES);
    }
    Some(Message {
        channel,
        id,
        direction: flags & DIRECTION,
        is_remote,
        is_fd,
        data: body.take(if is_remote { 0 } else { length })?,
    })
}

#[inline]
fn parse_fd_message_64<'a>(object: &Object<'a>) -> Option<Message<'a>> {
    const REMOTE: u32 = 0x10;
    const FD: u32 = 0x1000;
    let mut body = Bytes(object.body);
    let [channel, _code, valid, _attempts] = body.array()?;
    let (id, _duration, flags) = (body.u32()?, body.u32()?, body.u32()?);
    let _bit_timing = body.take(18)?;
    let [direction, extension_offset, ..] = body.array::<6>()?;

    // The object may hold fewer bytes than it calls valid. Those that it lacks are not made up.
    let data_offset = object.size() - body.0.len();
    let room = match usize::from(extension_offset) {
        0 => body.0.len(),
        offset => offset.checked_sub(data_offset)?.min(body.0.len()),
    };
    let is_remote = flags & REMOTE != 0;
    let length = usize::from(valid).min(room).min(MAX_FD_BYTES);
    Some(Message {
        channel: channel.into(),
        id,
        direction,
        is_remote,
        is_fd: flags & FD != 0,
        data: body.take(if is_remote { 0 } else { length })?,
    })
}

impl Objects {
    /// Returns what an object holds, or `None` if it is damaged.
    #[inline]
    pub fn read<'a>(
        &'a mut self,
        object: &Object<'a>,
        recording: &mut Recording,
    ) -> Option<Entry<'a>> {
        self.is_closed = object.kind == RESTORE_POINTS;
        let message = match object.kind {
            MESSAGE | MESSAGE_2 | FD_MESSAGE => parse_message(object)?,
            FD_MESSAGE_64 => parse_fd_message_64(object)?,
            _ => return self.read_other(object, recording),
        };
        if message.direction == REQUESTED {
            return Some(Entry::REQUEST_TO_SEND);
        }
        self.name = message.channel.to_compact_string();
        let frame = Frame {
            bus: &self.name,
            id: message.id & MAX_EXTENDED_ID,
            is_extended: message.id > MAX_STANDARD_ID,
            is_remote: message.is_remote,
            is_fd: message.is_fd,
            is_sent: message.direction == SENT,
            data: message.data,
        };
        Some(Entry::Frame(time_of(object, recording)?, frame))
    }

    fn read_other(&mut self, object: &Object, recording: &mut Recording) -> Option<Entry<'_>> {
        const CAN_BUS: u32 = 1;
        let mut body = Bytes(object.body);
        let (channel, report) = match object.kind {
            ERROR => (body.u16()?, Report::of_error("")),
            ERROR_EXT => {
                let (channel, _length) = (body.u16()?, body.u16()?);
                let kind = vector_kind(body.u32()?, body.u8()?);
                (channel, Report::of_error(kind))
            }
            FD_ERROR_64 => {
                let [channel, _, _, code] = body.array()?;
                let kind = vector_kind(body.u16()?.into(), code);
                (channel.into(), Report::of_error(kind))
            }
            DRIVER_ERROR | DRIVER_ERROR_EXT => {
                let (channel, _counters) = (body.u16()?, body.u16()?);
                (channel, self.describe_status(body.u32()?, recording))
            }
            OVERRUN if body.u32()? == CAN_BUS => (body.u16()?, Report::LOST_FRAMES),
            DATA_LOST_BEGIN => {
                if !std::mem::replace(&mut self.is_losing, true) {
                    self.losing_since = recording.latest();
                }
                (0, Report::LOST_FRAMES)
            }
            DATA_LOST_END => {
                self.end_loss(object, recording)?;
                (0, Report::LOST_FRAMES)
            }
            TRIGGER => {
                let (_margins, _channel) = (body.take(16)?, body.u16()?);
                return Some(self.follow_trigger(body.u16()?.into(), recording));
            }
            TRIGGER_CONDITION => return Some(self.follow_trigger(body.u32()?, recording)),
            kind => return Some(self.name_unread(kind)),
        };
        self.name = channel.to_compact_string();
        let time = time_of(object, recording)?;
        Some(Entry::Report(time, &self.name, report))
    }

    /// Begins a gap where logging starts again after a stop. One trigger may do both.
    fn follow_trigger(&mut self, flags: u32, recording: &mut Recording) -> Entry<'static> {
        const START: u32 = 1;
        const STOP: u32 = 2;
        if flags & START != 0 && std::mem::take(&mut self.is_paused) {
            recording.begin_pause();
        }
        self.is_paused |= flags & STOP != 0;
        Entry::Nothing
    }

    /// Reads the code of a driver's status.
    fn describe_status(&mut self, code: u32, recording: &mut Recording) -> Report {
        match code {
            102 => Report::of_state(BusState::Off),
            103 => Report::of_state(BusState::Passive),
            104 => Report::of_state(BusState::Active),
            115 => Report::of_state(BusState::Warning),
            // The other codes tell of trouble in the driver, such as an overrun of its queue.
            _ => {
                if !std::mem::replace(&mut self.has_unknown_status, true) {
                    let message = format!(
                        "a driver reports the error {code}, which is taken for a loss of frames"
                    );
                    recording.note(InputError::new(message, ""));
                }
                Report::LOST_FRAMES
            }
        }
    }

    /// Reads the object that ends a loss, and says when the first object was lost.
    fn end_loss(&mut self, object: &Object, recording: &Recording) -> Option<()> {
        let mut body = Bytes(object.body);
        let (_queue, first_lost) = (body.u32()?, body.u64()?);
        let gap_start = if std::mem::take(&mut self.is_losing) {
            self.losing_since
        } else {
            recording.latest()
        };
        if first_lost != 0 && recording.time_at(in_nanoseconds(object, first_lost)?) < gap_start {
            let message = "the logger says that it lost data among the records before this";
            self.earlier_loss = Some(InputError::new(message, ""));
        }
        Some(())
    }

    fn name_unread(&mut self, kind: u32) -> Entry<'_> {
        Entry::Unread(match kind {
            // These are overload frames and statistics, and the tool's own variables, comments and
            // test results.
            3..=9 | 44 | 51 | 65 | 72 | OVERRUN | 92 | 96 | 115 | 118 | 119 | 127..=129 => {
                return Entry::Nothing;
            }
            11..=21 | 42 | 43 | 54 | 57..=64 | 75 | 87..=89 | 105 => "LIN",
            22..=25 | 32..=39 | 67..=70 | 76..=85 | 95 => "MOST",
            29 | 30 | 40 | 41 | 45 | 47..=50 | 66 => "FlexRay",
            46 => "GPS",
            55 | 56 => "J1708",
            71 | 102 | 103 | 114 | 120..=123 => "Ethernet",
            90 => "serial data",
            93 | 94 => "WLAN",
            97 | 98 | 106 | 107 | 109 => "AFDX",
            99 => "K-Line",
            110..=113 => "ARINC 429",
            139 | 140 => "CAN XL",
            _ => {
                self.name = format_compact!("objects of type {kind}");
                &self.name
            }
        })
    }
}

/// Returns an object's time, which is at the same place in every version of the header.
#[inline]
fn time_of(object: &Object, recording: &Recording) -> Option<Time> {
    let stamp = Bytes(object.header.get(8..)?).u64()?;
    recording.time_at(in_nanoseconds(object, stamp)?)
}
