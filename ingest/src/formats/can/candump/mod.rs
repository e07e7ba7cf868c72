//! The output of Linux's candump: one frame a line, after its time in brackets and its interface.
//!
//! `line` parses a line, and this file works out what its time means.

mod line;

use line::{Content, Line};

use super::MAX_CLASSIC_BYTES;
use super::lines::{Grammar, LineError, Preview};
use super::recording::{Entry, Recording, is_usable};
use super::words::Words;
use crate::formats::text::lines::without_colours;
use crate::model::time::parse_decimal_time;
use crate::model::{InputError, Time, TimeUnit};
use crate::parse::{InputOptions, parse_full_date};

const DROP_COUNT: &[u8] = b"DROPCOUNT:";
/// How many lines tell the steps of `-td` from the times of `-tz`.
const DECIDING_LINES: usize = 48;
/// The length of `2024-05-27 16:09:`, which is the part of a date that seldom changes.
const MINUTE_BYTES: usize = 17;

/// Returns true if the text starts with a line of candump, perhaps after comments.
pub(crate) fn starts_candump(bytes: &[u8], at_end: bool) -> Option<bool> {
    let mut lines = Preview::new(bytes, at_end);
    loop {
        let line = without_colours(lines.next_line()?);
        if !is_comment(&line) && !line.starts_with(DROP_COUNT) {
            return Some(line::parse(Words::new(&line), &mut Vec::new()).is_some());
        }
    }
}

/// Returns true for a user's comment, and for what candump says of itself as it starts.
fn is_comment(line: &[u8]) -> bool {
    let starts = ["#", "Enabling Logfile", "Disabled standard output"];
    starts
        .iter()
        .any(|start| line.starts_with(start.as_bytes()))
}

/// Returns true if these times from the console are steps from one line to the next. Times since
/// the start rise, though with several interfaces not strictly.
fn are_steps(times: &[Time]) -> bool {
    /// In fewer lines than this, any fall shows a step.
    const FEW: usize = 12;
    // The first time is 0 in either case.
    let times = times.get(1..).unwrap_or_default();
    if times.is_sorted() {
        return times.len() > 1 && times.first() == times.last();
    }
    let third = times.len() / 3;
    let (early, late) = (&times[..third], &times[times.len() - third..]);
    times.len() < FEW || early.iter().max() >= late.iter().min()
}

/// What is known of the log's clock.
pub(super) struct Candump {
    period: Option<Time>,
    /// The time of the last line, for a log that has steps or no times.
    previous: Option<Time>,
    has_steps: bool,
    has_stamps: bool,
    /// The last date up to its minute, and the instant at which that minute starts.
    minute: Option<([u8; MINUTE_BYTES], Time)>,
    /// Whether the last frame was a driver's message, which `-e` explains on the lines below.
    is_after_report: bool,
    may_have_lost_bytes: bool,
}

impl Candump {
    pub fn new(options: &InputOptions) -> Candump {
        Candump {
            period: options.period,
            previous: options.period.and(options.continues_from),
            has_steps: false,
            has_stamps: false,
            minute: None,
            is_after_report: false,
            may_have_lost_bytes: false,
        }
    }

    #[inline]
    fn time(&mut self, stamp: Option<&[u8]>, recording: &mut Recording) -> Result<Time, LineError> {
        let time = match (stamp, self.period) {
            (Some(date @ [_, _, _, _, b'-', ..]), _) => self.read_date(date, recording)?,
            (Some(seconds), _) => {
                let time = parse_decimal_time(seconds.trim_ascii(), TimeUnit::Seconds);
                let base = self.previous.filter(|_| self.has_steps).unwrap_or(0);
                time.and_then(|time| time.checked_add(base))
            }
            (None, _) if self.has_stamps => None,
            (None, Some(period)) => self
                .previous
                .map_or(Some(0), |last| last.checked_add(period)),
            (None, None) => {
                let remedy = "record it with `candump -l` or `candump -ta`, or give the spacing \
                     of the frames with --period";
                return Err(InputError::new("the frames have no times", remedy).into());
            }
        };
        let time = time.filter(|&time| is_usable(time));
        self.has_stamps |= stamp.is_some();
        self.previous = time.or(self.previous);
        time.ok_or(LineError::Unreadable)
    }

