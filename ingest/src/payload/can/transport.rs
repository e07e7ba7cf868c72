//! Puts together the messages that take several frames: J1939's broadcast and connection-mode
//! transfers, and NMEA 2000's fast packets.
//!
//! A transfer that is known to lack a frame is *broken*. One that was under way when the log began,
//! or when it ends, is not: every healthy log has those.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::j1939::{Address, GLOBAL_ADDRESS};
use super::streams::StreamId;
use crate::model::Time;

/// The parameter group that announces and steers a transfer.
pub(super) const CONTROL_PGN: u32 = 0xEC00;
/// The parameter group that carries a transfer's packets.
pub(super) const DATA_PGN: u32 = 0xEB00;

// The first byte of each kind of control frame.
const REQUEST_TO_SEND: u8 = 16;
const CLEAR_TO_SEND: u8 = 17;
const END_OF_MESSAGE: u8 = 19;
const BROADCAST: u8 = 32;
const ABORT: u8 = 255;

const PACKET_BYTES: usize = 7;
/// The longest pause that J1939 allows within a transfer.
const TIMEOUT: Time = 1_250_000_000;
/// The most channels that are followed. The transfers on any further one are broken.
const MAX_CHANNELS: usize = 16_384;
/// The most streams that are remembered as having used one channel.
const MAX_CARRIED: usize = 64;

/// Two addresses on a bus, between which one transfer runs at a time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Connection {
    bus: usize,
    source: u8,
    destination: u8,
}

impl Connection {
    pub fn new(bus: usize, address: Address) -> Connection {
        Connection {
            bus,
            source: address.source,
            destination: address.destination.unwrap_or(GLOBAL_ADDRESS),
        }
    }

    fn reversed(self) -> Connection {
        Connection {
            source: self.destination,
            destination: self.source,
            ..self
        }
    }

    /// Returns the message that a control frame announces, if it is an announcement.
    pub fn announced(self, data: &[u8]) -> Option<Address> {
        let [REQUEST_TO_SEND | BROADCAST, ..] = data else {
            return None;
        };
        Some(Address::new(
            named_pgn(data)?,
            self.source,
            self.destination,
        ))
    }
}

/// Returns the parameter group that a control frame is about.
fn named_pgn(data: &[u8]) -> Option<u32> {
    let &[low, middle, high] = data.get(5..)?.first_chunk()?;
    Some(u32::from_le_bytes([low, middle, high, 0]))
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ChannelKey {
    Connection(Connection),
    FastPackets(StreamId),
}

/// A message that is being put together.
struct Transfer {
    stream: StreamId,
    /// The parameter group of a J1939 transfer, or the sequence counter of a fast packet.
    tag: u32,
    /// The number of bytes that the packets hold in all.
    length: usize,
    /// For each packet, whether it has come.
    received: Vec<bool>,
    missing: usize,
}

/// The place of one transfer at a time.
#[derive(Default)]
struct Channel {
    transfer: Option<Transfer>,
    bytes: Vec<u8>,
    /// When the transfer has timed out. Until then, packets that belong to none are the rest of one
    /// that is broken or of no interest.
    deadline: Time,
    /// The streams that it has carried.
    carried: SmallVec<[StreamId; 2]>,
    /// The sequence counter of the last fast packet, and the number of the last J1939 packet.
    last_counter: Option<u8>,
}

impl Channel {
    fn begin(&mut self, stream: StreamId, tag: u32, length: usize) {
        let packets = length.div_ceil(PACKET_BYTES);
        self.bytes.resize(length, 0);
        self.transfer = Some(Transfer {
            stream,
            tag,
            length,
            received: vec![false; packets],
            missing: packets,
        });
        if !self.carried.contains(&stream) && self.carried.len() < MAX_CARRIED {
            self.carried.push(stream);
        }
    }

    fn break_off(&mut self, broken: &mut Vec<StreamId>) {
        broken.extend(self.transfer.take().map(|transfer| transfer.stream));
    }

    /// Stores a packet, and returns the stream if its message is then whole. A packet that has come
    /// before may come again, but only `may_differ` lets it have other bytes.
    fn store(
        &mut self,
        index: usize,
        packet: &[u8],
        may_differ: bool,
        broken: &mut Vec<StreamId>,
    ) -> Option<StreamId> {
        let transfer = self.transfer.as_mut()?;
        let start = index.saturating_mul(PACKET_BYTES).min(transfer.length);
        let place = &mut self.bytes[start..transfer.length.min(start + PACKET_BYTES)];
        match (packet.get(..place.len()), transfer.received.get_mut(index)) {
            (Some(packet), Some(has_come)) if !*has_come || may_differ || packet == place => {
                place.copy_from_slice(packet);
                transfer.missing -= usize::from(!std::mem::replace(has_come, true));
            }
            _ => self.break_off(broken),
        }
        let whole = self.transfer.take_if(|transfer| transfer.missing == 0);
        whole.map(|transfer| transfer.stream)
    }
}

/// A message that has been put together.
pub(super) struct Whole<'a> {
    pub stream: StreamId,
    pub data: &'a [u8],
}

