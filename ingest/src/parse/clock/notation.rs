//! Decides from a log's first time how its times are written, and in which unit.

use serde::{Deserialize, Serialize};

use super::Clock;
use crate::model::error::excerpt;
use crate::model::time::{SECOND, THIS_CENTURY};
use crate::model::{Batch, ClockGuess, DoubtScope, InputError, Time, TimeUnit, parse_decimal_time};
use crate::parse::timestamp::dates::{self, DAY, DateForm, ParsedDate};
use crate::parse::timestamp::zone::Zone;

/// How a log writes its times. The first time decides, so that a damaged cell cannot change the
/// scale.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Notation {
    Decimal(TimeUnit),
    /// Numbers that wrap to 0 after the given duration.
    Counter(TimeUnit, Time),
    Date,
    TimeOfDay,
}

/// Returns true if a number could spell a time or a date, as `0830` and `2024031222` do.
fn could_spell_a_time(number: &[u8]) -> bool {
    let is_padded = [4, 6].contains(&number.len()) && number[0] == b'0' && number[1] != b'0';
    let has_date =
        number.len() == 10 && number.starts_with(b"20") && dates::parse(&number[..8]).is_some();
    number.iter().all(u8::is_ascii_digit) && (is_padded || has_date)
}

/// Guesses the unit from a first time that has none stated, and adds any note or doubt about that
/// to the batch. `number` is the time rounded to a whole number.
fn guess_unit(text: &[u8], number: Time, batch: &mut Batch) -> TimeUnit {
    /// Days since 1900, as a spreadsheet writes the years 2009 to 2050.
    const SPREADSHEET_DAYS: std::ops::Range<Time> = 40_000..55_000;
    let is_date_in = |&unit: &TimeUnit| {
        parse_decimal_time(text, unit).is_some_and(|time| THIS_CENTURY.contains(&time))
    };
    let fine_units = [
        TimeUnit::Milliseconds,
        TimeUnit::Microseconds,
        TimeUnit::Nanoseconds,
    ];
    if let Some(unit) = fine_units.into_iter().find(is_date_in) {
        let message = format!(
            "times are read as {unit} since 1970, as {} is a date of this century only so",
            excerpt(text)
        );
        batch.notes.push(InputError::new(
            message,
            "if that is wrong, use --time-unit",
        ));
        return unit;
    }

    let is_large_fraction =
        text.contains(&b'.') && (1_000_000..THIS_CENTURY.start / SECOND).contains(&number);
    if SPREADSHEET_DAYS.contains(&number) || is_large_fraction {
        let message = format!(
            "times such as {} have no unit, and are read as seconds, but could be days or ticks",
            excerpt(text)
        );
        let remedy = "say which unit they have, with `--time-unit s`, `d`, `ms` or `us`";
        batch
            .notes
            .push(InputError::new(message, remedy).concerning(DoubtScope::Durations));
    } else if could_spell_a_time(text) {
        let message = format!(
            "times such as {} have no unit, and are read as seconds, but could spell a date \
             or a time",
            excerpt(text)
        );
        batch.notes.push(
            InputError::new(
                message,
                "say which, with `--time-format` or `--time-unit s`",
            )
            .concerning(DoubtScope::Durations),
        );
    } else {
        batch.clock_guess.get_or_insert_default().is_in_seconds = !is_date_in(&TimeUnit::Seconds);
    }
    TimeUnit::Seconds
}

