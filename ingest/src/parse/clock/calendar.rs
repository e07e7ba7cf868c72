//! Turns a date or a time of day into an instant, by what the log has shown so far.

use std::borrow::Cow;
use std::cmp::Ordering;

use jiff::civil::Date;

use super::{Clock, Notation};
use crate::model::{Time, TimeUnit, parse_decimal_time};
use crate::parse::options::DateOrder;
use crate::parse::timestamp::dates::{self, DAY, DateForm, ParsedDate, Yearless};
use crate::parse::timestamp::wrap::{Wrap, unwrap};
use crate::parse::timestamp::zone::Zone;

/// Parses a date that means one instant whatever its reader assumes. Without an offset, it is in
/// UTC.
pub fn parse_full_date(text: &str) -> Option<Time> {
    parse_local_date(text).map(|(time, _)| time)
}

/// Does what [`parse_full_date`] does, and also returns true if the date has no offset.
pub(crate) fn parse_local_date(text: &str) -> Option<(Time, bool)> {
    let ParsedDate {
        written: DateForm::Date(time),
        is_local,
    } = dates::parse(text.as_bytes())?
    else {
        return None;
    };
    Some((time, is_local))
}

impl Yearless {
    fn is_leap_day(self) -> bool {
        (self.month, self.day) == (2, 29)
    }

    /// Returns the year in which a log with this first date is read. It is chosen so that no 29
    /// February lies ahead, unless that is this very day.
    pub(super) fn first_year(self) -> i16 {
        if (self.month, self.day) < (2, 29) {
            2001
        } else {
            2000
        }
    }

    /// Returns the date's instant in `year`. `leap_year` is a year in which the log has shown a 29
    /// February that the calendar lacks. Later days then move up by one.
    fn in_year(self, year: i16, leap_year: Option<i16>) -> Option<Time> {
        let is_after_leap_day =
            leap_year.is_some_and(|leap| (year, self.month, self.day) >= (leap, 2, 29));
        let day = if self.is_leap_day() && leap_year == Some(year) {
            28
        } else {
            self.day
        };
        let midnight = dates::midnight(Date::new(year, self.month, day).ok()?)?;
        midnight.checked_add(self.time_of_day + if is_after_leap_day { DAY } else { 0 })
    }
}

fn year_of(time: Time) -> Option<i16> {
    Some(
        jiff::tz::Offset::UTC
            .to_datetime(jiff::Timestamp::from_nanosecond(time.into()).ok()?)
            .year(),
    )
}

/// Returns the same day and time of day in another year.
pub(super) fn in_year(time: Time, year: i16) -> Option<Time> {
    let instant = jiff::Timestamp::from_nanosecond(time.into()).ok()?;
    let date = jiff::tz::Offset::UTC.to_datetime(instant).date();
    Some(dates::midnight(date.with().year(year).build().ok()?)? + time.rem_euclid(DAY))
}

/// Reads a date such as `240312` in each [`DateOrder`] that gives a valid date.
fn compact_readings(date: &[u8]) -> Option<[Option<Time>; 3]> {
    if !(5..=6).contains(&date.len()) || !date.iter().all(u8::is_ascii_digit) {
        return None;
    }
    let (first, rest) = date.split_at(date.len() - 4);
    let spelt = [
        &b"0"[first.len() - 1..],
        first,
        b"/",
        &rest[..2],
        b"/",
        &rest[2..],
    ]
    .concat();
    let DateForm::Numbered {
        day_first,
        month_first,
        year_first,
    } = dates::parse(&spelt)?.written
    else {
        return None;
    };
    Some([day_first, month_first, year_first])
}

/// Reads a spreadsheet's number for a day from 2018 to 2036, which no other date is spelt like.
/// Returns the days since 1970.
fn spreadsheet_day(date: &[u8]) -> Option<Time> {
    const DAY_OF_1970: Time = 25_569;
    let day: Time = str::from_utf8(date).ok()?.parse().ok()?;
    (date.len() == 5 && (43_200..50_000).contains(&day)).then(|| day - DAY_OF_1970)
}

/// Returns true if the text could be a date that is written as digits alone.
pub(super) fn is_compact_date(text: &[u8]) -> bool {
    spreadsheet_day(text).is_some()
        || compact_readings(text).is_some()
        || (text.len() == 8 && text.iter().all(u8::is_ascii_digit) && dates::parse(text).is_some())
}

impl Clock {
    /// Returns `None` unless the text is a date such as `03/04/2026`. The inner value is then the
    /// order that the date shows, if only one order fits.
    pub fn date_order_in(&self, text: &[u8]) -> Option<Option<DateOrder>> {
        if parse_decimal_time(text, TimeUnit::Nanoseconds).is_some() {
            return None;
        }
        let DateForm::Numbered {
            day_first,
            month_first,
            ..
        } = self.read_date(text)?.written
        else {
            return None;
        };
        Some(match (day_first, month_first) {
            (Some(_), Some(_)) => None,
            (Some(_), None) => Some(DateOrder::DayFirst),
            (None, Some(_)) => Some(DateOrder::MonthFirst),
            (None, None) => Some(DateOrder::YearFirst),
        })
    }

    /// Returns the order in which an ambiguous date lies nearer to the end of the log that this one
    /// continues.
    pub fn continuing_order(&self, text: &[u8]) -> Option<DateOrder> {
        let from = self.continues_from?;
        let DateForm::Numbered {
            day_first,
            month_first,
            ..
        } = self.read_date(text)?.written
        else {
            return None;
        };
        match day_first?.abs_diff(from).cmp(&month_first?.abs_diff(from)) {
            Ordering::Less => Some(DateOrder::DayFirst),
            Ordering::Greater => Some(DateOrder::MonthFirst),
            Ordering::Equal => None,
        }
    }

