//! Dates and times of day, in their usual spellings. One without an offset is taken as UTC, so that a verdict does not
//! depend on the machine.

use std::sync::LazyLock;

use jiff::civil::Date;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;
use regex::bytes::{Captures, Regex};

use crate::time::SECOND;
use crate::{Time, TimeUnit, parse_decimal_time};

pub(super) const DAY: Time = 86_400 * SECOND;
const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

static SPELLINGS: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?xi-u)^
        (?: (?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\ + )?
        (?: (?: (?<year>\d{4}) [-/:] (?<ordinal>\d{3})
              | (?<ymd_year>\d{4}) [-/.] (?<ymd_month>\d\d?|[a-z]{3}) [-/.] (?<ymd_day>\d\d?)
              | (?<days>\d{1,5}) \ days?
              | (?<first>\d\d?) (?<mark>[-/.]) (?<second>\d\d?) [-/.] (?<last_year>\d{4}|\d\d)
              | (?<dmy_day>\d\d?) [-/.\ ]+ (?<dmy_month>[a-z]{3})[a-z]* [-/.,\ ]+ (?<dmy_year>\d{4}|\d\d)
              | (?<mdy_month>[a-z]{3})[a-z]*\.?\ + (?<mdy_day>\d\d?) (?: ,?\ + (?<mdy_year>\d{4}) )? )
            (?: [-T_/:,\ ]+ | $ ) )?
        (?: (?<hours>\d{1,4}) : (?<minutes>\d\d) (?: : (?<seconds>\d\d) )? (?: [.,:] (?<fraction>\d+) )?
            \ * (?<half>[ap]m)? \ * (?: z | utc | gmt )? \ * (?: (?<sign>[-+]) (?<zone_hours>\d\d) :? (?<zone_minutes>\d\d)? )? )?
        (?: \ + (?<year_at_end>\d{4}) )? $";
    Regex::new(pattern).expect("the pattern is fixed")
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Written {
    Date(Time),
    /// As `Mar  1 12:00:00` is, read in the year that was offered.
    Yearless(Time),
    /// Such as `03/04/2026`, read each way.
    Numbered {
        day_first: Option<Time>,
        month_first: Option<Time>,
        year_first: Option<Time>,
    },
    /// A time since the last midnight, or since the last full hour, and how long that cycle is.
    Cyclic {
        time: Time,
        cycle: Time,
    },
}

#[inline]
fn parse_iso(text: &[u8]) -> Option<Time> {
    let pieces = Pieces::parse(text).ok()?;
    let offset = pieces.to_numeric_offset().unwrap_or(Offset::UTC);
    offset.to_timestamp(pieces.date().to_datetime(pieces.time().unwrap_or_default())).ok()?.as_nanosecond().try_into().ok()
}

pub(super) fn parse(text: &[u8], assumed_year: i16) -> Option<Written> {
    if let Some(time) = parse_iso(text) {
        return Some(Written::Date(time));
    }
    if text.len() == 14 && text.iter().all(u8::is_ascii_digit) {
        return parse_iso(&[&text[..8], b"T", &text[8..]].concat()).map(Written::Date);
    }
    let parts = Parts(SPELLINGS.captures(text).filter(|_| !text.is_empty())?);
    let clock = parts.time_of_day()?;
    let at = |date: Date| Time::try_from(Offset::UTC.to_timestamp(date.into()).ok()?.as_nanosecond()).ok()?.checked_add(clock);
    let on = |year: i16, month: &str, day: &str| at(Date::new(year, parts.month(month)?, parts.number(day)? as i8).ok()?);
    Some(if let Some(ordinal) = parts.number("ordinal") {
        Written::Date(at(Date::new(parts.year("year")?, 1, 1).ok()?.with().day_of_year(ordinal as i16).build().ok()?)?)
    } else if let Some(year) = parts.year("ymd_year") {
        Written::Date(on(year, "ymd_month", "ymd_day")?)
    } else if let Some(year) = parts.year("dmy_year") {
        Written::Date(on(year, "dmy_month", "dmy_day")?)
    } else if let Some(year) = parts.year("last_year") {
        let (day_first, month_first) = (on(year, "second", "first"), on(year, "first", "second"));
        let is_short = |name| parts.text(name).is_some_and(|digits| digits.len() == 2);
        let year_first = on(parts.year("first")?, "second", "last_year").filter(|_| is_short("first") && is_short("last_year"));
        day_first.or(month_first).or(year_first)?;
        // Those who write dots never put the month first.
        match day_first.filter(|_| parts.text("mark") == Some(b".")) {
            Some(time) if year_first.is_none() => Written::Date(time),
            dotted => Written::Numbered { day_first, month_first: dotted.or(month_first), year_first },
        }
    } else if let Some(days) = parts.number("days") {
        Written::Date(days.checked_mul(DAY)?.checked_add(clock)?)
    } else if parts.text("mdy_day").is_some() {
        match parts.year("mdy_year").or(parts.year("year_at_end")) {
            Some(year) => Written::Date(on(year, "mdy_month", "mdy_day")?),
            None => Written::Yearless(on(assumed_year, "mdy_month", "mdy_day")?),
        }
    } else {
        parts.text("hours").filter(|_| parts.text("year_at_end").is_none())?;
        Written::Cyclic { time: clock, cycle: if parts.lacks_hours() { 3_600 * SECOND } else { DAY } }
    })
}

struct Parts<'a>(Captures<'a>);

