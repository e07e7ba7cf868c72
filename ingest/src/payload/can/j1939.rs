//! The conventions of J1939, which NMEA 2000 and ISOBUS share.

use std::ops::RangeInclusive;

use super::signal::{Encoding, Signal};

/// The address of a node that has none. DBCs use it for "any source".
pub(super) const NULL_ADDRESS: u8 = 0xFE;
/// The destination of a message to all nodes.
pub(super) const GLOBAL_ADDRESS: u8 = 0xFF;
/// The parameter groups among which NMEA 2000 has its fast packets.
pub(super) const FAST_PACKET_GROUPS: RangeInclusive<u32> = 0x1_ED00..=0x1_FFFF;

/// What a 29-bit identifier says, apart from its priority.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Address {
    /// The parameter group number.
    pub pgn: u32,
    pub source: u8,
    /// Only some groups have a destination. The others are for all nodes.
    pub destination: Option<u8>,
}

impl Address {
    pub fn of_id(id: u32) -> Address {
        Address::new(id >> 8, id as u8, (id >> 8) as u8)
    }

    /// Leaves out the destination if the group has none.
    pub fn new(pgn: u32, source: u8, destination: u8) -> Address {
        let has_destination = (pgn >> 8) as u8 <= 0xEF;
        Address {
            pgn: pgn & if has_destination { 0x3_FF00 } else { 0x3_FFFF },
            source,
            destination: has_destination.then_some(destination),
        }
    }
}

/// Returns the raw values of a signal that may stand for "error" or "not available".
pub(super) fn reserved_codes(signal: &Signal) -> Option<RangeInclusive<u64>> {
    let width = signal.field.width;
    let all_ones = u64::MAX >> (64 - width);
    let has_range = signal.range.is_some();
    match signal.encoding {
        // J1939 keeps every value whose top byte is over 250. NMEA 2000 uses most of those, so they
        // count only where the DBC's range can rule them out.
        Encoding::Unsigned if has_range && width >= 8 => Some(0xFB << (width - 8)..=all_ones),
        Encoding::Unsigned if width >= 8 || (has_range && width >= 2) => {
            Some(all_ones - 1..=all_ones)
        }
        Encoding::Signed if width >= 8 => Some(all_ones / 2 - 1..=all_ones / 2),
        _ => None,
    }
}
