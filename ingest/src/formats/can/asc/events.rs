//! Reads what follows the time in a line of an ASC file.

use crate::formats::can::error_codes::{SJA1000, vector_kind};
use crate::formats::can::lines::LineError;
use crate::formats::can::recording::{Entry, Report};
use crate::formats::can::words::{Words, bus_name, is, number};
use crate::formats::can::{
    MAX_CLASSIC_BYTES, MAX_EXTENDED_ID, MAX_FD_BYTES, MAX_STANDARD_ID, fd_length,
};
use crate::model::error::excerpt;
use crate::model::{InputError, Time};
use crate::payload::can::{BusState, Frame};

/// The flags of a `CANFD` line, which also logs the classic frames of a CAN FD channel.
const REMOTE_FLAG: u32 = 0x10;
const FD_FLAG: u32 = 0x1000;

/// How the events start that the tool itself makes, which are no traffic.
const OWN_EVENTS: [&str; 7] = [
    "SV:",
    "log",
    "Start",
    "Trigger",
    "Comment:",
    "TFS:",
    "DiagRequest",
];

/// One line's event, which is yet to be read.
pub(super) struct Event<'a> {
    pub time: Time,
    pub words: Words<'a>,
    /// The radix of the ids and the data.
    pub radix: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Received,
    Sent,
    /// The frame was only queued to be sent.
    Requested,
}

#[inline]
fn direction(word: &[u8]) -> Option<Direction> {
    if is(word, "Rx") {
        Some(Direction::Received)
    } else if is(word, "Tx") {
        Some(Direction::Sent)
    } else {
        is(word, "TxRq").then_some(Direction::Requested)
    }
}

/// A frame's identifier.
struct Id {
    number: u32,
    is_extended: bool,
}

#[inline]
fn parse_id(word: &[u8], radix: u32) -> Option<Id> {
    let (digits, is_marked) = match word {
        [digits @ .., b'x' | b'X'] => (digits, true),
        digits => (digits, false),
    };
    // Some converters leave in the top bit, by which other formats mark an extended id.
    let written = number(digits, radix)?;
    let number = written & !(1 << 31);
    (number <= MAX_EXTENDED_ID).then_some(Id {
        number,
        is_extended: is_marked || written > MAX_STANDARD_ID,
    })
}

/// What a line says of a frame besides its bus and its data.
struct Header {
    id: Id,
    direction: Direction,
    is_remote: bool,
    is_fd: bool,
}