/// The transfers under way on all buses.
pub(super) struct Transport {
    channels: BTreeMap<ChannelKey, Channel>,
    /// No transfer times out before this.
    next_deadline: Time,
    /// The time of the first frame, in the log or after a loss.
    listening_since: Option<Time>,
    /// The streams whose transfers have broken. The caller takes them.
    pub broken: Vec<StreamId>,
    /// Whether a transfer has lacked its announcement, so that it may have been any long message.
    pub has_missed_announcement: bool,
}

impl Transport {
    pub fn new() -> Transport {
        Transport {
            channels: BTreeMap::new(),
            next_deadline: Time::MAX,
            listening_since: None,
            broken: Vec::new(),
            has_missed_announcement: false,
        }
    }

    /// Breaks off the transfers that have timed out. Call it before each frame.
    #[inline]
    pub fn advance(&mut self, now: Time) {
        self.listening_since.get_or_insert(now);
        if now <= self.next_deadline {
            return;
        }
        self.next_deadline = Time::MAX;
        for channel in self.channels.values_mut() {
            if channel.deadline < now {
                channel.break_off(&mut self.broken);
            } else if channel.transfer.is_some() {
                self.next_deadline = self.next_deadline.min(channel.deadline);
            }
        }
    }

    /// Returns the channel, which it adds if there is room.
    fn channel(
        channels: &mut BTreeMap<ChannelKey, Channel>,
        key: ChannelKey,
    ) -> Option<&mut Channel> {
        if channels.len() < MAX_CHANNELS {
            Some(channels.entry(key).or_default())
        } else {
            channels.get_mut(&key)
        }
    }

    /// Returns true if a transfer may have begun before the log did.
    fn is_starting(&self, now: Time) -> bool {
        self.listening_since
            .is_some_and(|since| now <= since.saturating_add(TIMEOUT))
    }

    /// Returns the deadline for the frame that is to follow this one.
    fn extend_deadline(&mut self, now: Time) -> Time {
        let deadline = now.saturating_add(TIMEOUT);
        self.next_deadline = self.next_deadline.min(deadline);
        deadline
    }

