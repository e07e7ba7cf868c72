//! PEAK's TRC: comments that start with `;`, and then a numbered line for each frame or event.
//!
//! `header` reads the comments. All versions are then read alike, by their list of columns.

mod header;

use header::Header;

use super::error_codes::kind_in_mask;
use super::lines::{Grammar, LineError, Preview};
use super::recording::{Entry, Recording, Report};
use super::words::{Words, bus_name, number};
use super::{MAX_CLASSIC_BYTES, MAX_EXTENDED_ID, MAX_STANDARD_ID, fd_length};
use crate::model::time::parse_decimal_time;
use crate::model::{Time, TimeUnit};
use crate::payload::can::{BusState, Frame};

/// The longest J1939 message, which a trace may have whole in one line.
const MAX_MESSAGE_BYTES: usize = 1785;
/// The id of a status line in the versions before 2.0.
const STATUS_ID: &[u8] = b"FFFFFFFF";

/// Returns true if the text starts with the header of a TRC file.
pub(crate) fn starts_trc(bytes: &[u8], at_end: bool) -> Option<bool> {
    let mut lines = Preview::new(bytes, at_end);
    let mut has_comments = false;
    loop {
        match lines.next_line()? {
            line if line.starts_with(b";$FILEVERSION") => return Some(true),
            // A table that is separated by semicolons has more than one in a line.
            [b';', comment @ ..] if !comment.contains(&b';') => has_comments = true,
            line => {
                let count = Words::new(line)
                    .next()
                    .unwrap_or_default()
                    .strip_suffix(b")");
                let is_numbered = count.is_some_and(|count| number(count, 10).is_some());
                return Some(has_comments && is_numbered);
            }
        }
    }
}

/// What a line is, by its column `T`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Data,
    FdData,
    Remote,
    /// An error frame before version 2.0, whose id is the kind of error.
    OldError,
    Error,
    Status,
    /// A user's event or a change of the error counters.
    Remark,
    Unread(&'static str),
}

impl Kind {
    #[inline]
    fn of(word: &[u8]) -> Option<Kind> {
        Some(match word {
            b"DT" | b"Rx" | b"Tx" => Kind::Data,
            b"FD" | b"FB" | b"FE" | b"BI" => Kind::FdData,
            b"RR" => Kind::Remote,
            b"Error" => Kind::OldError,
            b"ER" => Kind::Error,
            b"ST" | b"Warng" => Kind::Status,
            b"EC" | b"EV" | b"OL" => Kind::Remark,
            b"XL" => Kind::Unread("CAN XL"),
            b"PE" => Kind::Unread("protocol exceptions"),
            b"EN" => Kind::Unread("error notifications"),
            b"Pub" | b"Sub" | b"SubAL" => Kind::Unread("LIN"),
            _ => return None,
        })
    }
}

/// The columns of a line before its data.
struct Row<'a> {
    count: Option<u32>,
    offset: Option<Time>,
    kind: Kind,
    bus: &'a [u8],
    id: &'a [u8],
    is_sent: bool,
    /// The column `l`, or else `L`, which is a length code for CAN FD.
    length: Option<usize>,
    is_length_code: bool,
}

impl<'a> Row<'a> {
    #[inline]
    fn parse(columns: &[u8], words: &mut Words<'a>) -> Option<Row<'a>> {
        let mut row = Row {
            count: None,
            offset: None,
            kind: Kind::Data,
            bus: b"1",
            id: b"",
            is_sent: false,
            length: None,
            is_length_code: false,
        };
        for &column in columns {
            // A line that is no frame may leave the other columns blank.
            let has_all_columns = matches!(
                row.kind,
                Kind::Data | Kind::FdData | Kind::Remote | Kind::OldError
            );
            if !has_all_columns && !b"NOB".contains(&column) {
                break;
            }
            let word = words.next()?;
            match column {
                b'N' => row.count = Some(number(word.strip_suffix(b")").unwrap_or(word), 10)?),
                b'O' => row.offset = Some(parse_offset(word)?),
                b'T' => {
                    row.kind = Kind::of(word)?;
                    row.is_sent |= word == b"Tx";
                }
                b'B' => row.bus = word,
                b'I' => row.id = word,
                b'd' if matches!(word, b"Rx" | b"Tx") => row.is_sent = word == b"Tx",
                b'd' => return None,
                b'l' | b'L' if row.length.is_none() => {
                    row.length = Some(number(word, 10)? as usize);
                    row.is_length_code = column == b'L';
                }
                _ => {}
            }
        }
        Some(row)
    }

    /// Reads the data, and returns what the line holds.
    #[inline]
    fn entry(self, time: Time, mut words: Words<'a>, data: &'a mut Vec<u8>) -> Option<Entry<'a>> {
        let bus = bus_name(self.bus)?;
        let report = match self.kind {
            Kind::Remark => return Some(Entry::Nothing),
            Kind::Unread(kind) => return Some(Entry::Unread(kind)),
            Kind::Status => describe_status(last_bytes(words)?),
            Kind::Data if self.id == STATUS_ID => describe_status(last_bytes(words)?),
            Kind::Error => {
                let [mask, _direction, segment, _, _] = last_bytes(words)?;
                describe_error(mask, segment)
            }
            kind if kind == Kind::OldError
                || (self.length == Some(4) && words.take_word("ERROR")) =>
            {
                let [_direction, segment, _, _] = last_bytes(words)?;
                describe_error(number(self.id, 16)?.try_into().ok()?, segment)
            }
            _ => return Some(Entry::Frame(time, self.frame(bus, words, data)?)),
        };
        Some(Entry::Report(time, bus, report))
    }

