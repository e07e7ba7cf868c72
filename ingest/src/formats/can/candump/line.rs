//! Parses one line of candump, in the form of its log files or in that of its console.

use crate::formats::can::error_codes::kind_in_mask;
use crate::formats::can::recording::Report;
use crate::formats::can::words::{Words, bus_name, hex_pair, is, number};
use crate::formats::can::{MAX_CLASSIC_BYTES, MAX_EXTENDED_ID, MAX_FD_BYTES, MAX_STANDARD_ID};
use crate::payload::can::{BusState, Frame};

/// The bit of an id that makes the frame a message from the driver.
const ERROR_FLAG: u32 = 0x2000_0000;

/// A line that has been parsed.
pub(super) struct Line<'a> {
    /// What is between the brackets at its start.
    pub stamp: Option<&'a [u8]>,
    /// Whether it has the console's form, which states the frame's length.
    pub is_console: bool,
    pub content: Content<'a>,
}

pub(super) enum Content<'a> {
    Frame(Frame<'a>),
    Report(&'a str, Report),
    CanXl,
}

/// What a frame's text says besides its id and its data.
#[derive(Default)]
struct Flags {
    is_remote: bool,
    is_fd: bool,
    is_xl: bool,
}

#[inline]
pub(super) fn parse<'a>(line: Words<'a>, data: &'a mut Vec<u8>) -> Option<Line<'a>> {
    let (stamp, mut words) = match line.rest().strip_prefix(b"(") {
        Some(rest) => {
            let end = rest.iter().position(|&byte| byte == b')')?;
            (Some(&rest[..end]), Words::new(&rest[end + 1..]))
        }
        None => (None, line),
    };
    words.may_be_cut = line.may_be_cut;
    let bus = bus_name(words.next()?)?;
    let mut word = words.next()?;
    let mut is_sent = word == b"TX";
    if is_sent || word == b"RX" {
        // With -x, the console has the direction and two flags before the id.
        word = words.nth(2)?;
    }

    let hash = word.iter().position(|&byte| byte == b'#');
    let (digits, text) = word.split_at(hash.unwrap_or(word.len()));
    let flags = match text {
        [_, text @ ..] => {
            match words.next() {
                Some(mark) if is(mark, "T") => is_sent = true,
                Some(mark) if !is(mark, "R") => return None,
                _ => {}
            }
            parse_compact(text, data).filter(|_| words.next().is_none())?
        }
        [] if matches!(digits.len(), 3 | 8) => parse_spaced(words, data)?,
        [] => return None,
    };

    let id = number(digits, 16)?;
    let content = if flags.is_xl {
        Content::CanXl
    } else if id & !MAX_EXTENDED_ID == ERROR_FLAG {
        Content::Report(bus, describe_error(id, data))
    } else {
        Content::Frame(Frame {
            bus,
            id: Some(id).filter(|&id| id <= MAX_EXTENDED_ID)?,
            is_extended: digits.len() > 3 || id > MAX_STANDARD_ID,
            is_remote: flags.is_remote,
            is_fd: flags.is_fd,
            is_sent,
            data,
        })
    };
    Some(Line {
        stamp,
        is_console: hash.is_none(),
        content,
    })
}

/// Parses what follows the `#` in a log file.
#[inline]
fn parse_compact(text: &[u8], data: &mut Vec<u8>) -> Option<Flags> {
    let mut flags = Flags::default();
    let mut text = match text {
        [b'R' | b'r'] | [b'R' | b'r', b'0'..=b'8'] | [b'R' | b'r', b'8', b'_', _] => {
            flags.is_remote = true;
            return Some(flags);
        }
        [_, _, b':', _, _, b':', ..] => {
            flags.is_xl = true;
            return Some(flags);
        }
        [b'#', fd_flags, text @ ..] if fd_flags.is_ascii_hexdigit() => {
            flags.is_fd = true;
            text
        }
        // A length code above 8 may follow the 8 bytes of a classic frame.
        [text @ .., b'_', _] => text,
        text => text,
    };
    loop {
        text = match text {
            [] => break,
            [b'.', rest @ ..] => rest,
            [high, low, rest @ ..] if data.len() < MAX_FD_BYTES => {
                data.push(hex_pair(*high, *low)?);
                rest
            }
            _ => return None,
        };
    }
    (flags.is_fd || data.len() <= MAX_CLASSIC_BYTES).then_some(flags)
}

/// Parses what follows the id on the console, such as `[2]  01 02`. The length has two digits for
/// CAN FD and four for CAN XL. With -8, a classic frame has its length code in braces instead.
#[inline]
fn parse_spaced(mut words: Words, data: &mut Vec<u8>) -> Option<Flags> {
    let mut flags = Flags::default();
    let length = match words.next()? {
        [b'{', code, b'}'] => (number(&[*code], 16)? as usize).min(MAX_CLASSIC_BYTES),
        [b'[', digits @ .., b']'] => {
            flags.is_fd = digits.len() == 2;
            flags.is_xl = digits.len() == 4;
            number(digits, 10)? as usize
        }
        _ => return None,
    };
    flags.is_remote = words.take_word("remote");
    if flags.is_remote || flags.is_xl {
        return Some(flags);
    }
    // With -i, the bytes are in binary.
    let is_binary = words.peek().is_some_and(|word| word.len() == 8);
    let length = Some(length).filter(|&length| length <= MAX_FD_BYTES)?;
    words.bytes(length, if is_binary { 2 } else { 16 }, data)?;
    // With -a, the bytes follow again as text in quotes. `cantools decode` adds its own after `::`.
    let is_over = matches!(
        words.next(),
        None | Some(b"ERRORFRAME" | b"::" | [b'\'' | b'`', ..])
    );
    is_over.then_some(flags)
}

/// Reads a message from a SocketCAN driver, whose id has a bit for each class of trouble.
fn describe_error(classes: u32, data: &[u8]) -> Report {
    const SEND_TIMEOUT: u32 = 0x01;
    const CONTROLLER: u32 = 0x04;
    const PROTOCOL: u32 = 0x08;
    const TRANSCEIVER: u32 = 0x10;
    const NO_ACK: u32 = 0x20;
    const BUS_OFF: u32 = 0x40;
    const BUS_ERROR: u32 = 0x80;
    const RESTARTED: u32 = 0x100;
    // These are bits of the controller's byte. Two of them have one for each direction.
    const RECEIVE_OVERFLOW: u8 = 0x01;
    const WARNING: u8 = 0x0c;
    const PASSIVE: u8 = 0x30;
    const ACTIVE: u8 = 0x40;
    // These are bits of the protocol's byte: a bit of either level could not be sent.
    const STUCK_BIT: u8 = 0x18;

    let has = |class: u32| classes & class != 0;
    let byte = |index: usize| data.get(index).copied().unwrap_or(0);
    let controller = if has(CONTROLLER) { byte(1) } else { 0 };
    let errors = [
        (has(NO_ACK), "ack"),
        (has(PROTOCOL) && byte(2) & STUCK_BIT != 0, "bit"),
        (has(PROTOCOL), kind_in_mask(byte(2), byte(3))),
        (has(TRANSCEIVER), "transceiver"),
        (has(SEND_TIMEOUT), "timeout"),
        (has(BUS_ERROR) || classes == ERROR_FLAG, ""),
    ];
    let states = [
        (has(BUS_OFF), BusState::Off),
        (controller & PASSIVE != 0, BusState::Passive),
        (controller & WARNING != 0, BusState::Warning),
        (controller & ACTIVE != 0 || has(RESTARTED), BusState::Active),
    ];
    Report {
        error: first_that_holds(errors),
        state: first_that_holds(states),
        has_lost_frames: controller & RECEIVE_OVERFLOW != 0,
    }
}

fn first_that_holds<T>(cases: impl IntoIterator<Item = (bool, T)>) -> Option<T> {
    let mut cases = cases.into_iter();
    cases.find_map(|(holds, case)| holds.then_some(case))
}