    /// Takes in a control frame. `stream` is the message that it announces, if a DBC has that.
    pub fn control(
        &mut self,
        now: Time,
        connection: Connection,
        data: &[u8],
        stream: Option<StreamId>,
    ) {
        let (Some(pgn), &[kind, low, high, packets, ..]) = (named_pgn(data), data) else {
            return;
        };
        let deadline = self.extend_deadline(now);
        if matches!(kind, REQUEST_TO_SEND | BROADCAST) {
            let key = ChannelKey::Connection(connection);
            let Some(channel) = Transport::channel(&mut self.channels, key) else {
                return self.broken.extend(stream);
            };
            // A request that has had no answer may be repeated.
            channel.transfer.take_if(|transfer| {
                kind == REQUEST_TO_SEND
                    && transfer.tag == pgn
                    && transfer.missing == transfer.received.len()
            });
            channel.break_off(&mut self.broken);
            channel.deadline = deadline;
            channel.last_counter = Some(0);
            let length = usize::from(u16::from_le_bytes([low, high]));
            match stream {
                Some(stream)
                    if length > 0 && length.div_ceil(PACKET_BYTES) == usize::from(packets) =>
                {
                    channel.begin(stream, pgn, length);
                }
                _ => self.broken.extend(stream),
            }
            return;
        }
        // The receiver sends the other kinds, but either side may abort.
        let own = (kind == ABORT).then_some(connection);
        for connection in own.into_iter().chain([connection.reversed()]) {
            let Some(channel) = self.channels.get_mut(&ChannelKey::Connection(connection)) else {
                continue;
            };
            let is_meant = channel
                .transfer
                .as_ref()
                .is_some_and(|transfer| transfer.tag == pgn);
            match kind {
                CLEAR_TO_SEND => {
                    channel.deadline = deadline;
                    channel.last_counter = Some(high.saturating_sub(1));
                }
                END_OF_MESSAGE | ABORT if is_meant => channel.break_off(&mut self.broken),
                _ => {}
            }
        }
    }

    /// Takes in a packet of a J1939 transfer.
    pub fn packet(&mut self, now: Time, connection: Connection, data: &[u8]) -> Option<Whole<'_>> {
        let (&number, packet) = data.split_first()?;
        let deadline = self.extend_deadline(now);
        let is_starting = self.is_starting(now);
        let channel = Transport::channel(&mut self.channels, ChannelKey::Connection(connection))?;
        let last = channel.last_counter.replace(number);
        let is_timely = now <= std::mem::replace(&mut channel.deadline, deadline);
        let is_broadcast = connection.destination == GLOBAL_ADDRESS;
        // A receiver can ask for a packet again, but a broadcast has each only once, and in order.
        let is_restart = last.is_some_and(|last| number < last);
        if is_restart || (is_broadcast && last.is_some_and(|last| number > last.saturating_add(1)))
        {
            channel.break_off(&mut self.broken);
        }
        if channel.transfer.is_none() && (is_restart || !is_timely) {
            self.has_missed_announcement |= !is_starting;
            // The announcement is missing, so this may be any message that the channel carries.
            for stream in &channel.carried {
                if !self.broken.contains(stream) {
                    self.broken.push(*stream);
                }
            }
        }
        let index = usize::from(number).wrapping_sub(1);
        let stream = channel.store(index, packet, !is_broadcast, &mut self.broken)?;
        Some(Whole {
            stream,
            data: &channel.bytes,
        })
    }

    /// Takes in a frame of a fast packet.
    pub fn fast_packet(&mut self, now: Time, stream: StreamId, data: &[u8]) -> Option<Whole<'_>> {
        let deadline = self.extend_deadline(now);
        let is_starting = self.is_starting(now);
        let channel = Transport::channel(&mut self.channels, ChannelKey::FastPackets(stream));
        let (Some(channel), &[first, length, ..]) = (channel, data) else {
            self.broken.push(stream);
            return None;
        };
        let (counter, index) = (first >> 5, usize::from(first & 0x1F));
        let last = channel.last_counter.replace(counter);
        let is_timely = now <= std::mem::replace(&mut channel.deadline, deadline);
        if index == 0 {
            channel.break_off(&mut self.broken);
            // The length takes the place of the first byte, so that all frames hold as many.
            channel.begin(stream, counter.into(), 1 + usize::from(length));
        } else if (last != Some(counter) || !is_timely) && !(last.is_none() && is_starting) {
            channel.transfer = None;
            self.broken.push(stream);
        }
        let stream = channel.store(index, &data[1..], false, &mut self.broken)?;
        Some(Whole {
            stream,
            data: &channel.bytes[1..],
        })
    }
}
