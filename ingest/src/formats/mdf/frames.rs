//! Raw CAN logging, in which a group's records are frames, and each field of a frame is a channel.

use std::cell::RefCell;
use std::rc::Rc;

use smallvec::SmallVec;

use super::layout::{Channel, DataType, Group, Role};
use super::payloads::{BytesChannel, Payloads};
use super::records::Records;
use crate::model::{Batch, Catalog, InputError, Time};
use crate::payload::can::{Frame, FrameDecoder};

const MAX_DATA_BYTES: usize = 64;
/// The number of data bytes for each length code of CAN FD.
const FD_LENGTHS: [usize; 16] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 20, 24, 32, 48, 64];
/// The kinds of error frame, by their number.
const ERROR_KINDS: [&str; 6] = ["", "bit", "form", "stuff", "crc", "ack"];
const ID_MASK: u32 = (1 << 29) - 1;
const LAST_STANDARD_ID: u32 = 0x7ff;

#[derive(Clone, Copy, PartialEq, Eq)]
enum FrameKind {
    Data,
    Remote,
    Error,
}

const STRUCTURES: [(&str, FrameKind); 3] = [
    ("CAN_DataFrame", FrameKind::Data),
    ("CAN_RemoteFrame", FrameKind::Remote),
    ("CAN_ErrorFrame", FrameKind::Error),
];

/// The members of a group's structure. Each may be in the record, be a virtual constant, or be
/// left out.
pub(super) struct FrameLayout {
    kind: FrameKind,
    bus: Option<Channel>,
    id: Option<Channel>,
    is_extended: Option<Channel>,
    is_fd: Option<Channel>,
    is_sent: Option<Channel>,
    length_code: Option<Channel>,
    length: Option<Channel>,
    error_type: Option<Channel>,
    data: Option<Channel>,
}

/// Takes the frames out of one group's records.
pub(super) struct FrameReader {
    layout: FrameLayout,
    data: Option<BytesChannel>,
    has_met_invalid_frame: bool,
}

/// A frame that waits for those of other groups.
pub(super) struct QueuedFrame {
    time: Time,
    kind: FrameKind,
    bus: u32,
    /// The identifier, or the type of an error frame.
    id: u32,
    is_extended: bool,
    is_fd: bool,
    is_sent: bool,
    data: SmallVec<[u8; 8]>,
}

/// The decoder that all of a file's frames go to.
pub(super) struct Bus {
    pub decoder: FrameDecoder,
    /// The times at which recording was interrupted, with the latest first.
    pub interruptions: Vec<Time>,
}

pub(super) type SharedBus = Rc<RefCell<Bus>>;

/// Returns the rest of a name after the structure's, which is empty for the structure itself.
fn member_name<'a>(name: &'a str, structure: &str) -> Option<&'a str> {
    let (before, rest) = name.rsplit_once(structure)?;
    let member = if rest.is_empty() {
        Some(rest)
    } else {
        rest.strip_prefix('.')
    };
    member.filter(|_| before.is_empty() || before.ends_with('.'))
}

impl FrameLayout {
    /// Takes the channels of a frame out of a group, if its records are frames. After an error,
    /// they stay as plain channels.
    pub fn take_from(group: &mut Group) -> Result<Option<FrameLayout>, InputError> {
        let has = |structure: &str| {
            let mut members =
                (group.channels.iter()).filter_map(|channel| member_name(&channel.name, structure));
            members.any(|member| matches!(member, "ID" | "BusChannel" | "ErrorType"))
        };
        let Some((structure, kind)) = STRUCTURES.into_iter().find(|(name, _)| has(name)) else {
            return Ok(None);
        };
        let is_member = |channel: &Channel| {
            channel.role == Role::Value && member_name(&channel.name, structure).is_some()
        };
        let members: Vec<Channel> = group
            .channels
            .iter()
            .filter(|channel| is_member(channel))
            .cloned()
            .collect();
        let member = |name: &str| {
            (members.iter()).find(|channel| member_name(&channel.name, structure) == Some(name))
        };
        let number = |name: &str| member(name).cloned();
        let layout = FrameLayout {
            kind,
            bus: number("BusChannel"),
            id: number("ID"),
            is_extended: number("IDE"),
            is_fd: number("EDL").or_else(|| number("FDF")),
            is_sent: number("Dir"),
            length_code: number("DLC"),
            length: number("DataLength"),
            error_type: number("ErrorType"),
            data: (member("DataBytes").cloned())
                .or_else(|| as_bytes(member("DataBytes[0]")?, &members))
                .filter(|_| kind == FrameKind::Data),
        };
        match layout.fault() {
            None => {
                group.channels.retain(|channel| !is_member(channel));
                Ok(Some(layout))
            }
            Some(_) if group.count == Some(0) => Ok(None),
            Some(fault) => Err(InputError::new(
                format!("the frames of {} cannot be read, as {fault}", group.title()),
                "export them as .asc or .blf",
            )),
        }
    }

    fn numbers(&self) -> impl Iterator<Item = &Channel> {
        let header = [
            &self.bus,
            &self.id,
            &self.is_extended,
            &self.is_fd,
            &self.is_sent,
        ];
        let rest = [&self.length_code, &self.length, &self.error_type];
        header.into_iter().chain(rest).flatten()
    }

