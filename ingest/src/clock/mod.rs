//! Reads each record's time, and keeps it from going backwards.

mod field;

pub(crate) use field::{TimeField, no_time_field};
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;

use crate::problem::excerpt;
use crate::time::THIS_CENTURY;
use crate::{Problem, Time, TimeUnit, format_time, parse_decimal_time};

/// How a log writes its times. The first one decides, so that a damaged cell cannot change the scale.
#[derive(Clone, Copy)]
enum Notation {
    Decimal(TimeUnit),
    Date,
}

pub(crate) struct Clock {
    stated_unit: Option<TimeUnit>,
    notation: Option<Notation>,
    latest: Time,
}

impl Clock {
    pub fn new(stated_unit: Option<TimeUnit>) -> Clock {
        Clock { stated_unit, notation: None, latest: Time::MIN }
    }

    pub fn looks_like_time(text: &[u8]) -> bool {
        parse_decimal_time(text, TimeUnit::Nanoseconds).or_else(|| parse_date(text)).is_some()
    }

    /// The time in a cell, once the notation is known.
    #[inline(always)]
    pub fn parse(&self, text: &[u8]) -> Option<Time> {
        match self.notation? {
            Notation::Decimal(unit) => parse_decimal_time(text, unit),
            Notation::Date => parse_date(text),
        }
    }

    /// Like [`Clock::parse`], but it settles the notation if need be, and explains a failure.
    pub fn read(&mut self, text: &[u8], notes: &mut Vec<Problem>) -> Result<Time, Problem> {
        if self.notation.is_none() && Clock::looks_like_time(text) {
            self.notation = Some(self.choose_notation(text, notes));
        }
        self.parse(text).ok_or_else(|| match self.notation {
            _ if text.is_empty() => Problem::new("the record has no time", "give it one, or remove it"),
            Some(Notation::Decimal(unit)) if parse_decimal_time(text, TimeUnit::Nanoseconds).is_some() => Problem::new(
                format!("the time {} is too large to be in {unit}", excerpt(text)),
                "say which unit it has with --time-unit",
            ),
            _ => Problem::new(
                format!("{} is not a time", excerpt(text)),
                "write all times as numbers, or all as ISO 8601 dates such as 2026-03-01T12:00:00.5Z",
            ),
        })
    }

    fn choose_notation(&self, text: &[u8], notes: &mut Vec<Problem>) -> Notation {
        if parse_decimal_time(text, TimeUnit::Nanoseconds).is_none() {
            return Notation::Date;
        }
        let epoch_unit = || {
            let units = [TimeUnit::Milliseconds, TimeUnit::Microseconds, TimeUnit::Nanoseconds];
            let unit = units
                .into_iter()
                .find(|&unit| parse_decimal_time(text, unit).is_some_and(|time| THIS_CENTURY.contains(&time)))?;
            let message = format!("times are read as {unit} since 1970, as {} is a date of this century only so", excerpt(text));
            notes.push(Problem::new(message, "if that is wrong, use --time-unit"));
            Some(unit)
        };
        Notation::Decimal(self.stated_unit.or_else(epoch_unit).unwrap_or(TimeUnit::Seconds))
    }

    /// Moves on to the next record's time.
    #[inline(always)]
    pub fn advance(&mut self, time: Time, line: u64) -> Result<(), Problem> {
        if time < self.latest {
            return Err(backwards(self.latest, time).at_line(line));
        }
        self.latest = time;
        Ok(())
    }
}

#[cold]
fn backwards(from: Time, to: Time) -> Problem {
    Problem::new(
        format!("time goes backwards, from {} to {}", format_time(from), format_time(to)),
        "sort the records by time, or split the log where its clock was reset",
    )
}

/// An ISO 8601 date. One without an offset is taken as UTC, so that a verdict does not depend on the machine.
fn parse_date(text: &[u8]) -> Option<Time> {
    let pieces = Pieces::parse(text).ok()?;
    let offset = pieces.to_numeric_offset().unwrap_or(Offset::UTC);
    offset.to_timestamp(pieces.date().to_datetime(pieces.time().unwrap_or_default())).ok()?.as_nanosecond().try_into().ok()
}
