//! One MAVLink packet: a header, a payload, a CRC and, in version 2, perhaps a signature.

use std::borrow::Cow;
use std::fmt;

use super::checksum::Crc;
use super::dialect::Dialect;

const VERSION_1_MARK: u8 = 0xFE;
const VERSION_2_MARK: u8 = 0xFD;
const VERSION_1_HEADER_BYTES: usize = 6;
const VERSION_2_HEADER_BYTES: usize = 10;
const CRC_BYTES: usize = 2;
/// A signature can only be checked with the secret key, so it is passed over.
const SIGNATURE_BYTES: usize = 13;
/// The only incompatibility flag that is known.
const IS_SIGNED: u8 = 1;

/// Who sent a packet.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Address {
    pub system: u8,
    pub component: u8,
}

/// What a packet's CRC shows. It covers the packet and one *extra* byte, which is a hash of the
/// message's definition.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Integrity {
    /// The CRC is right for the dialect's definition.
    Intact,
    /// The dialect lacks the id, and the CRC is right for some definition.
    UnknownMessage,
    /// The CRC is right only for another definition than the dialect's.
    OtherDefinition,
    /// The CRC is right for no definition, so even the header may be wrong.
    Corrupt,
}

pub(crate) struct Packet<'a> {
    pub sender: Address,
    pub sequence: u8,
    /// The id of its message.
    pub id: u32,
    /// Whether the payload goes on with zeros that were not sent, as it does in version 2.
    pub has_cut_zeros: bool,
    pub payload: Cow<'a, [u8]>,
    pub integrity: Integrity,
}

pub(crate) enum ParseError {
    /// The bytes end before the packet does.
    Incomplete,
    NoPacket,
    /// The packet has incompatibility flags that may change its layout.
    UnknownFlags(u8),
}

/// Returns true if a packet can start with this byte.
#[inline]
pub(crate) fn starts_packet(mark: u8) -> bool {
    matches!(mark, VERSION_1_MARK | VERSION_2_MARK)
}

impl<'a> Packet<'a> {
    /// Fails if the first bytes already show that they start no packet that can be read.
    #[inline]
    pub fn check_start(bytes: &[u8]) -> Result<(), ParseError> {
        match *bytes {
            [VERSION_2_MARK, _, flags, ..] if flags & !IS_SIGNED != 0 => {
                Err(ParseError::UnknownFlags(flags))
            }
            [mark, ..] if !starts_packet(mark) => Err(ParseError::NoPacket),
            _ => Ok(()),
        }
    }

    /// Reads the packet at the start of `bytes`, and returns it with its size.
    #[inline]
    pub fn parse(bytes: &'a [u8], dialect: &Dialect) -> Result<(Packet<'a>, usize), ParseError> {
        Packet::check_start(bytes)?;
        let (header_size, id, signature_size) = match *bytes {
            [VERSION_1_MARK, _, _, _, _, id, ..] => (VERSION_1_HEADER_BYTES, id.into(), 0),
            [VERSION_2_MARK, _, flags, _, _, _, _, low, middle, high, ..] => (
                VERSION_2_HEADER_BYTES,
                u32::from_le_bytes([low, middle, high, 0]),
                usize::from(flags & IS_SIGNED) * SIGNATURE_BYTES,
            ),
            _ => return Err(ParseError::Incomplete),
        };
        let payload_end = header_size + usize::from(bytes[1]);
        let size = payload_end + CRC_BYTES + signature_size;
        if bytes.len() < size {
            return Err(ParseError::Incomplete);
        }

        let crc = Crc::START.with(&bytes[1..payload_end]);
        let stated = u16::from_le_bytes([bytes[payload_end], bytes[payload_end + 1]]);
        let integrity = match dialect.message(id) {
            Some(message) if crc.with(&[message.crc_extra]).0 == stated => Integrity::Intact,
            _ if !crc.can_reach(stated) => Integrity::Corrupt,
            Some(_) => Integrity::OtherDefinition,
            None => Integrity::UnknownMessage,
        };

        let is_version_2 = bytes[0] == VERSION_2_MARK;
        // Version 2 has two bytes of flags before the sequence number.
        let routing = &bytes[if is_version_2 { 4 } else { 2 }..];
        let packet = Packet {
            sequence: routing[0],
            sender: Address {
                system: routing[1],
                component: routing[2],
            },
            id,
            has_cut_zeros: is_version_2,
            payload: Cow::Borrowed(&bytes[header_size..payload_end]),
            integrity,
        };
        Ok((packet, size))
    }

    pub fn into_owned(self) -> Packet<'static> {
        Packet {
            payload: Cow::Owned(self.payload.into_owned()),
            ..self
        }
    }

    /// Returns the bits of a little-endian field of at most eight bytes, unless the packet cannot
    /// carry it.
    #[inline]
    pub fn bits(&self, offset: usize, size: usize) -> Option<u64> {
        if let Some(word) = self.payload.get(offset..).and_then(<[u8]>::first_chunk) {
            return Some(u64::from_le_bytes(*word) & (u64::MAX >> (64 - 8 * size)));
        }
        let bytes = self.field(offset, size)?.iter().rev();
        Some(bytes.fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    }

    /// Returns a field of text up to its first zero, unless the packet cannot carry it.
    #[inline]
    pub fn text(&self, offset: usize, size: usize) -> Option<&[u8]> {
        self.field(offset, size)?.split(|&byte| byte == 0).next()
    }

    /// Returns those of a field's bytes that were sent.
    #[inline]
    fn field(&self, offset: usize, size: usize) -> Option<&[u8]> {
        let rest = self.payload.get(offset..).unwrap_or_default();
        rest.get(..size).or(self.has_cut_zeros.then_some(rest))
    }
}

/// An address is written as it starts the names of its sender's signals.
impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "sys{}.comp{}", self.system, self.component)
    }
}