impl Clock {
    pub(super) fn why_unreadable(&self, text: &[u8]) -> InputError {
        let shown = excerpt(text);
        let is_number = parse_decimal_time(text, TimeUnit::Nanoseconds).is_some();
        let is_date = self
            .read_date(text)
            .is_some_and(|reading| self.in_its_order(reading.written).is_some());
        match (self.notation, &self.zone) {
            _ if text.is_empty() => {
                InputError::new("the record has no time", "give it one, or remove it")
            }
            (Some(Notation::Decimal(unit) | Notation::Counter(unit, _)), _) if is_number => {
                InputError::new(
                    format!("the time {shown} is too large to be in {unit}"),
                    "say which unit it has with --time-unit, or which date it spells with \
                     --time-format",
                )
            }
            _ if is_number && self.format.is_some() => InputError::new(
                format!("{shown} does not fit the format of the times"),
                "describe them with --time-format; if they are plain numbers, give only \
                 --time-unit",
            ),
            (Some(Notation::Date), Some(zone)) if is_date => InputError::new(
                format!("{shown} lies in the hour that {} skips", zone.name()),
                "if the logger keeps no summer time, give --time-zone a fixed offset, such as \
                 +01:00",
            ),
            (Some(_), _) => InputError::new(
                format!("{shown} is not a time like those before it"),
                "mend it, or remove the line",
            ),
            (None, _) => InputError::new(
                format!("{shown} is not a time"),
                "write a number or a date such as 2026-03-01T12:00:00.5Z, or describe it with \
                 --time-format",
            ),
        }
    }

    /// Chooses the notation from the first time. Returns `None` for a number that should have
    /// fitted the user's format.
    pub(super) fn choose_notation(&mut self, text: &[u8], batch: &mut Batch) -> Option<Notation> {
        let reading = self.read_date(text);
        let is_formatted = self
            .format
            .as_ref()
            .is_some_and(|format| format.respell(text).is_some());
        // `20240706120059` would be no date of this century in any unit.
        let is_compact = text.len() == 14
            && self.stated_unit.is_none()
            && matches!(reading, Some(ParsedDate { written: DateForm::Date(time), .. })
                if THIS_CENTURY.contains(&time));
        if !is_compact
            && !is_formatted
            && let Some(number) = parse_decimal_time(text, TimeUnit::Nanoseconds)
        {
            let unit = match self.stated_unit {
                Some(unit) => unit,
                None if self.format.is_some() => return None,
                None => guess_unit(text, number, batch),
            };
            return Some(self.wrap.map_or(Notation::Decimal(unit), |wrap| {
                Notation::Counter(unit, wrap.cycle(unit))
            }));
        }

        let ParsedDate { written, is_local } = reading?;
        batch.notes.extend(self.note_on_a_date(text, &written));
        self.has_unzoned_dates = is_local
            && self.zone.is_none()
            && matches!(written, DateForm::Date(_) | DateForm::Numbered { .. });
        batch.clock_guess = Some(ClockGuess {
            is_in_utc: self.has_unzoned_dates,
            is_yearless: is_local
                && matches!(written, DateForm::Yearless(_))
                && self.zone.as_ref().and_then(Zone::fixed_offset).is_none(),
            may_stand_still: self.is_guessed,
            ..ClockGuess::default()
        });
        Some(if matches!(written, DateForm::Cyclic { .. }) {
            Notation::TimeOfDay
        } else {
            Notation::Date
        })
    }

    /// Returns a note or a doubt if reading the first date takes a guess.
    fn note_on_a_date(&self, text: &[u8], written: &DateForm) -> Option<InputError> {
        let has_one_colon = text.iter().filter(|&&byte| byte == b':').count() == 1;
        let guess = |reading: &str, remedy: &str| {
            Some(
                InputError::new(format!("{} is read {reading}", excerpt(text)), remedy)
                    .concerning(DoubtScope::Durations),
            )
        };
        match *written {
            DateForm::Numbered {
                day_first,
                month_first,
                year_first: Some(_),
            } if !self.has_stated_order && day_first.or(month_first).is_some() => guess(
                "with its year last",
                "say which comes first, with `--date-order dmy`, `mdy` or `ymd`",
            ),
            DateForm::Yearless(date) => Some(InputError::new(
                format!(
                    "its dates have no year, and are read as in {}",
                    date.first_year()
                ),
                "--offset can move them",
            )),
            DateForm::Cyclic { cycle: DAY, .. }
                if has_one_colon
                    && self.stated_unit != Some(TimeUnit::Minutes)
                    && self.format.is_none() =>
            {
                guess(
                    "as hours and minutes",
                    "say which it is, with `--time-format %H:%M` or `--time-format %M:%S`",
                )
            }
            _ => None,
        }
    }
}