impl Parts<'_> {
    fn text(&self, name: &str) -> Option<&[u8]> {
        self.0.name(name).map(|found| found.as_bytes())
    }

    fn number(&self, name: &str) -> Option<Time> {
        str::from_utf8(self.text(name)?).ok()?.parse().ok()
    }

    fn year(&self, name: &str) -> Option<i16> {
        let year = self.number(name)? as i16;
        Some(if self.text(name)?.len() > 2 { year } else { year + if year < 69 { 2000 } else { 1900 } })
    }

    fn month(&self, name: &str) -> Option<i8> {
        let named =
            || MONTHS.iter().position(|month| self.text(name).is_some_and(|text| text.eq_ignore_ascii_case(month.as_bytes())));
        self.number(name).map(|number| number as i8).or_else(|| Some(named()? as i8 + 1))
    }

    /// `12:30.5` is minutes and seconds, as spreadsheets write a time with a fraction.
    fn lacks_hours(&self) -> bool {
        self.text("seconds").is_none() && self.text("fraction").is_some()
    }

    /// Less the zone's offset.
    fn time_of_day(&self) -> Option<Time> {
        let [mut hours, mut minutes, mut seconds, zone_hours, zone_minutes] =
            ["hours", "minutes", "seconds", "zone_hours", "zone_minutes"].map(|name| self.number(name).unwrap_or(0));
        (minutes < 60 && seconds <= 60).then_some(())?;
        if self.lacks_hours() {
            (hours, minutes, seconds) = (0, hours, minutes);
        }
        if let Some(half) = self.text("half") {
            hours = Some(hours).filter(|&hours| hours <= 12)? % 12 + if half.eq_ignore_ascii_case(b"pm") { 12 } else { 0 };
        }
        let fraction = parse_decimal_time(&[b"0.", self.text("fraction").unwrap_or(b"0")].concat(), TimeUnit::Seconds)?;
        let zone = (zone_hours * 60 + zone_minutes) * if self.text("sign") == Some(b"-") { -1 } else { 1 };
        Some(((hours * 60 + minutes - zone) * 60 + seconds) * SECOND + fraction)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_spellings_are_one_instant() {
        let expected = Some(Written::Date(parse_iso(b"2024-07-06T17:59:18.25Z").unwrap()));
        for text in [
            "2024-07-06 19:59:18,250+02:00",
            "2024-188T17:59:18.25",
            "2024-188-17:59:18.25000",
            "2024/7/6 17:59:18.25 UTC",
            "2024-07-06 12:59:18.25 -0500",
            "06.07.2024 17:59:18,25",
            "06-Jul-24 17:59:18.25",
            "6 July 2024, 5:59:18.25 pm",
            "Jul 6, 2024 5:59:18.25 PM",
            "Sat Jul  6 17:59:18.25 2024",
            "06/Jul/2024:17:59:18.25 +0000",
        ] {
            assert_eq!(parse(text.as_bytes(), 2000), expected, "{text}");
        }
        for text in ["", "2024-13-01", "2023-366", "31/31/2024", "12:61", "13:00 pm", "soon", "Foo 1 12:00:00", "Mon "] {
            assert_eq!(parse(text.as_bytes(), 2000), None, "{text}");
        }
    }
}
