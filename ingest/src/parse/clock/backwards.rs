//! Says why time is likely to have gone back, and what suits that cause. Sorting would spoil a log
//! whose clock started again.

use super::{Clock, Notation};
use crate::model::error::as_argument;
use crate::model::time::SECOND;
use crate::model::{InputError, Time, TimeUnit, format_duration, format_time};
use crate::parse::timestamp::wrap::{LikelyWrap, likely_wrap};
use crate::parse::timestamp::zone::{HOUR, zone_with_a_change};

/// The likeliest reason for a step back in time.
enum Cause {
    Wrap(LikelyWrap),
    /// Summer time has ended in a zone such as this one.
    SummerTime(&'static str),
    /// A 12-hour clock goes from 12 to 1.
    TwelveHours,
    /// The numbers are times of day such as `235959`, and it is midnight.
    CompactMidnight,
    /// A time of day goes back by too little for midnight, or by far too much for a late record.
    TimeOfDay,
    /// The second time is before the first.
    Descending,
    /// The clock has gone most of the way back to the log's start.
    Restart,
    Late,
}

impl Clock {
    fn cause(&self, from: Time, to: Time) -> Cause {
        let first = self.first.unwrap_or(from);
        let back = from.saturating_sub(to);
        match self.notation {
            Some(Notation::Decimal(unit)) if let Some(wrap) = likely_wrap(from, to, unit) => {
                Cause::Wrap(wrap)
            }
            Some(Notation::Decimal(TimeUnit::Seconds))
                if (235_000..235_960).contains(&(from / SECOND)) && to < 1000 * SECOND =>
            {
                Cause::CompactMidnight
            }
            Some(Notation::Date)
                if self.has_unzoned_dates
                    && back < HOUR
                    && let Some(zone) = zone_with_a_change(from, to) =>
            {
                Cause::SummerTime(zone)
            }
            Some(Notation::TimeOfDay) if (from / HOUR % 24, to / HOUR % 24) == (12, 1) => {
                Cause::TwelveHours
            }
            _ if from == first && back > SECOND && to > 0 => Cause::Descending,
            Some(Notation::TimeOfDay) if back > HOUR && to != first => Cause::TimeOfDay,
            _ if back > from.saturating_sub(first) / 2
                && (back > SECOND || (to <= first && from > first)) =>
            {
                Cause::Restart
            }
            _ => Cause::Late,
        }
    }

    /// Returns how far the time in this cell goes back, if it starts the run again, as the next of
    /// several series would.
    pub fn restart(&mut self, text: &[u8]) -> Option<Time> {
        let from = self.latest?;
        let to = self.parse(text)?;
        (to < from && matches!(self.cause(from, to), Cause::Restart | Cause::TimeOfDay))
            .then(|| from.saturating_sub(to))
    }

    /// Returns true if a step back is surely a counter's wrap, which no allowance for late records
    /// covers.
    pub(super) fn is_surely_a_wrap(&self, from: Time, to: Time) -> bool {
        Some(to) < self.first
            && matches!(
                self.cause(from, to),
                Cause::Wrap(LikelyWrap {
                    is_certain: true,
                    ..
                })
            )
    }

    /// Returns the error for a step back, with the remedy that suits its likeliest cause.
    #[cold]
    pub(super) fn backwards(&self, from: Time, to: Time) -> InputError {
        let split = match &self.rival {
            Some(rival) => format!(
                "split the log there, or take another clock, as with --time-field {}",
                as_argument(rival)
            ),
            None => "split the log there".to_owned(),
        };
        let back = format_duration(from.saturating_sub(to));
        let (cause, remedy) = match self.cause(from, to) {
            Cause::Wrap(LikelyWrap { clock, option, .. }) => (
                format!(", as when {clock} wraps"),
                format!(
                    "if it does, carry on with --time-wrap {option}; if the clock was reset, \
                     {split}"
                ),
            ),
            Cause::SummerTime(zone) => (
                ", as when summer time ends".to_owned(),
                format!("name the log's zone, as in --time-zone {zone}"),
            ),
            Cause::TwelveHours => (
                ", as a clock of 12 hours does".to_owned(),
                "if it is one, carry on with --time-wrap 12h".to_owned(),
            ),
            Cause::CompactMidnight => (
                ", as `hhmmss` does at midnight".to_owned(),
                "if that is how it is written, use --time-format %H%M%S".to_owned(),
            ),
            Cause::TimeOfDay => (
                ", which is not how a clock passes midnight".to_owned(),
                format!(
                    "if the log pauses overnight, use --time-wrap 24h; if the clock was \
                     reset, {split}"
                ),
            ),
            Cause::Descending => (
                ", right at the start".to_owned(),
                "if the newest record comes first, sort them with a --max-lateness as long as \
                 the whole log"
                    .to_owned(),
            ),
            Cause::Restart => (", as when a clock is reset".to_owned(), split),
            Cause::Late => (
                String::new(),
                format!(
                    "if records are merely late, allow that with a --max-lateness of {back} \
                     or more; if the clock was set back, {split}"
                ),
            ),
        };
        InputError::new(
            format!(
                "time goes backwards, from {} to {}{cause}",
                format_time(from),
                format_time(to)
            ),
            remedy,
        )
    }
}
