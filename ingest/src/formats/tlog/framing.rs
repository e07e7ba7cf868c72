//! Cuts a tlog into entries, each of which is a big-endian time in microseconds and a packet.
//!
//! A packet's CRC covers its length, but not its time. Where the CRC does not vouch for an entry,
//! or the time jumps, the start of the next entry has to. After damage, the caller moves on a byte
//! at a time until both do.

use super::mavlink::{Dialect, Integrity, Packet, ParseError, starts_packet};
use crate::model::time::{SECOND, THIS_CENTURY};
use crate::model::{InputError, Time};

const TIME_BYTES: usize = 8;
/// Two times that are further apart do not bear each other out.
const NEAR: u64 = 60 * SECOND as u64;
/// The first byte of a packet of MAVLink 0.9.
const VERSION_0_MARK: u8 = 0x55;

/// The outcome of an attempt to read one entry.
pub(super) enum Step<'a> {
    Packet {
        time: Time,
        packet: Packet<'a>,
        /// The entry's size in bytes.
        size: usize,
    },
    NeedsMore,
    /// The bytes here are not an entry.
    Damaged,
}

#[derive(Default)]
pub(super) struct Framer {
    /// The time of the last entry.
    previous: Option<Time>,
    is_lost: bool,
}

/// Returns the time at the start of `bytes`, if a clock could show it. One that was never set
/// counts from 1970.
#[inline]
pub(super) fn time_at(bytes: &[u8]) -> Option<Time> {
    let microseconds = i64::from_be_bytes(*bytes.first_chunk()?);
    let time = microseconds.checked_mul(1000)?;
    (0..THIS_CENTURY.end).contains(&time).then_some(time)
}

impl Framer {
    /// Returns true while it is looking for a sound entry after damage.
    pub fn is_lost(&self) -> bool {
        self.is_lost
    }

    /// Reads the entry at the start of `bytes`. `at_end` says that nothing follows them.
    #[inline]
    pub fn next<'a>(&mut self, bytes: &'a [u8], at_end: bool, dialect: &Dialect) -> Step<'a> {
        let step = match self.read_entry(bytes, at_end, dialect) {
            // Noise may claim a length that reaches past the last sound entries.
            Step::NeedsMore if at_end && self.is_lost => Step::Damaged,
            step => step,
        };
        match step {
            Step::Packet { time, .. } => {
                self.previous = Some(time);
                self.is_lost = false;
            }
            Step::Damaged => self.is_lost = true,
            Step::NeedsMore => {}
        }
        step
    }

    #[inline]
    fn read_entry<'a>(&self, bytes: &'a [u8], at_end: bool, dialect: &Dialect) -> Step<'a> {
        if bytes.len() <= TIME_BYTES {
            return Step::NeedsMore;
        }
        let Some(time) = time_at(bytes) else {
            return Step::Damaged;
        };
        let (packet, packet_size) = match Packet::parse(&bytes[TIME_BYTES..], dialect) {
            Ok(parsed) => parsed,
            Err(ParseError::Incomplete) => return Step::NeedsMore,
            Err(ParseError::NoPacket | ParseError::UnknownFlags(_)) => return Step::Damaged,
        };
        let size = TIME_BYTES + packet_size;

        let is_intact = packet.integrity == Integrity::Intact;
        let is_near = self.previous.is_none_or(|last| last.abs_diff(time) <= NEAR);
        if self.is_lost && !is_intact {
            return Step::Damaged;
        }
        if self.is_lost || !is_intact || !is_near {
            let following = &bytes[size..];
            let is_borne_out = match following.get(TIME_BYTES) {
                Some(&mark) => starts_packet(mark) && self.fits_before(time, following),
                None if !at_end => return Step::NeedsMore,
                None => is_near || !self.is_lost,
            };
            if !is_borne_out {
                return Step::Damaged;
            }
        }
        Step::Packet { time, packet, size }
    }

    /// Returns true if the time at the start of `following` makes `time` likely.
    fn fits_before(&self, time: Time, following: &[u8]) -> bool {
        time_at(following).is_some_and(|next| {
            let is_between = self.previous.is_some_and(|last| last <= time) && time <= next;
            is_between || time.abs_diff(next) <= NEAR
        })
    }
}

/// Fails if a file that does not start with an entry is a near relative of a tlog.
pub(super) fn refuse_other_layouts(start: &[u8]) -> Result<(), InputError> {
    if start.first().is_some_and(|&mark| starts_packet(mark)) {
        return Err(InputError::new(
            "these are MAVLink packets without times, as in a `.tlog.raw` or an `.rlog`",
            "use the `.tlog` that the ground station wrote beside it",
        ));
    }
    if time_at(start).is_some() && start.get(TIME_BYTES) == Some(&VERSION_0_MARK) {
        return Err(InputError::new(
            "this is a log of MAVLink 0.9, and only versions 1 and 2 are read",
            "convert it to CSV with a ground station of its time",
        ));
    }
    Ok(())
}

/// Returns the loss for damage at the start of `bytes`.
pub(super) fn describe_damage(bytes: &[u8]) -> InputError {
    let packet = time_at(bytes).map(|_| Packet::check_start(&bytes[TIME_BYTES..]));
    let cause = match packet {
        Some(Err(ParseError::UnknownFlags(flags))) => {
            format!("a packet is damaged, or has the unknown incompatibility flags {flags:#04x}")
        }
        _ => "the file is damaged".to_owned(),
    };
    InputError::new(
        format!("{cause}; reading resumes at the next sound packet"),
        "",
    )
}