    #[inline]
    fn frame(self, bus: &'a str, mut words: Words, data: &'a mut Vec<u8>) -> Option<Frame<'a>> {
        let id = number(self.id, 16).filter(|&id| id <= MAX_EXTENDED_ID)?;
        let is_remote = self.kind == Kind::Remote || words.take_word("RTR");
        let is_fd = self.kind == Kind::FdData;
        let stated = self.length.filter(|&length| length <= MAX_MESSAGE_BYTES)?;
        if is_fd && self.is_length_code {
            words.bytes(fd_length(stated)?, 16, data)?;
        } else if !is_remote {
            let is_whole = words.bytes(stated, 16, data).is_some();
            // A classic frame with a length code above 8 still has 8 bytes.
            let is_code = self.is_length_code && fd_length(stated).is_some() && !words.may_be_cut;
            if !(is_whole || is_code && data.len() == MAX_CLASSIC_BYTES) {
                return None;
            }
        }
        Some(Frame {
            bus,
            id,
            is_extended: self.id.len() > 4 || id > MAX_STANDARD_ID,
            is_remote,
            is_fd,
            is_sent: self.is_sent,
            data,
        })
    }
}

/// Reads milliseconds, which some converters write with a decimal comma.
#[inline]
fn parse_offset(word: &[u8]) -> Option<Time> {
    parse_decimal_time(word, TimeUnit::Milliseconds).or_else(|| {
        let text = str::from_utf8(word).ok()?.replace(',', ".");
        parse_decimal_time(text.as_bytes(), TimeUnit::Milliseconds)
    })
}

/// Returns the last bytes of a line. Unlike the columns before them and the names after them, they
/// have two hexadecimal digits.
fn last_bytes<const COUNT: usize>(words: Words) -> Option<[u8; COUNT]> {
    let pairs = words.filter(|word| word.len() == 2);
    let bytes = pairs.filter_map(|word| number(word, 16)?.try_into().ok());
    bytes.collect::<Vec<u8>>().last_chunk().copied()
}

fn describe_error(mask: u8, segment: u8) -> Report {
    // Without a kind, the line only says that an error counter has gone down.
    Report {
        error: (mask != 0).then(|| kind_in_mask(mask, segment)),
        ..Report::default()
    }
}

/// Reads the status word of a PCAN driver.
fn describe_status(bytes: [u8; 4]) -> Report {
    /// The controller or the driver's queue was read too late.
    const OVERRUNS: u32 = 0x02 | 0x40;
    /// Adapters without CAN FD call the passive state "heavy". The others use that bit for a
    /// warning, but a trace does not say which it came from.
    const PASSIVE: u32 = 0x08 | 0x4_0000;
    const LIGHT: u32 = 0x04;
    const OFF: u32 = 0x10;
    let status = u32::from_be_bytes(bytes);
    let states = [
        (OFF, BusState::Off),
        (PASSIVE, BusState::Passive),
        (LIGHT, BusState::Warning),
    ];
    let state = states.into_iter().find(|(bits, _)| status & bits != 0);
    let state = state.map(|(_, state)| state);
    Report {
        error: None,
        state: state.or((status == 0).then_some(BusState::Active)),
        has_lost_frames: status & OVERRUNS != 0,
    }
}

/// What the lines so far have said about those that follow.
#[derive(Default)]
pub(super) struct Trc {
    header: Header,
    /// The number of the last line that had one.
    count: Option<u32>,
}

impl Grammar for Trc {
    const LINE: &'static str = "a line of a PEAK trace with these columns";

    #[inline]
    fn read<'a>(
        &mut self,
        mut words: Words<'a>,
        data: &'a mut Vec<u8>,
        recording: &mut Recording,
    ) -> Result<Entry<'a>, LineError> {
        if let Some(comment) = words.rest().strip_prefix(b";") {
            if let Some(start) = self.header.read(comment)? {
                recording.begin_pause();
                recording.start_at(start)?;
            }
            return Ok(Entry::Nothing);
        }
        let previous = self.count.take();
        let row = Row::parse(&self.header.columns, &mut words).ok_or(LineError::Unreadable)?;
        self.count = row.count;
        if let Some((previous, count)) = previous.zip(row.count)
            && count.saturating_sub(previous) > 1
        {
            recording.begin_gap(None);
        }
        let time = row.offset.and_then(|offset| recording.time_at(offset));
        time.and_then(|time| row.entry(time, words, data))
            .ok_or(LineError::Unreadable)
    }
}