impl<'a> Event<'a> {
    #[inline]
    pub fn read(mut self, data: &'a mut Vec<u8>) -> Result<Entry<'a>, LineError> {
        let first = self.words.next().ok_or(LineError::Unreadable)?;
        let is_fd_line = is(first, "CANFD");
        if !is_fd_line && !first[0].is_ascii_digit() && !self.is_frame_of_named_bus() {
            return self.read_other(first).ok_or(LineError::Unreadable);
        }
        let bus = if is_fd_line {
            self.words.next()
        } else {
            Some(first)
        };
        let bus = bus.and_then(bus_name).ok_or(LineError::Unreadable)?;
        let name = self.words.next().ok_or(LineError::Unreadable)?;

        let header = match direction(name) {
            Some(_) if self.words.take_word("ErrorFrame") => return Ok(self.error_frame(bus)),
            Some(_) if self.words.take_word("OverloadFrame") => return Ok(Entry::Nothing),
            Some(direction) if is_fd_line => self.read_fd_frame(direction, data),
            _ => {
                let mut after = self.words;
                let Some(direction) = after.next().and_then(direction) else {
                    return self.read_report(bus, name).ok_or(LineError::Unreadable);
                };
                self.words = after;
                self.read_classic_frame(name, direction, is_fd_line, data)?
            }
        };
        let header = header.filter(|header| self.has_sound_ending(&header.id));
        let header = header.ok_or(LineError::Unreadable)?;
        if header.direction == Direction::Requested {
            return Ok(Entry::REQUEST_TO_SEND);
        }
        let frame = Frame {
            bus,
            id: header.id.number,
            is_extended: header.id.is_extended,
            is_remote: header.is_remote,
            is_fd: header.is_fd,
            is_sent: header.direction == Direction::Sent,
            data,
        };
        Ok(Entry::Frame(self.time, frame))
    }

    /// Returns false if what follows a frame shows that the line was cut, or joined to another.
    fn has_sound_ending(&self, id: &Id) -> bool {
        let mut words = self.words;
        let Some(first) = words.peek() else {
            return true;
        };
        if words.may_be_cut && b"Length".starts_with(first) && first != b"Length" {
            return false;
        }
        if words.take_word("Length") {
            let is_count = |word: &[u8]| word.iter().all(u8::is_ascii_digit);
            let has_counts = words.take_word("=")
                && words.next().is_some_and(is_count)
                && words.take_word("BitCount")
                && words.take_word("=")
                && words.next().is_some_and(is_count);
            let is_own_id = |word| parse_id(word, 10).is_some_and(|own| own.number == id.number);
            let has_sound_id = if words.take_word("ID") {
                words.take_word("=") && words.next().is_some_and(is_own_id)
            } else {
                words
                    .peek()
                    .is_none_or(|word| word != b"I" && !is_count(word))
            };
            if !has_counts || !has_sound_id {
                return false;
            }
        }
        !words.any(|word| direction(word).is_some())
    }

    /// Returns true if an id, a direction and `d` or `r` follow, as where a converter has put an
    /// interface's name for the channel.
    fn is_frame_of_named_bus(&self) -> bool {
        let mut words = self.words;
        words.nth(1).and_then(direction).is_some() && (words.take_word("d") || words.take_word("r"))
    }

    /// Reads the `d 2 01 02` or the `r 2` after a direction. The first CAN FD lines had this form
    /// too, with two flags before it and the length after the length code.
    #[inline]
    fn read_classic_frame(
        &mut self,
        name: &[u8],
        direction: Direction,
        is_fd_line: bool,
        data: &mut Vec<u8>,
    ) -> Result<Option<Header>, LineError> {
        let kind = self.words.nth(if is_fd_line { 2 } else { 0 });
        let is_remote = match kind {
            Some(b"r" | b"R") => true,
            Some(b"d" | b"D") if self.read_classic_data(is_fd_line, data).is_some() => false,
            _ => return Ok(None),
        };
        // A name from the database may stand for the id, and may even read as a number. The id is
        // then at the end of the line, in decimal.
        let id = if name[0].is_ascii_digit() {
            parse_id(name, self.radix)
        } else if let Some(id) = self.words.value_of("ID").filter(|_| !self.words.may_be_cut) {
            parse_id(id, 10)
        } else {
            Some(parse_id(name, self.radix).ok_or_else(|| only_named(name))?)
        };
        Ok(id.map(|id| Header {
            id,
            direction,
            is_remote,
            is_fd: !is_remote && (is_fd_line || data.len() > MAX_CLASSIC_BYTES),
        }))
    }

    #[inline]
    fn read_classic_data(&mut self, has_length: bool, data: &mut Vec<u8>) -> Option<()> {
        let written = self.words.next()?;
        let code = number(written, self.radix)? as usize;
        if has_length {
            let length = self.read_fd_length()?;
            return self.words.bytes(length, self.radix, data);
        }
        let length = code.min(MAX_CLASSIC_BYTES);
        self.words.bytes(length, self.radix, data)?;
        if code <= MAX_CLASSIC_BYTES {
            return Some(());
        }
        // A classic frame with a higher code still has 8 bytes. But other tools write CAN FD frames
        // in this form, with the code or with the length, in either radix.
        let more = std::iter::from_fn(|| self.words.byte(self.radix));
        data.extend(more.take(MAX_FD_BYTES - MAX_CLASSIC_BYTES));
        let decimal = number(written, 10).map(|decimal| decimal as usize);
        let lengths = [
            fd_length(code).map(|_| MAX_CLASSIC_BYTES),
            fd_length(code),
            Some(code),
            decimal.and_then(fd_length),
            decimal,
        ];
        lengths.contains(&Some(data.len())).then_some(())
    }

    #[inline]
    fn read_fd_length(&mut self) -> Option<usize> {
        Some(number(self.words.next()?, 10)? as usize).filter(|&length| length <= MAX_FD_BYTES)
    }

    /// Reads the id, a name if there is one, two flags, the length code, the length and the data.
    /// The frame's duration, its count of bits and further flags may follow.
    #[inline]
    fn read_fd_frame(&mut self, direction: Direction, data: &mut Vec<u8>) -> Option<Header> {
        let id = parse_id(self.words.next()?, self.radix)?;
        let is_flag = |word: &[u8]| matches!(word, b"0" | b"1");
        let has_flags = (is_flag(self.words.next()?) || is_flag(self.words.next()?))
            && is_flag(self.words.next()?);
        let code = number(self.words.next().filter(|_| has_flags)?, 16)?;
        let length = self.read_fd_length()?;
        self.words.bytes(length, self.radix, data)?;

        // Some writers have only zeros for the duration and all that follows it.
        let duration = self.words.next();
        let flags = self.words.nth(1).and_then(|flags| number(flags, 16));
        let flags = flags.filter(|&flags| flags != 0 || duration != Some(b"0"));
        let is_remote = length == 0 && flags.map_or(code > 0, |flags| flags & REMOTE_FLAG != 0);
        let has_fd_flag = flags.is_none_or(|flags| flags & FD_FLAG != 0);
        Some(Header {
            id,
            direction,
            is_remote,
            is_fd: !is_remote && (has_fd_flag || length > MAX_CLASSIC_BYTES),
        })
    }

    /// Reads a line that has a channel but no frame.
    fn read_report(self, bus: &'a str, name: &[u8]) -> Option<Entry<'a>> {
        if is(name, "ErrorFrame") {
            Some(self.error_frame(bus))
        } else if name.starts_with(b"Status:") {
            self.read_status(bus, name)
        } else {
            // The frames of a J1939 transfer have their own lines too.
            let repeats = ["Statistic:", "OverloadFrame", "J1939TP"];
            let is_known = repeats.into_iter().any(|known| is(name, known));
            (is_known || self.is_assignment()).then_some(Entry::Nothing)
        }
    }

    /// Returns true if the line sets one of the tool's variables, or a signal in a macro.
    fn is_assignment(&self) -> bool {
        matches!(self.words.peek(), Some(b":=" | b"="))
    }

    fn error_frame(self, bus: &'a str) -> Entry<'a> {
        let hex = |name| number(self.words.value_of(name)?.strip_prefix(b"0x")?, 16);
        let captured = self.words.value_of("ECC:").and_then(|bits| number(bits, 2));
        let kind = match (captured, hex("Flags").zip(hex("Code"))) {
            (Some(code), _) => vector_kind(SJA1000, code as u8),
            (None, Some((flags, code))) => vector_kind(flags & !SJA1000, code as u8),
            (None, None) => kind_in_words(self.words),
        };
        Entry::Report(self.time, bus, Report::of_error(kind))
    }

    /// Reads a driver's message, such as `Status:chip status error passive - TxErr: 132 RxErr: 0`.
    fn read_status(self, bus: &'a str, first: &[u8]) -> Option<Entry<'a>> {
        let mut text = [first, self.words.rest()].concat().to_ascii_lowercase();
        text.retain(u8::is_ascii_alphabetic);
        let has = |part: &str| memchr::memmem::find(&text, part.as_bytes()).is_some();
        let states = [
            ("busoff", BusState::Off),
            ("passive", BusState::Passive),
            ("warning", BusState::Warning),
            ("active", BusState::Active),
        ];
        let losses = ["overrun", "overflow", "lost", "disconnected"];
        let report = match states.into_iter().find(|(name, _)| has(name)) {
            Some((_, state)) => Report::of_state(state),
            None if losses.into_iter().any(has) => Report::LOST_FRAMES,
            None => return None,
        };
        Some(Entry::Report(self.time, bus, report))
    }

    /// Reads a line that does not start with a CAN channel.
    fn read_other(mut self, first: &'a [u8]) -> Option<Entry<'a>> {
        if is(first, "CAN") {
            let bus = bus_name(self.words.next()?)?;
            let name = self.words.next()?;
            return self.read_report(bus, name);
        }
        if let Some(bus) = other_bus(first) {
            return Some(Entry::Unread(bus));
        }
        let is_own = |start: &str| first.starts_with(start.as_bytes());
        if self.is_assignment() || OWN_EVENTS.into_iter().any(is_own) {
            return Some(Entry::Nothing);
        }
        // Tools add kinds of event, but one that has a direction may be a damaged frame.
        let may_be_frame =
            self.words.may_be_cut || self.words.any(|word| direction(word).is_some());
        let name = bus_name(first).filter(|_| !may_be_frame)?;
        Some(Entry::Unread(name.trim_end_matches(':')))
    }
}

/// Names the error that a CAN FD line describes, as in `Not Acknowledge error, dominant error flag`.
fn kind_in_words(words: Words) -> &'static str {
    let kinds = [
        ("Bit", "bit"),
        ("Form", "form"),
        ("Stuff", "stuff"),
        ("CRC", "crc"),
        ("Acknowledge", "ack"),
        ("Ack", "ack"),
        ("Other", "other"),
    ];
    let kind_of = |word| kinds.into_iter().find(|(name, _)| is(word, name));
    words.take(2).find_map(kind_of).map_or("", |(_, kind)| kind)
}

/// Returns the kind of bus whose lines start with this word.
fn other_bus(word: &[u8]) -> Option<&'static str> {
    Some(match word {
        b"Li" | b"LIN" | [b'L', b'0'..=b'9', ..] => "LIN",
        b"Fr" => "FlexRay",
        b"ETH" => "Ethernet",
        b"CANXL" => "CAN XL",
        b"AFDX" => "AFDX",
        b"A429" => "ARINC 429",
        [b'C', b'O', b'M', b'0'..=b'9', ..] | [b'K', b'L' | b'l', ..] => "K-Line",
        [b'M', b'0'..=b'9', ..] => "MOST",
        _ => return None,
    })
}

fn only_named(name: &[u8]) -> LineError {
    let loss = InputError::new(
        format!("the frame has the name {} but no id", excerpt(name)),
        "export the log again with numeric ids, or as BLF",
    );
    LineError::Lost(loss.into())
}
