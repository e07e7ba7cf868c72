//! Vector's ASC: a few lines of header, and then one event a line, each after its time in seconds.
//!
//! This file reads the header, the trigger blocks and the times. `events` reads the rest of a line,
//! and `date` the dates.

mod date;
mod events;

use events::Event;

use super::lines::{Grammar, LineError, Preview};
use super::recording::{Entry, Recording};
use super::words::{Words, is};
use crate::model::error::excerpt;
use crate::model::time::parse_decimal_time;
use crate::model::{DoubtScope, InputError, Time, TimeUnit};
use crate::parse::damage::cut_short;

/// Steps between lines that grow this often and never shrink are no steps, but times.
const SUSPICIOUS_RISES: u32 = 10;

/// Returns true if the text starts with the header of an ASC file.
pub(crate) fn starts_asc(bytes: &[u8], at_end: bool) -> Option<bool> {
    let mut lines = Preview::new(bytes, at_end);
    loop {
        let line = lines.next_line()?;
        let mut words = Words::new(line);
        if words.take_word("base") {
            let has_radix = words.take_word("hex") || words.take_word("dec");
            return Some(has_radix && words.next().is_none_or(|word| is(word, "timestamps")));
        } else if words.take_word("Begin") {
            return Some(words.take_word("Triggerblock"));
        }
        // A table whose first column is called `date` has no digit in its header.
        let is_date = words.take_word("date") && line.iter().any(u8::is_ascii_digit);
        if !is_date && !line.starts_with(b"//") {
            return Some(false);
        }
    }
}

/// The state of a log whose times each count from the line before.
#[derive(Default)]
struct Steps {
    sum: Time,
    last: Time,
    rises: u32,
    has_fallen: bool,
}

/// What the lines so far have said about those that follow.
#[derive(Default)]
pub(super) struct Asc {
    is_decimal: bool,
    steps: Option<Steps>,
    has_date: bool,
    /// The date of the trigger block that has begun, until its first event.
    block_date: Option<Time>,
    has_blocks: bool,
    is_in_block: bool,
    /// Whether the log has the marks of a writer that is known to end its trigger blocks.
    ends_its_blocks: bool,
    has_events: bool,
    /// The note for the first date that could not be read.
    unread_date: Option<InputError>,
}

impl Asc {
    /// Reads a line that has no time.
    fn read_setting(
        &mut self,
        mut words: Words,
        recording: &mut Recording,
    ) -> Result<(), LineError> {
        let line = words.rest();
        if let Some(comment) = line.strip_prefix(b"//") {
            self.ends_its_blocks |= Words::new(comment).take_word("version");
        } else if words.take_word("date") {
            recording.begin_pause();
            if let Some(steps) = &mut self.steps {
                steps.sum = 0;
            }
            if let Some(date) = self.read_date(words) {
                self.has_date = true;
                recording.start_at(date)?;
            }
        } else if words.take_word("base") {
            self.read_base(words)?;
        } else if words.take_word("Begin") {
            if std::mem::replace(&mut self.has_blocks, true) {
                recording.begin_pause();
            }
            self.is_in_block = words.take_word("Triggerblock");
            self.block_date = date::parse(words);
        } else if words.take_word("End") && !is_part_of_end(words) {
            self.is_in_block = false;
        } else if !line.ends_with(b"internal events logged")
            // Writers add lines of their own to the header.
            && (self.has_events || !line[0].is_ascii_alphabetic())
        {
            return Err(LineError::Unreadable);
        }
        Ok(())
    }

    fn read_date(&mut self, words: Words) -> Option<Time> {
        let date = date::parse(words);
        if date.is_none() {
            let date = excerpt(words.rest());
            let message = format!("the date {date} cannot be read, so its times count from 0");
            let remedy = "to line it up with other logs, write it as in `Tue May 27 16:09:35 2014`";
            self.unread_date
                .get_or_insert(InputError::new(message, remedy));
        }
        date
    }

    fn read_base(&mut self, mut words: Words) -> Result<(), InputError> {
        let written = excerpt(words.rest());
        self.is_decimal = words.take_word("dec");
        let has_radix = self.is_decimal || words.take_word("hex");
        let has_times = words.take_word("timestamps");
        self.steps = words.take_word("relative").then(Steps::default);
        if has_radix && (!has_times || self.steps.is_some() || words.take_word("absolute")) {
            return Ok(());
        }
        Err(InputError::new(
            format!("the base {written} is not known"),
            "it must be `hex` or `dec`, with `timestamps absolute` or `timestamps relative`",
        ))
    }

    /// Returns how long after the start an event is, given the time at the start of its line.
    #[inline]
    fn offset(&mut self, written: Time) -> Option<Time> {
        let Some(steps) = &mut self.steps else {
            return Some(written);
        };
        steps.rises = steps.rises.saturating_add((written > steps.last).into());
        steps.has_fallen |= written < steps.last;
        steps.last = written;
        steps.sum = steps.sum.checked_add(written)?;
        Some(steps.sum)
    }
}

/// Returns true if what follows `End` has been cut off.
fn is_part_of_end(words: Words) -> bool {
    words.may_be_cut && words.rest().len() < "TriggerBlock".len()
}

impl Grammar for Asc {
    const LINE: &'static str = "an event of an ASC log";

    #[inline]
    fn read<'a>(
        &mut self,
        line: Words<'a>,
        data: &'a mut Vec<u8>,
        recording: &mut Recording,
    ) -> Result<Entry<'a>, LineError> {
        let mut words = line;
        let first = words.next().unwrap_or_default();
        if !matches!(first, [b'0'..=b'9' | b'-', ..]) {
            return self.read_setting(line, recording).map(|()| Entry::Nothing);
        }
        let written = parse_decimal_time(first, TimeUnit::Seconds).ok_or(LineError::Unreadable)?;
        self.has_events = true;

        // Times count from the start of the measurement. A block's date is that of its trigger,
        // which is the same only if the measurement starts in it.
        if let Some(date) = self.block_date.take() {
            let is_start = written == 0 && words.peek().is_some_and(|word| is(word, "Start"));
            self.ends_its_blocks |= is_start;
            if is_start || !self.has_date {
                self.has_date = true;
                self.unread_date = None;
                recording.start_at(date)?;
            }
        }
        let time = self
            .offset(written)
            .and_then(|offset| recording.time_at(offset));
        let event = Event {
            time: time.ok_or(LineError::Unreadable)?,
            words,
            radix: if self.is_decimal { 10 } else { 16 },
        };
        event.read(data)
    }

    fn finish(&mut self, recording: &mut Recording) -> Option<InputError> {
        if let Some(note) = self.unread_date.take() {
            recording.note(note);
        }
        if let Some(steps) = &self.steps
            && steps.rises >= SUSPICIOUS_RISES
            && !steps.has_fallen
        {
            let doubt = InputError::new(
                "its header says that each time counts from the line before, but they only rise",
                "if they count from the start, change the header to `timestamps absolute`",
            );
            recording.note(doubt.concerning(DoubtScope::Durations));
        }
        (self.is_in_block && self.ends_its_blocks).then(cut_short)
    }
}