    /// Reads a local time of `-tA`, such as `2024-05-27 16:09:35.019968`.
    fn read_date(
        &mut self,
        date: &[u8],
        recording: &mut Recording,
    ) -> Result<Option<Time>, InputError> {
        let Some((minute, seconds)) = date.split_first_chunk() else {
            return Ok(None);
        };
        let start = match self.minute {
            Some((known, start)) if known == *minute => start,
            _ => {
                let text = format!("{}00", String::from_utf8_lossy(minute));
                let Some(local) = parse_full_date(&text) else {
                    return Ok(None);
                };
                if self.minute.is_none() {
                    recording.expect_local_times();
                }
                self.minute.insert((*minute, recording.instant(local)?)).1
            }
        };
        let seconds = parse_decimal_time(seconds, TimeUnit::Seconds);
        Ok(seconds.and_then(|seconds| start.checked_add(seconds)))
    }

    /// Reads a line that has no frame.
    fn read_remark(&self, words: Words, recording: &mut Recording) -> Result<(), LineError> {
        let text = words.rest();
        if text.starts_with(DROP_COUNT) {
            recording.begin_gap(None);
            return Ok(());
        }
        if is_comment(text) || (self.is_after_report && words.is_after_tab()) {
            return Ok(());
        }
        if words.take(9).any(|word| matches!(word, [_, _, b'`', ..])) {
            let message = "the bytes are in the reversed order of `candump -S`";
            return Err(InputError::new(message, "record it without that option").into());
        }
        Err(LineError::Unreadable)
    }
}

impl Grammar for Candump {
    const LINE: &'static str = "a frame as candump writes it";

    fn preview(&mut self, mut lines: Preview) -> Option<()> {
        let mut times = Vec::new();
        while times.len() < DECIDING_LINES {
            let text = without_colours(lines.next_line()?);
            match line::parse(Words::new(&text), &mut Vec::new()) {
                // Only `-td` and `-tz` pad their seconds to three digits.
                Some(Line {
                    stamp: Some(stamp @ [_, _, _, b'.', ..]),
                    is_console: true,
                    ..
                }) => times.extend(parse_decimal_time(stamp, TimeUnit::Seconds)),
                None if !text.is_empty() => {}
                _ => break,
            }
        }
        self.has_steps = are_steps(&times);
        Some(())
    }

    #[inline]
    fn read<'a>(
        &mut self,
        words: Words<'a>,
        data: &'a mut Vec<u8>,
        recording: &mut Recording,
    ) -> Result<Entry<'a>, LineError> {
        let Some(line) = line::parse(words, data) else {
            return self.read_remark(words, recording).map(|()| Entry::Nothing);
        };
        let time = self.time(line.stamp, recording)?;
        self.is_after_report = matches!(line.content, Content::Report(..));
        Ok(match line.content {
            Content::Frame(frame) => {
                // Without a length, only a full classic frame shows that none of it is cut off.
                let is_full = !frame.is_fd && frame.data.len() == MAX_CLASSIC_BYTES;
                let has_mark = words.may_be_cut && matches!(words.last(), Some(b"R" | b"T"));
                self.may_have_lost_bytes = words.may_be_cut
                    && !(line.is_console || is_full || frame.is_remote || has_mark);
                Entry::Frame(time, frame)
            }
            Content::Report(bus, report) => Entry::Report(time, bus, report),
            Content::CanXl => Entry::Unread("CAN XL"),
        })
    }

    fn finish(&mut self, recording: &mut Recording) -> Option<InputError> {
        if self.has_steps {
            let message = "its times do not rise, so they are read as the steps of `candump -td`";
            recording.note(InputError::new(message, ""));
        }
        self.may_have_lost_bytes.then(|| {
            InputError::new(
                "the last line has no line break, so its frame may be cut off",
                "if the frame is whole, add the line break",
            )
        })
    }
}