    fn fault(&self) -> Option<String> {
        let mut channels = self.numbers().chain(&self.data);
        if let Some((name, reason)) =
            channels.find_map(|channel| Some((&channel.name, channel.refusal.as_ref()?)))
        {
            return Some(format!("`{name}` {reason}"));
        }
        if let Some(channel) = self.numbers().find(|channel| !channel.is_number()) {
            return Some(format!("`{}` is not a number", channel.name));
        }
        let has_data = (self.data.as_ref()).is_some_and(|data| data.data_type != DataType::Virtual);
        match self.kind {
            FrameKind::Data if !has_data => Some("they have no `DataBytes`".to_owned()),
            FrameKind::Data | FrameKind::Remote if self.id.is_none() => {
                Some("they have no `ID`".to_owned())
            }
            _ => None,
        }
    }
}

/// Returns an array of bytes as one channel, given its first element.
fn as_bytes(first: &Channel, members: &[Channel]) -> Option<Channel> {
    let elements = members
        .iter()
        .filter(|channel| channel.address == first.address);
    let in_a_row = elements
        .zip(first.byte_offset..usize::MAX)
        .take_while(|(element, offset)| {
            element.byte_offset == *offset && element.bit_count == 8 && element.refusal.is_none()
        });
    let count = in_a_row.count() as u32;
    (count > 0).then(|| Channel {
        bit_count: 8 * count,
        ..first.clone()
    })
}

impl FrameReader {
    pub fn new(layout: FrameLayout, payloads: &mut Payloads) -> FrameReader {
        FrameReader {
            data: layout.data.as_ref().map(|data| payloads.open(data)),
            layout,
            has_met_invalid_frame: false,
        }
    }

    /// Queues the records' frames. One that is marked invalid is a loss.
    pub fn read(
        &mut self,
        records: &Records,
        times: &[Time],
        payloads: &mut Payloads,
        queue: &mut Vec<QueuedFrame>,
        losses: &mut Vec<InputError>,
    ) {
        for (index, &time) in times.iter().enumerate() {
            if let Some(frame) = self.frame(records, index, time, payloads) {
                queue.push(frame);
            } else if !std::mem::replace(&mut self.has_met_invalid_frame, true) {
                let invalid = || {
                    let number = records.first_index + index as u64 + 1;
                    let remedy = "to judge just an earlier part, use --until";
                    InputError::new(format!("CAN frame {number} is marked as invalid"), remedy)
                };
                losses.push(
                    payloads
                        .take_loss()
                        .unwrap_or_else(invalid)
                        .after(Some(time)),
                );
            }
        }
    }

    #[inline]
    fn frame(
        &self,
        records: &Records,
        index: usize,
        time: Time,
        payloads: &mut Payloads,
    ) -> Option<QueuedFrame> {
        let number = |member: &Option<Channel>| {
            let channel = member
                .as_ref()
                .filter(|channel| records.is_valid(channel, index))?;
            Some(records.number(channel, index) as u32)
        };
        let is_set = |member: &Option<Channel>| number(member).is_some_and(|flag| flag != 0);
        let layout = &self.layout;
        let id = match layout.kind {
            FrameKind::Error => number(&layout.error_type).unwrap_or(0),
            _ => number(&layout.id)?,
        };
        let mut frame = QueuedFrame {
            time,
            kind: layout.kind,
            bus: number(&layout.bus).unwrap_or(1),
            id: id & ID_MASK,
            // The top bit of a 32-bit identifier is the flag too.
            is_extended: id > LAST_STANDARD_ID || is_set(&layout.is_extended),
            is_fd: is_set(&layout.is_fd),
            is_sent: is_set(&layout.is_sent),
            data: SmallVec::new(),
        };
        let Some(data) = &self.data else {
            return Some(frame);
        };
        let length = number(&layout.length)
            .map(|length| length as usize)
            .or_else(|| {
                let length = FD_LENGTHS[number(&layout.length_code)?.min(15) as usize];
                Some(if frame.is_fd || layout.is_fd.is_none() {
                    length
                } else {
                    length.min(8)
                })
            });
        let length = length.unwrap_or(MAX_DATA_BYTES).min(MAX_DATA_BYTES);
        match payloads.get(data, records, index) {
            Some(bytes) => frame
                .data
                .extend_from_slice(&bytes[..length.min(bytes.len())]),
            None if length == 0 => {}
            None => return None,
        }
        frame.is_fd |= frame.data.len() > 8;
        Some(frame)
    }
}

impl Bus {
    /// Decodes the queued frames up to and including a time, in time order, as a message can be
    /// made of frames from several groups.
    pub fn decode(
        &mut self,
        queue: &mut Vec<QueuedFrame>,
        through: Time,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<(), InputError> {
        queue.sort_by_key(|frame| frame.time);
        let due = queue.partition_point(|frame| frame.time <= through);
        let mut digits = itoa::Buffer::new();
        for queued in &queue[..due] {
            while self.interruptions.pop_if(|at| *at < queued.time).is_some() {
                self.decoder.lose_frames();
            }
            let bus = digits.format(queued.bus);
            if queued.kind == FrameKind::Error {
                let kind = ERROR_KINDS.get(queued.id as usize).unwrap_or(&"");
                (self.decoder).error_frame(queued.time, bus, kind, catalog, batch)?;
                continue;
            }
            let frame = Frame {
                bus,
                id: queued.id,
                is_extended: queued.is_extended,
                is_remote: queued.kind == FrameKind::Remote,
                is_fd: queued.is_fd,
                is_sent: queued.is_sent,
                data: &queued.data,
            };
            self.decoder.frame(queued.time, &frame, catalog, batch)?;
        }
        queue.drain(..due);
        Ok(())
    }
}