    /// Joins a time of day with the date that stands beside it. Any other time stays as it is.
    pub fn with_date<'a>(&self, date: &[u8], time: &'a [u8]) -> Cow<'a, [u8]> {
        let respelt = self.format.as_ref().and_then(|format| format.respell(time));
        let time_of_day = respelt.as_deref().unwrap_or(time);
        if date.is_empty() || !Clock::is_time_of_day(time_of_day) {
            return time.into();
        }
        // Spreadsheets and data frames write a date as its midnight.
        let date = [&b" 00:00:00"[..], b"T00:00:00", b" 00:00"]
            .iter()
            .find_map(|suffix| date.strip_suffix(*suffix))
            .unwrap_or(date);
        match spreadsheet_day(date).or_else(|| self.days_of(compact_readings(date)?)) {
            Some(days) => [format!("{days} days ").as_bytes(), time_of_day]
                .concat()
                .into(),
            None => [date, b" ", time_of_day].concat().into(),
        }
    }

    /// Remembers the first record's date. Call it with each record's date, before
    /// [`Clock::with_date`].
    pub fn note_date(&mut self, date: &[u8]) {
        if self.latest.is_none() {
            self.first_compact_date = compact_readings(date);
        }
    }

    /// Returns the day that a six-digit date stands for. Six digits do not show their order. Unless
    /// that is stated, they only count the days since the first date, in the order that gives the
    /// fewest.
    fn days_of(&self, readings: [Option<Time>; 3]) -> Option<Time> {
        if let Some(order) = self.date_order {
            return Some(readings[order as usize]? / DAY);
        }
        let pairs = readings
            .into_iter()
            .zip(self.first_compact_date.unwrap_or(readings));
        pairs
            .filter_map(|(date, first)| Some((date? - first?) / DAY))
            .filter(|&days| days >= 0)
            .min()
    }

    /// Parses a date by the user's format if it fits that, and otherwise by the usual spellings.
    pub(super) fn read_date(&self, text: &[u8]) -> Option<ParsedDate> {
        match self.format.as_ref().and_then(|format| format.respell(text)) {
            Some(respelt) => dates::parse(&respelt),
            None => dates::parse(text),
        }
    }

    pub(super) fn parse_date(&self, notation: Notation, text: &[u8]) -> Option<Time> {
        let reading = self.read_date(text)?;
        let latest = self.latest.or(self.continues_from);
        let zone = self.zone.as_ref().filter(|_| reading.is_local);
        match (reading.written, notation) {
            (DateForm::Cyclic { time, cycle }, Notation::TimeOfDay) => {
                self.past_midnight(time, cycle, latest)
            }
            // Summer time cannot be applied without a year, so only a fixed offset is.
            (DateForm::Yearless(date), Notation::Date) => self
                .in_nearest_year(date, latest)?
                .checked_sub(zone.and_then(Zone::fixed_offset).unwrap_or(0)),
            (written, Notation::Date) => {
                let time = self.in_its_order(written)?;
                zone.map_or(Some(time), |zone| zone.instant(time, latest))
            }
            _ => None,
        }
    }

    /// Returns the instant of a full date, in the log's order of day and month.
    pub(super) fn in_its_order(&self, written: DateForm) -> Option<Time> {
        match written {
            DateForm::Date(time) => Some(time),
            DateForm::Numbered {
                day_first,
                month_first,
                year_first,
            } => match self.date_order {
                Some(order) => [day_first, month_first, year_first][order as usize],
                None => day_first.filter(|_| day_first == month_first),
            },
            DateForm::Yearless(_) | DateForm::Cyclic { .. } => None,
        }
    }

    /// Puts a date without a year in the year that is nearest to the latest time.
    fn in_nearest_year(&self, date: Yearless, latest: Option<Time>) -> Option<Time> {
        let Some(latest) = latest else {
            return date.in_year(date.first_year(), None);
        };
        let year = year_of(latest)?;
        let nearest = (year - 1..=year + 1)
            .filter_map(|year| date.in_year(year, self.leap_year))
            .min_by_key(|time| time.abs_diff(latest));
        nearest.filter(|time| time.abs_diff(latest) <= 184 * DAY.unsigned_abs())
    }

    /// Makes room for a 29 February, if this is one and its year was made up.
    pub(super) fn allow_leap_day(&mut self, text: &[u8]) {
        if let Some(ParsedDate {
            written: DateForm::Yearless(date),
            ..
        }) = self.read_date(text)
            && date.is_leap_day()
            && let Some(latest) = self.latest.or(self.continues_from)
        {
            // The nearest 29 February lies in the next year from September on.
            self.leap_year = self.leap_year.or(year_of(latest.saturating_add(123 * DAY)));
        }
    }

    /// Turns a time of day into an instant. A clock has passed midnight only if it has then moved
    /// on by about as much as it usually does.
    fn past_midnight(&self, shown: Time, cycle: Time, latest: Option<Time>) -> Option<Time> {
        let Some(latest) = latest.filter(|_| shown < cycle) else {
            return Some(shown);
        };
        let cycle = if let Some(Wrap::Duration(stated)) = self.wrap {
            stated.min(cycle)
        } else {
            cycle
        };
        // A clock that is reset lands on 0, where one that has paused seldom does.
        let least = if shown == 0 { cycle / 1440 } else { cycle / 24 };
        let longest_step = match (self.wrap, self.first_step) {
            (Some(_), _) => cycle - self.lateness.min(cycle / 2) - 1,
            (None, 0) if latest % (cycle / 24) == 0 => cycle / 2,
            (None, 0) => cycle / 24,
            (None, step) => step.saturating_mul(4).clamp(least, cycle / 2),
        };
        unwrap(shown, cycle, latest, longest_step, self.lateness)
    }
}
